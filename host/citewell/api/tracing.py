"""Gives every request an id, which is in its response and in each log line that it causes."""

import os
import re
import time

import structlog
from litestar.enums import ScopeType
from litestar.types import ASGIApp, Message, Receive, Scope, Send

from citewell.base import metrics

log = structlog.get_logger()
HEADER = b"x-request-id"
PLAIN_ID = re.compile(rb"[\w.-]{1,64}")


def traced(app: ASGIApp) -> ASGIApp:
    async def serve(scope: Scope, receive: Receive, send: Send) -> None:
        given = dict(scope["headers"]).get(HEADER, b"")
        request_id = given.decode() if PLAIN_ID.fullmatch(given) else os.urandom(8).hex()
        # Still percent-encoded, so it cannot forge a line; and without the query, which may hold a token.
        began, path, status = time.perf_counter(), scope["raw_path"][:200], 0

        async def send_with_id(message: Message) -> None:
            nonlocal status
            if message["type"] == "http.response.start":
                status, message["headers"] = message["status"], [*message["headers"], (HEADER, request_id.encode())]
            await send(message)

        with structlog.contextvars.bound_contextvars(request_id=request_id):
            if scope["type"] != ScopeType.HTTP:
                await app(scope, receive, send)
                return
            await app(scope, receive, send_with_id)
            # No status means that the caller left first, which nginx taught everyone to call 499.
            metrics.requests.labels(status := status or 499).inc()
            # Pages and commands poll, which would bury everything else.
            if status >= 400 or scope["method"] != "GET":
                ms = round(1000 * (time.perf_counter() - began))
                log.info("a request", method=scope["method"], path=path.decode("latin-1"), status=status, ms=ms)

    return serve
