"""Column types that behave alike on SQLite, MySQL and PostgreSQL."""

from datetime import UTC, datetime
from typing import Any

import msgspec
import sqlalchemy as sa
from sqlalchemy.dialects import mysql

from citewell.base.text import storable

Serial = sa.BigInteger().with_variant(sa.Integer(), "sqlite")
Blob = sa.LargeBinary().with_variant(mysql.LONGBLOB(), "mysql")
LONG_TEXT = sa.Text().with_variant(mysql.LONGTEXT(), "mysql")
# The collation depends on the server, so migrations/env.py adds it.
TABLE_OPTIONS: dict[str, Any] = {"mysql_charset": "utf8mb4"}


class Str(sa.TypeDecorator[str]):
    impl: Any = sa.String
    cache_ok = True
    python_type = str

    def process_bind_param(self, value: str | None, dialect: sa.Dialect) -> str | None:
        return value and storable(value)


class Text(Str):
    impl = LONG_TEXT
    cache_ok = True


class Json(sa.TypeDecorator[Any]):
    """Kept as text, since nothing queries inside it."""

    impl = LONG_TEXT
    cache_ok = True

    def process_bind_param(self, value: Any, dialect: sa.Dialect) -> str:
        return msgspec.json.encode(value).decode()

    def process_result_value(self, value: str | None, dialect: sa.Dialect) -> Any:
        return value and msgspec.json.decode(value)


class Time(sa.TypeDecorator[datetime]):
    impl = sa.DateTime().with_variant(mysql.DATETIME(fsp=6), "mysql")
    cache_ok = True
    python_type = datetime

    def process_bind_param(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.astimezone(UTC).replace(tzinfo=None)

    def process_result_value(self, value: datetime | None, dialect: sa.Dialect) -> datetime | None:
        return value and value.replace(tzinfo=UTC)


def now() -> datetime:
    return datetime.now(UTC)
