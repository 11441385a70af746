"""The process that reads files for `Parser`: pickled jobs come in on stdin, reports go out on stdout."""

import faulthandler
import logging
import os
import pickle
import queue
import signal
import struct
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import suppress
from itertools import groupby
from typing import BinaryIO

import msgspec
from msgspec import Struct

from citewell.knowledge.chunks import Chunk, chunk
from citewell.sdk import Picture, Prose, Reader, Recognizer, UnreadableDocument

LENGTH = struct.Struct("!Q")
REPORT_SECONDS = 0.1
OCR_PATIENCE = 6
MAX_NAMED_RANGES = 30
ADD_OCR = "Add the OCR plugin (citewell plugins install ./plugins/ocr) and index the file again."
OCR_FAILED = "OCR failed; the server's log has the cause."


class Limits(Struct, frozen=True):
    stall_seconds: float = 15
    """How long a reader may yield nothing; opening a big file takes `seconds_per_megabyte` more."""
    seconds_per_megabyte: float = 3
    total_seconds: float = 2 * 3600
    idle_seconds: float = 30
    memory_bytes: int = 2 * 2**30
    chunks: int = 200_000


class Job(Struct, frozen=True):
    content: bytes
    reader: Reader
    recognizer: Recognizer | None
    limits: Limits

    @property
    def patience(self) -> float:
        return self.limits.stall_seconds + self.limits.seconds_per_megabyte * len(self.content) / 2**20


class Progress(Struct, tag=True):
    chunks: list[Chunk]
    patience: float
    """Seconds within which the next report is due."""


class Done(Struct, tag=True):
    warning: str | None


class Failed(Struct, tag=True):
    cause: str


Report = Progress | Done | Failed


def read(job: Job) -> Iterator[Report]:
    """Reports after every step, most of which `serve` gathers into one."""
    unread: list[int | None] = []
    count = 0
    for part in job.reader.read(job.content):
        if isinstance(part, Picture):
            text = None
            if job.recognizer:
                yield Progress([], job.patience * OCR_PATIENCE)
                text = _recognize(part, job.recognizer)
            if text is None:
                unread.append(part.page)
            part = Prose(text or part.text, part.page)
        for piece in chunk(part):
            count += 1
            if count > job.limits.chunks:
                raise UnreadableDocument(
                    f"The file is too large: it has over {job.limits.chunks:,} passages. Split it."
                )
            yield Progress([piece], job.patience)
        yield Progress([], job.patience)
    remedy = OCR_FAILED if job.recognizer else ADD_OCR
    if count:
        yield Done(f"{_name(unread)} left out, being scanned or garbled. {remedy}" if unread else None)
    elif unread:
        yield Failed(f"The file has no readable text. {_name(unread)} scanned or garbled. {remedy}")
    else:
        yield Failed("The file has no readable text.")


def _recognize(picture: Picture, recognizer: Recognizer) -> str | None:
    try:
        return recognizer.recognize(picture.render())
    except Exception as error:
        logging.warning("%s failed on page %s: %.300r", recognizer.name, picture.page, error)
        return None


def _name(unread: list[int | None]) -> str:
    pages = sorted({page for page in unread if page})
    if not pages:
        return "A picture was"
    runs = [[page for _, page in run] for _, run in groupby(enumerate(pages), lambda pair: pair[1] - pair[0])]
    names = [f"{run[0]}–{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs]
    listed = ", ".join(names[:MAX_NAMED_RANGES]) + (" and others" if len(names) > MAX_NAMED_RANGES else "")
    return f"Pages {listed} were" if len(pages) > 1 else f"Page {listed} was"


def attempt(request: bytes) -> Iterator[Report]:
    try:
        job: Job = pickle.loads(request)
    except Exception:
        logging.exception("A reader could not be loaded")
        yield Failed("The plugin that reads this format could not be loaded. The server's log has the cause.")
        return
    try:
        _cap_memory(job.limits.memory_bytes)
        yield Progress([], job.patience)
        yield from read(job)
    except UnreadableDocument as error:
        yield Failed(error.message)
    except MemoryError:
        yield Failed(f"The file is too large: reading it takes over {job.limits.memory_bytes // 2**20:,} MB of memory.")
    except RecursionError:
        yield Failed("The file is nested too deeply to be read.")
    except Exception as error:
        logging.warning("The %s reader failed: %.300r", job.reader.name, error)
        yield Failed(f"The file is corrupt, or is not really {job.reader.name}.")


def serve(request: bytes, output: BinaryIO) -> None:
    held: list[Chunk] = []
    patience = sent = 0.0

    def send(report: Report) -> None:
        body = msgspec.msgpack.encode(report)
        output.write(LENGTH.pack(len(body)) + body)
        output.flush()

    for report in attempt(request):
        if not isinstance(report, Progress):
            faulthandler.cancel_dump_traceback_later()
            send(Progress(held, patience or Limits().stall_seconds))
            send(report)
            return
        held += report.chunks
        if report.patience != patience or time.monotonic() - sent > REPORT_SECONDS:
            patience, sent = report.patience, time.monotonic()
            # Ends a parser that hangs in native code after the server, which would have killed it, has died.
            faulthandler.dump_traceback_later(patience + 5, exit=True)
            send(Progress(held, patience))
            held = []


def _cap_memory(limit: int) -> None:
    if sys.platform != "win32":
        import resource

        # Not RLIMIT_AS: native libraries reserve far more address space than they use. A stricter cap stays.
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (limit, resource.getrlimit(resource.RLIMIT_DATA)[1]))


def _lower_priority() -> None:
    """Chat comes first. Threads that start later inherit this."""
    if sys.platform == "win32":
        import ctypes

        this_process, below_normal = ctypes.c_void_p(-1), 0x4000
        ctypes.windll.kernel32.SetPriorityClass(this_process, below_normal)
    else:
        with suppress(OSError):
            os.nice(10)


def _listen(source: BinaryIO, requests: "queue.SimpleQueue[bytes]") -> None:
    """The pipe closes when the server ends, however it ends; so then does this process, even in mid-file."""
    try:
        while head := source.read(LENGTH.size):
            requests.put(source.read(*LENGTH.unpack(head)))
    finally:
        os._exit(0)


def main() -> None:
    _lower_priority()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    source, output = os.fdopen(os.dup(0), "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # What a library prints must not land among the reports.
    requests: queue.SimpleQueue[bytes] = queue.SimpleQueue()
    threading.Thread(target=_listen, args=(source, requests), daemon=True).start()
    with suppress(BrokenPipeError):
        while True:
            serve(requests.get(), output)
