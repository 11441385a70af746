"""Connections to MySQL and PostgreSQL, which may go away and come back."""

import logging
from typing import Any

import sqlalchemy as sa
from sqlalchemy.ext.asyncio import AsyncEngine, create_async_engine

from citewell.storage.errors import Unreachable

CONNECTIONS = 10
CONNECT_SECONDS = 5


def server_engine(url: sa.URL, **options: Any) -> AsyncEngine:
    if url.get_backend_name() == "mysql":
        # It logs the server's warnings, which may quote users' text.
        logging.getLogger("asyncmy").setLevel(logging.ERROR)
        arguments: dict[str, Any] = {"connect_timeout": CONNECT_SECONDS, "charset": "utf8mb4"}
    else:
        # `sslmode` is how PostgreSQL's own URLs say it.
        arguments = {"timeout": CONNECT_SECONDS} | ({"ssl": url.query["sslmode"]} if "sslmode" in url.query else {})
        url = url.difference_update_query(["sslmode"])
    options.setdefault("isolation_level", "READ COMMITTED")
    engine = create_async_engine(
        url, pool_size=CONNECTIONS, max_overflow=0, pool_recycle=1800, connect_args=arguments, **options
    )
    # An unescaped @ in a password leaves the rest of it in the host.
    name = f"the database at {(url.host or 'localhost').rpartition('@')[2]}{f':{url.port}' if url.port else ''}"

    @sa.event.listens_for(engine.sync_engine, "do_connect")
    def connect(dialect: sa.Dialect, _: Any, positional: Any, named: Any) -> Any:
        try:
            return dialect.connect(*positional, **named)
        except Exception as error:
            raise Unreachable(name, error) from None

    @sa.event.listens_for(engine.sync_engine, "handle_error")
    def translate(context: sa.engine.ExceptionContext) -> None:
        if context.is_disconnect and not context.is_pre_ping and isinstance(context.original_exception, Exception):
            raise Unreachable(name, context.original_exception) from None

    return engine
