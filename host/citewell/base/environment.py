"""What only the operator decides. No admin can change it through settings."""

import os
from pathlib import Path

import msgspec

from citewell.base.errors import CannotStart


class Environment(msgspec.Struct, frozen=True, rename=lambda field: f"CITEWELL_{field.upper()}"):
    admin_password: str | None = None
    secret_key: str | None = None
    database_url: str | None = None
    redis_url: str | None = None
    files_url: str | None = None
    trusted_proxies: str | None = None
    metrics_token: str | None = None
    docs_roots: str = ""
    allow_plugin_install: bool = False
    log_json: bool = False

    @classmethod
    def read(cls) -> "Environment":
        try:
            return msgspec.convert({name: value for name, value in os.environ.items() if value}, cls, strict=False)
        except msgspec.ValidationError as error:
            raise CannotStart(f"Bad environment variable: {error}") from None

    @property
    def store_variables(self) -> list[str]:
        """The names of those that are set, and that say where lasting data is."""
        urls = {"CITEWELL_DATABASE_URL": self.database_url, "CITEWELL_FILES_URL": self.files_url}
        return [name for name, url in urls.items() if url]

    @property
    def watchable_roots(self) -> list[Path]:
        return [Path(root).resolve() for root in self.docs_roots.split(os.pathsep) if root]
