"""Writing a file that is never seen half written, and listing those that are meant to be read."""

import os
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

LARGEST_FILE = 200 * 2**20


def write_atomically(path: Path, content: bytes, mode: int = 0o600) -> None:
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    draft = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            file.write(content)
            file.flush()
            os.fsync(handle)
        draft.chmod(mode)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def files_under(root: Path, excluded: Path, on_locked: Callable[[str], object] = lambda _: None) -> Iterator[Path]:
    """Leaves out hidden names, office programs' lock files, the excluded folder, and links that lead elsewhere.

    So too a subfolder that may not be read, such as a disk's lost+found; `on_locked` is told its path.
    """
    inside = root.resolve()

    def wanted(path: Path) -> bool:
        target = path.resolve()
        if path.name.startswith((".", "~$")) or target.is_relative_to(excluded) or not target.is_relative_to(inside):
            return False
        return not any(part.startswith(".") for part in target.relative_to(inside).parts)

    def refuse(error: OSError) -> None:
        if Path(error.filename) == root or not isinstance(error, PermissionError | FileNotFoundError):
            raise error
        if isinstance(error, PermissionError):
            on_locked(error.filename)

    for parent, folders, names in os.walk(root, onerror=refuse):
        folders[:] = sorted(name for name in folders if wanted(Path(parent, name)))
        yield from (path for name in sorted(names) if (path := Path(parent, name)).is_file() and wanted(path))
