"""Gets a model from the hub or a folder into the user's cache, and from there into memory, once."""

import asyncio
import hashlib
import logging
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from typing import TYPE_CHECKING

from platformdirs import user_cache_path

from citewell.sdk import EmbedderUnavailable

if TYPE_CHECKING:
    from citewell_retrieval_local.encoder import Encoder

log = logging.getLogger(__name__)

FORMAT_VERSION = 3
RETRY_SECONDS = 300
REMEDY = (
    "To supply models from a folder, copy each one's files to this machine and give the full paths as `model` and "
    "`englishModel` in the retrieval-local settings. Until then, search is by keyword."
)


class Model:
    def __init__(self, source: str) -> None:
        self.source = os.path.expanduser(source)  # noqa: PTH111 (a hub name is not a path)
        digest = hashlib.sha256(self.source.encode()).hexdigest()[:16]
        self.folder = user_cache_path("citewell") / "models" / f"{digest}-{FORMAT_VERSION}"
        self.loading: asyncio.Task[Encoder | str] | None = None
        self.retry_at = float("inf")

    def start(self) -> "asyncio.Task[Encoder | str]":
        """The task that gives the encoder, or the reason why there is none."""
        if self.loading is None or time.monotonic() > self.retry_at:
            self.retry_at = float("inf")
            self.loading = asyncio.create_task(self._load())
        return self.loading

    async def encoder(self, *, patient: bool) -> "Encoder":
        loading = self.start()
        if not (loading.done() or patient or self.folder.exists()):
            raise EmbedderUnavailable(f"The embedding model {self.source} is being downloaded and prepared.")
        if not loading.done():
            await asyncio.wait([loading])
        outcome = "The embedder was closed." if loading.cancelled() else loading.result()
        if isinstance(outcome, str):
            raise EmbedderUnavailable(outcome)
        return outcome

    async def close(self) -> None:
        if self.loading:
            self.loading.cancel()
            await asyncio.wait([self.loading])

    async def _load(self) -> "Encoder | str":
        try:
            if self.folder.exists():
                with suppress(Exception):
                    return await asyncio.to_thread(self._read)
                shutil.rmtree(self.folder, ignore_errors=True)  # A damaged copy is made anew.
            await self._convert()
            return await asyncio.to_thread(self._read)
        except Exception as error:
            self.retry_at = time.monotonic() + RETRY_SECONDS
            failure = f"The embedding model {self.source} could not be loaded ({error}). {REMEDY}"
            log.warning(failure)
            return failure

    def _read(self) -> "Encoder":
        from citewell_retrieval_local.encoder import Encoder

        return Encoder(self.folder)

    async def _convert(self) -> None:
        log.info("Preparing the embedding model %s. This happens once.", self.source)
        process = await asyncio.create_subprocess_exec(
            *(sys.executable, "-P", "-m", f"{__package__}.convert", self.source, self.folder),
            # A bundled plugin is on this process's path only.
            env=os.environ | {"PYTHONPATH": os.pathsep.join(filter(None, sys.path)), "HF_HUB_DISABLE_TELEMETRY": "1"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        try:
            reason, _ = await process.communicate()
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
        if process.returncode:
            raise RuntimeError(reason.decode(errors="replace").strip() or f"exit status {process.returncode}")
