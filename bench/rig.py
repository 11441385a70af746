"""What every measure is given: the mock model, how much work to do, and Citewell's embedder."""

import resource
import sys
import time
from contextlib import asynccontextmanager
from dataclasses import dataclass

from bench import mock, web


@dataclass(frozen=True)
class Scale:
    chats: int = 50
    tokens: int = 300
    ramp_seconds: float = 2
    samples: int = 40
    most_streams: int = 500
    files: int = 200
    idle_seconds: float = 4


QUICK = Scale(chats=5, tokens=25, ramp_seconds=0.2, samples=4, most_streams=8, files=5, idle_seconds=0)


@dataclass(frozen=True)
class Rig:
    mock: web.Api
    scale: Scale
    embedder: str


@asynccontextmanager
async def rigged(scale, embedder, mock_port=0):
    # A stream takes two sockets of the server, which inherits this limit.
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, min(hard, 10_000)), hard))
    async with mock.running(mock_port) as url, web.session() as http:
        yield Rig(web.Api(http, url), scale, embedder)


def note(text):
    """Progress, kept apart from the table."""
    print(time.strftime("%T"), text, file=sys.stderr, flush=True)


def p95(values):
    ordered = sorted(values)
    return ordered[int(0.95 * (len(ordered) - 1) + 0.5)]


async def milliseconds(work):
    began = time.perf_counter()
    await work
    return 1000 * (time.perf_counter() - began)
