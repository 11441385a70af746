"""Turns a file into chunks in a worker process, where a parser that hangs, swells or crashes harms nothing else."""

import asyncio
import os
import pickle
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Sequence
from contextlib import suppress

import msgspec
from msgspec import Struct

from citewell.knowledge.chunks import Chunk
from citewell.knowledge.parse_worker import LENGTH, Done, Failed, Job, Limits, Report, main
from citewell.sdk import Reader, Recognizer, UnreadableDocument

START_SECONDS = 60
REPORTS: msgspec.msgpack.Decoder[Report] = msgspec.msgpack.Decoder(Report)


class Parsed(Struct):
    chunks: list[Chunk]
    warning: str | None
    """Names the pages that were left out, and the remedy."""


def reader_for(file_name: str, readers: Sequence[Reader]) -> Reader | None:
    """The first reader that claims the file's suffix."""
    name = file_name.lower()
    return next((reader for reader in readers if any(name.endswith(end.lower()) for end in reader.suffixes)), None)


class Parser:
    """Parses one file at a time. Its worker starts on first use and ends when it has been idle for a while."""

    def __init__(self, limits: Limits | None = None) -> None:
        self._limits = limits or Limits()
        self._worker: Process | None = None
        self._turn = asyncio.Lock()
        self._plugins: object = None
        self._idle: asyncio.TimerHandle | None = None
        self._ending: set[asyncio.Task[object]] = set()

    async def parse(
        self, content: bytes, file_name: str, readers: Sequence[Reader], recognizer: Recognizer | None
    ) -> Parsed:
        """Raises `UnreadableDocument`, with a cause that is fit for the file's owner."""
        reader = reader_for(file_name, readers)
        if reader is None:
            supported = ", ".join(sorted({suffix.lower() for each in readers for suffix in each.suffixes}))
            raise UnreadableDocument(f"This file format is unsupported. The supported ones are: {supported or 'none'}.")
        if not content:
            raise UnreadableDocument("The file is empty, so it has no readable text.")
        try:
            request = pickle.dumps(Job(content, reader, recognizer, self._limits))
        except (pickle.PickleError, AttributeError, TypeError) as error:
            raise UnreadableDocument(f"The plugin for this format is faulty: it must be picklable ({error}).") from None
        async with self._turn:
            return await self._run(request, (list(readers), recognizer, list(sys.path)))

    async def _run(self, request: bytes, plugins: object) -> Parsed:
        # A worker keeps the modules that it has imported, so it cannot outlive an upgrade.
        if plugins != self._plugins or (self._worker and self._worker.returncode is not None):
            self._end_worker()
        if self._idle:
            self._idle.cancel()
        self._plugins = plugins
        self._worker = self._worker or await _start_worker()
        try:
            async with asyncio.timeout(self._limits.total_seconds):
                outcome = await _exchange(self._worker, request)
        except BaseException as error:
            self._end_worker()
            if isinstance(error, TimeoutError):
                raise UnreadableDocument(
                    "Reading the file was too slow, and was given up. It may be corrupt."
                ) from None
            if isinstance(error, asyncio.IncompleteReadError | ConnectionError):
                raise UnreadableDocument("The file crashed its reader. It is corrupt or too large.") from None
            raise
        self._idle = asyncio.get_running_loop().call_later(self._limits.idle_seconds, self._end_worker)
        if isinstance(outcome, Failed):
            raise UnreadableDocument(outcome.cause)
        return outcome

    async def close(self) -> None:
        self._end_worker()
        await asyncio.gather(*self._ending)

    def _end_worker(self) -> None:
        if self._idle:
            self._idle.cancel()
        worker, self._worker = self._worker, None
        if worker:
            with suppress(ProcessLookupError):
                worker.kill()
            # Draining the pipe lets it close.
            ending: asyncio.Task[object] = asyncio.create_task(worker.communicate())
            self._ending.add(ending)
            ending.add_done_callback(self._ending.discard)


async def _start_worker() -> Process:
    environment = {name: value for name, value in os.environ.items() if not name.startswith("CITEWELL_")}
    # OpenBLAS sets a buffer aside for every core, which would count against the memory cap.
    environment["OPENBLAS_NUM_THREADS"] = "1"
    program = f"import sys; sys.path[:] = sys.argv[1:]; from {main.__module__} import main; main()"
    return await asyncio.create_subprocess_exec(
        sys.executable, "-c", program, *map(str, sys.path), stdin=PIPE, stdout=PIPE, env=environment
    )


async def _exchange(worker: Process, request: bytes) -> Parsed | Failed:
    assert worker.stdin and worker.stdout
    worker.stdin.write(LENGTH.pack(len(request)))
    worker.stdin.write(request)
    chunks: list[Chunk] = []
    patience: float = START_SECONDS
    while True:
        async with asyncio.timeout(patience):
            (length,) = LENGTH.unpack(await worker.stdout.readexactly(LENGTH.size))
            report = REPORTS.decode(await worker.stdout.readexactly(length))
        if isinstance(report, Failed):
            return report
        if isinstance(report, Done):
            return Parsed(chunks, report.warning)
        chunks += report.chunks
        patience = report.patience
