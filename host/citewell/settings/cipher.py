"""The master key, which seals everything in the settings store."""

import base64
import secrets
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec
from cryptography.fernet import Fernet, InvalidToken, MultiFernet
from cryptography.hazmat.primitives.hashes import SHA256
from cryptography.hazmat.primitives.kdf.hkdf import HKDF

from citewell.base.errors import CannotStart
from citewell.base.files import write_atomically

SHORTEST_KEY = 32


class Cipher:
    """Seals with the first key, and opens with any."""

    def __init__(self, keys: Sequence[str]) -> None:
        if not keys or any(len(key) < SHORTEST_KEY for key in keys):
            raise CannotStart(f"The master key must have at least {SHORTEST_KEY} characters")
        self.keys = keys
        self._fernet = MultiFernet([_fernet(key) for key in keys])

    def seal(self, value: Any) -> bytes:
        return self._fernet.encrypt(msgspec.json.encode(value))

    def open(self, sealed: bytes) -> Any:
        try:
            return msgspec.json.decode(self._fernet.decrypt(sealed))
        except InvalidToken:
            raise CannotStart(
                "The master key does not open the stored settings: "
                "set CITEWELL_SECRET_KEY to the key that sealed them, or put back the data folder's secret.key"
            ) from None


class MasterKey:
    """From the environment, else from a file of the data folder."""

    def __init__(self, from_environment: str | None, file: Path) -> None:
        self.from_environment = from_environment
        self._file = file

    def cipher(self, *, may_create: bool) -> Cipher:
        if self.from_environment:
            return Cipher([self.from_environment])
        if not self._file.exists():
            if not may_create:
                raise CannotStart(f"The master key is missing: set CITEWELL_SECRET_KEY, or put back {self._file}")
            self.save([new_key()])
        return Cipher(self._file.read_text("utf-8").strip().splitlines())

    def save(self, keys: Sequence[str]) -> None:
        if self.from_environment:
            self.from_environment = keys[0]
        else:
            write_atomically(self._file, "".join(f"{key}\n" for key in keys).encode())


def new_key() -> str:
    return secrets.token_urlsafe(48)


def _fernet(key: str) -> Fernet:
    derived = HKDF(SHA256(), 32, salt=None, info=b"citewell settings").derive(key.encode())
    return Fernet(base64.urlsafe_b64encode(derived))
