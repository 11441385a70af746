"""The Litestar application."""

from litestar import Litestar, Router
from litestar.config.compression import CompressionConfig
from litestar.datastructures import State
from litestar.di import Provide

from citewell.api import accounts, conversations, documents, openai, operator, pages, turns
from citewell.api.problems import problem
from citewell.api.request import Request, provide_paging, signed_in
from citewell.api.rpc import rpc
from citewell.api.services import Services
from citewell.api.socket import chat_socket

LARGEST_BODY = 2 * 2**20


def create_web_app(services: Services) -> Litestar:
    routers = [accounts.router, documents.router, conversations.router, turns.router, operator.router]
    guarded = Router("/api/v1", route_handlers=[*routers, rpc], guards=[signed_in])
    return Litestar(
        [guarded, Router("/api/v1", route_handlers=[accounts.open_router]), openai.router, chat_socket, pages.router],
        state=State({"services": services}),
        request_class=Request,
        request_max_body_size=LARGEST_BODY,
        dependencies={"paging": Provide(provide_paging)},
        exception_handlers={Exception: problem},
        response_headers={"X-Content-Type-Options": "nosniff", "Referrer-Policy": "no-referrer"},
        compression_config=CompressionConfig("gzip", gzip_compress_level=5, exclude="^/(?!assets)."),
        openapi_config=None,
        logging_config=None,
    )
