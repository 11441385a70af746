"""Uploads files, and shows their progress until each is ready or has failed."""

import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click
from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

from citewell.base.files import LARGEST_FILE, files_under
from citewell.cli.client import Client, Refused
from citewell.cli.options import printable

ASKED_AT_ONCE = 100


class Ingestion:
    def __init__(self, client: Client, sharing: dict[str, str]) -> None:
        self._client = client
        self._sharing = sharing
        self._console = Console(stderr=True, markup=False, highlight=False, soft_wrap=True)
        self._failed = 0
        self._stalled: str | None = None

    def run(self, paths: Sequence[Path], data_folder: Path) -> None:
        files = self._collect(paths, data_folder)
        columns = (*Progress.get_default_columns(), MofNCompleteColumn())
        with Progress(*columns, console=self._console, disable=not self._console.is_terminal) as progress:
            pending = dict(filter(None, map(self._upload, progress.track(files, description="Uploading"))))
            task, total = progress.add_task("Indexing ", total=len(pending)), len(pending)
            while pending:
                under_way = self._poll(pending)
                progress.update(task, completed=total - len(pending) + under_way)
        if self._stalled:
            self._console.print(f"Searchable by keyword alone for now: {self._stalled}")
        click.echo(f"Indexed {len(files) - self._failed} of {len(files)} files.")
        if self._failed:
            raise click.ClickException(f"{self._failed} could not be indexed")

    def _collect(self, paths: Sequence[Path], data_folder: Path) -> list[Path]:
        suffixes = tuple(self._client.call("GET", "/formats")["items"])
        inside = [file for path in paths if path.is_dir() for file in files_under(path, data_folder, self._locked)]
        known = [file for file in inside if file.name.lower().endswith(suffixes)]
        if others := sorted({file.suffix.lower() or file.name for file in set(inside) - set(known)}):
            self._console.print(
                f"Skipped {len(inside) - len(known)} files of other formats: {printable(', '.join(others[:10]))}"
            )
        files = list(
            {file.resolve(): file for file in (*(path for path in paths if not path.is_dir()), *known)}.values()
        )
        if not files:
            raise click.ClickException(f"Found no file to index. The formats are: {', '.join(suffixes)}")
        return files

    def _locked(self, folder: str) -> None:
        self._console.print(printable(f"Skipped {click.format_filename(folder)}: there is no permission to read it"))

    def _upload(self, path: Path) -> tuple[str, Path] | None:
        # A name that is not valid in the system's encoding still has to travel as UTF-8.
        name, fields = click.format_filename(path.name), {**self._sharing, "source": path.resolve().as_uri()}
        try:
            if path.stat().st_size > LARGEST_FILE:
                raise Refused(f"It is larger than {LARGEST_FILE >> 20} MiB")
            with path.open("rb") as file:
                return self._client.call("POST", "/documents", files={"file": (name, file)}, data=fields)["id"], path
        except (OSError, Refused) as error:
            self._report(path, {"status": "failed", "error": str(error)})
            return None

    def _poll(self, pending: dict[str, Path]) -> float:
        """Takes out those that have ended, and returns how far the others have got."""
        asked = list(pending)[:ASKED_AT_ONCE]
        documents = {document["id"]: document for document in self._client.items("/documents", id=asked)}
        for document_id in asked:
            document = documents.get(document_id, {"status": "failed", "error": "It was deleted meanwhile"})
            if document["status"] in ("ready", "failed") or document["stalled"]:
                self._report(pending.pop(document_id), document)
        if under_way := [document["progress"] for document in documents.values() if document["id"] in pending]:
            time.sleep(0.1)
        return float(sum(under_way))

    def _report(self, path: Path, document: dict[str, Any]) -> None:
        self._failed += document["status"] == "failed"
        self._stalled = self._stalled or document.get("stalled")
        if document["error"]:
            self._console.print(printable(f"{click.format_filename(path)}: {document['error']}"))
