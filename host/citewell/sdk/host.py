"""What the host hands to a plugin's hooks."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from citewell.sdk.errors import MissingCredential

if TYPE_CHECKING:
    import httpx


@dataclass(frozen=True)
class Credential:
    """A secret as it stood when the hook ran."""

    name: str | None = None
    value: str | None = field(default=None, repr=False)

    def reveal(self) -> str | None:
        """The secret, or None where the settings name none."""
        if self.name and not self.value:
            raise MissingCredential(self.name)
        return self.value


class Host(Protocol):
    @property
    def folder(self) -> Path:
        """Where the plugin may keep files. It is not created in advance."""

    @property
    def http(self) -> "httpx.AsyncClient":
        """The process's HTTP client. It follows no redirect, keeps no cookie, and is closed by the host."""

    @property
    def configured(self) -> bool:
        """Whether anyone has written the plugin's section."""

    def credential(self, name: str | None) -> Credential:
        """Looks in the credential store, then in the environment."""

    def on_close(self, close: Callable[[], Awaitable[object]]) -> None:
        """Runs `close` once what the hooks returned has been replaced and its last call has ended."""
