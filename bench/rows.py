"""The comparison: what is measured, and how many times better than each peer Citewell means to be."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bench.measures import chat, footprint, library
from bench.systems.open_webui import OpenWebUI, PassThrough
from bench.systems.relays import LiteLLM

STORED, PASS_THROUGH, LITELLM = OpenWebUI.name, PassThrough.name, LiteLLM.name
SCALED_OUT_CPU = 1.5


@dataclass(frozen=True)
class Row:
    work: str
    unit: str
    measure: Callable
    targets: dict[str, float] = field(default_factory=dict)
    at_least: int | None = None
    """For a figure of which more is better."""
    ours: str | None = None
    """Citewell's figure, where it is that of another row."""


ROWS = {
    "cpu": Row("CPU per token", "µs", chat.load, {STORED: 6, PASS_THROUGH: 1}),
    "first-token": Row("First token, added", "ms", chat.first_token, {STORED: 8, LITELLM: 2}),
    "burst": Row("First token in a burst, p95", "ms", chat.load, {STORED: 30}),
    "streams": Row("Streams held", "", chat.streams, at_least=500),
    "stop": Row("Stop until the upstream closes", "ms", chat.stop, {STORED: 1}),
    "hybrid-search": Row("Hybrid search", "ms", library.library, {STORED: 30}),
    "vector-search": Row("Hybrid against vector-only search", "ms", library.library, {STORED: 3}, ours="hybrid-search"),
    "searchable": Row("Ingest until searchable", "s", library.library, {STORED: 10}),
    "vectors": Row("CPU until vectors are done", "s", library.library, {STORED: 4}),
    "peak-memory": Row("Peak memory in ingest", "MiB", library.library, {STORED: 2}),
    "restart": Row("Restart", "s", footprint.start, {STORED: 5}),
    "idle-memory": Row("Idle memory", "MiB", footprint.start, {STORED: 5}),
    "size": Row("Installed size", "MiB", footprint.size, {STORED: 6}),
}
# Idle memory needs a fresh process, and peak memory is not to include what hundreds of streams left behind.
ORDER = (footprint.start, footprint.size, library.library, chat.first_token, chat.stop, chat.load, chat.streams)
