"""A backup's file: a zip of a manifest, each table as JSON lines, and the stored files.

Nothing is ever unpacked by a name that the archive gives. Members are asked for by names that are known or checked.
"""

import os
import re
import tempfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, is_zipfile

import msgspec
import sqlalchemy as sa

from citewell.base.errors import BadRequest
from citewell.base.files import LARGEST_FILE
from citewell.storage.columns import Json

MANIFEST = "citewell-backup.json"
FILE_KEY = re.compile(r"(documents|attachments)/[0-9a-f-]{36}")
LONGEST_LINE = 64 * 2**20
BATCH_ROWS, BATCH_BYTES = 1_000, 4 * 2**20


class Manifest(msgspec.Struct, rename="camel"):
    schema: str
    created_at: datetime
    sealed_sample: bytes
    """Something sealed under the master key, to try a key on."""
    rows: dict[str, int] = {}
    missing_files: list[str] = []
    """Those that the store had already lost."""
    plugins: list[str] = []


class Writer:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive

    def add_file(self, key: str, content: bytes) -> None:
        # Most documents are compressed already.
        self._archive.writestr(f"files/{key}", content, ZIP_STORED)

    def table(self, table: sa.Table) -> IO[bytes]:
        return self._archive.open(f"tables/{table.name}.jsonl", "w", force_zip64=True)

    def finish(self, manifest: Manifest) -> None:
        self._archive.writestr(MANIFEST, msgspec.json.encode(manifest))


class Reader:
    def __init__(self, archive: ZipFile) -> None:
        self._archive = archive
        self.manifest = msgspec.json.decode(self._whole(MANIFEST), type=Manifest)

    def file(self, key: str) -> bytes:
        if not FILE_KEY.fullmatch(key):
            raise ValueError(f"{key[:100]!r} is no name of a stored file")
        return self._whole(f"files/{key}")

    def batches(self, table: sa.Table) -> Iterator[list[dict[str, Any]]]:
        decode = _row_decoder(table)
        batch: list[dict[str, Any]] = []
        size = count = 0
        with self._archive.open(f"tables/{table.name}.jsonl") as lines:
            while line := lines.readline(LONGEST_LINE):
                batch.append(decode(line))
                size, count = size + len(line), count + 1
                if len(batch) == BATCH_ROWS or size > BATCH_BYTES:
                    yield batch
                    batch, size = [], 0
        if count != self.manifest.rows.get(table.name):
            raise ValueError(f"the table {table.name} is incomplete")
        if batch:
            yield batch

    def _whole(self, name: str) -> bytes:
        with self._archive.open(name) as member:
            if len(content := member.read(LARGEST_FILE + 1)) > LARGEST_FILE:
                raise ValueError(f"{name} is larger than any stored file")
        return content


@contextmanager
def writing(path: Path) -> Iterator[Writer]:
    """Only its owner can read the file, which appears once it is whole."""
    if path.exists() and not (path.is_file() and (not path.stat().st_size or _is_backup(path))):
        raise BadRequest(f"{path} exists and is no backup, so it is left as it is")
    if not path.parent.is_dir():
        raise BadRequest(f"There is no folder {path.parent}")
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f".{path.name}.")
    try:
        with os.fdopen(handle, "wb") as file:
            with ZipFile(file, "w", ZIP_DEFLATED, compresslevel=1) as archive:
                yield Writer(archive)
            file.flush()
            os.fsync(handle)
        Path(name).replace(path)
    finally:
        Path(name).unlink(missing_ok=True)


@contextmanager
def reading(path: Path) -> Iterator[Reader]:
    if not _is_backup(path):
        raise BadRequest(f"{path} is not a Citewell backup, or only part of one")
    try:
        with ZipFile(path) as archive:
            yield Reader(archive)
    except (BadZipFile, zlib.error, EOFError, KeyError, ValueError, msgspec.DecodeError) as error:
        raise BadRequest(f"{path} is damaged, so nothing was restored: {error}") from None
    except sa.exc.IntegrityError:
        raise BadRequest(f"{path} is damaged, so nothing was restored: its rows contradict each other") from None


def _is_backup(path: Path) -> bool:
    if not is_zipfile(path):
        return False
    try:
        with ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except BadZipFile:
        return False


def _row_decoder(table: sa.Table) -> Callable[[bytes], dict[str, Any]]:
    def kind(column: sa.Column[Any]) -> Any:
        if isinstance(column.type, Json):
            return Any
        return column.type.python_type | None if column.nullable else column.type.python_type

    row = msgspec.defstruct(table.name, [(str(each.name), kind(each)) for each in table.c], forbid_unknown_fields=True)
    decoder = msgspec.json.Decoder(row)
    return lambda line: msgspec.structs.asdict(decoder.decode(line))
