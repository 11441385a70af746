"""The data folder. One process holds its lock; the others call that process."""

from pathlib import Path

import msgspec
from filelock import FileLock, Timeout

from citewell.base.files import write_atomically


class Address(msgspec.Struct):
    url: str
    token: str
    store_variables: list[str] = []
    """The names of those that point the server away from the data folder."""


class DataFolder:
    def __init__(self, path: Path, worker: int = 0) -> None:
        """Each further worker of a server has a lock and plugin data, and so an index, of its own."""
        self.path = path.expanduser().resolve()
        self.path.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.worker = worker
        self.own = self.path / "workers" / str(worker) if worker else self.path
        self.own.mkdir(parents=True, exist_ok=True)
        self.database = self.path / "citewell.db"
        self.files = self.path / "files"
        self.master_key = self.path / "secret.key"
        self.installed_plugins = self.path / "plugins"
        self.plugin_data = self.own / "plugin-data"
        self.settings_synced = self.path / "settings-synced.json"
        self._settings_pointer = self.path / "settings-path"
        self._address = self.own / "server.json"
        self._lock = FileLock(self.own / "lock", thread_local=False)

    def try_lock(self) -> bool:
        try:
            self._lock.acquire(blocking=False)
        except Timeout:
            return False
        self.withdraw()
        return True

    def unlock(self) -> None:
        self.withdraw()
        self._lock.release()

    def withdraw(self) -> None:
        """Commands wait until there is an address again."""
        self._address.unlink(missing_ok=True)

    def announce(self, address: Address) -> None:
        write_atomically(self._address, msgspec.json.encode(address))

    def server_address(self) -> Address | None:
        try:
            return msgspec.json.decode(self._address.read_bytes(), type=Address)
        except FileNotFoundError:
            return None

    def settings_file(self) -> Path:
        """The file that this folder was last served with, else one inside it."""
        if self._settings_pointer.exists() and (last := Path(self._settings_pointer.read_text("utf-8"))).exists():
            return last
        return self.path / "settings.yaml"

    def remember_settings_file(self, path: Path) -> None:
        write_atomically(self._settings_pointer, str(path).encode())
