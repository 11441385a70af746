"""Numbers, opens and closes the blocks of one reply."""

from typing import Literal

import msgspec
from msgspec import Struct

from citewell.sdk.llm import BlockEnd, BlockKind, BlockStart, Event, ReasoningDelta, TextDelta, ToolCallDelta
from citewell.sdk.openai.chunks import CallDelta, Function


class _Call(Struct):
    id: str
    block: int | None = None
    """None until the call's name is known."""
    early: list[str] = []


class Blocks:
    def __init__(self, call_prefix: str) -> None:
        self.events: list[Event] = []
        self.answered = False
        self.reasoned = False
        self.calls: dict[str, int] = {}
        """The block of each tool call, by its id."""
        self._call_prefix = call_prefix
        self._count = 0
        self._open: Literal["text", "reasoning"] | None = None
        self._blank: list[str] = []
        self._after_thoughts = False
        self._slots: dict[int | None, _Call] = {}

    def write(self, text: str, thought: bool) -> None:
        kind: Literal["text", "reasoning"] = "reasoning" if thought else "text"
        if self._open != kind:
            # White space alone opens no block: it is no answer, and would rule out a retry.
            if text.isspace():
                if not thought:
                    self._blank.append(text)
                return
            if not thought:
                text = text.lstrip() if self._after_thoughts else "".join(self._blank) + text
            self._blank, self._after_thoughts = [], False
            self._start(kind)
            self._open = kind
            self.reasoned |= thought
            self.answered |= not thought
        self.events.append((ReasoningDelta if thought else TextDelta)(self._count - 1, text))

    def end_thoughts(self, unopened: bool) -> None:
        if unopened and self._open == "text":
            self._open, self.answered, self.reasoned = "reasoning", False, True
        self._end_prose()
        self._after_thoughts = not self.answered

    def write_call(self, delta: CallDelta) -> None:
        function = delta.function or Function()
        call = self._slots.get(delta.index)
        # Some versions of Ollama give parallel calls one index, and tell them apart only by id.
        if call is None or (function.name and delta.id and call.block is not None and delta.id != call.id):
            call = self._slots[delta.index] = _Call("")
        if arguments := function.arguments:
            call.early.append(arguments if isinstance(arguments, str) else msgspec.json.encode(arguments).decode())
        if call.block is None:
            call.id = delta.id or call.id
            if not function.name:
                return
            unique_id = call.id if call.id and call.id not in self.calls else f"{self._call_prefix}{self._count}"
            call.block = self.calls[unique_id] = self._start("tool-call", unique_id, function.name)
        self.events += (ToolCallDelta(call.block, piece) for piece in call.early)
        call.early.clear()

    def end(self) -> None:
        """Tool calls stay open until now, since the pieces of parallel calls may interleave."""
        self._end_prose()
        self.events += (BlockEnd(block, "tool-call") for block in self.calls.values())

    def _start(self, kind: BlockKind, call_id: str = "", name: str = "") -> int:
        self._end_prose()
        self.events.append(BlockStart(self._count, kind, call_id, name))
        self._count += 1
        return self._count - 1

    def _end_prose(self) -> None:
        if self._open:
            self.events.append(BlockEnd(self._count - 1, self._open))
            self._open = None
