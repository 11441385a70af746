"""The data folder's installed plugins: one folder for each install, which is never changed afterwards."""

import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock, Timeout

REMOVED = ".removed"


class Shelf:
    def __init__(self, path: Path) -> None:
        self._path = path
        self.lock = FileLock(path.with_suffix(".lock"))

    def folders(self) -> list[Path]:
        """In the order in which their plugins were first installed."""
        entries = set(self._path.glob("[!.]*"))
        return sorted(path for path in entries if _marker(path) not in entries and path.is_dir())

    @contextmanager
    def staging(self) -> Iterator[Path]:
        """A folder that no loader sees, and that is gone when the block ends."""
        self._path.mkdir(exist_ok=True)
        with TemporaryDirectory(prefix=".staging-", dir=self._path) as name:
            yield Path(name)

    def add(self, staged: Path, replacing: Path | None) -> None:
        now = time.time_ns()
        # An upgrade keeps its place in the order, and so the names that it has claimed.
        first = replacing.name.partition("-")[0] if replacing else now
        staged.rename(self._path / f"{first}-{now}")
        if replacing:
            self.remove(replacing)

    def remove(self, folder: Path) -> None:
        """The files stay until `sweep`, since a running generation may still import or read them."""
        _marker(folder).touch()

    def sweep(self) -> None:
        """Deletes what was removed, and what a killed install left. For when no server has them loaded."""
        if not self._path.exists():
            return
        with suppress(Timeout, OSError), self.lock.acquire(blocking=False):
            for staging in self._path.glob(".staging-*"):
                shutil.rmtree(staging)
            for marker in self._path.glob(f"*{REMOVED}"):
                with suppress(FileNotFoundError):
                    shutil.rmtree(marker.with_suffix(""))
                marker.unlink()


def _marker(folder: Path) -> Path:
    return folder.with_name(folder.name + REMOVED)
