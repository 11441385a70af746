"""The Litestar application."""

from litestar import Litestar, Router
from litestar.config.compression import CompressionConfig
from litestar.datastructures import State
from litestar.di import Provide

from citewell.api import accounts, conversations, documents, endpoints, metrics, oidc, openai, operator, pages, turns
from citewell.api.problems import problem
from citewell.api.reference import openapi_config
from citewell.api.request import Request, provide_paging, signed_in
from citewell.api.rpc import rpc
from citewell.api.services import Services
from citewell.api.socket import chat_socket
from citewell.api.tracing import traced

LARGEST_BODY = 2 * 2**20


def create_web_app(services: Services) -> Litestar:
    routers = [accounts.router, documents.router, conversations.router, turns.router, operator.router]
    guarded = Router("/api/v1", route_handlers=[*routers, rpc], guards=[signed_in])
    unguarded = Router("/api/v1", route_handlers=[accounts.open_router])
    app = Litestar(
        [guarded, unguarded, oidc.router, openai.router, chat_socket, metrics.scrape, pages.router, endpoints.dispatch],
        state=State({"services": services}),
        request_class=Request,
        request_max_body_size=LARGEST_BODY,
        dependencies={"paging": Provide(provide_paging)},
        exception_handlers={Exception: problem},
        response_headers={"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"},
        compression_config=CompressionConfig("gzip", gzip_compress_level=5, exclude="^/(?!assets)."),
        openapi_config=openapi_config(),
        logging_config=None,
    )
    # Around routing too, unlike middleware, so that a 404 has an id.
    app.asgi_handler = traced(app.asgi_handler)
    return app
