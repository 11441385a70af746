"""A stream of events, gathered into the message that it spells."""

from collections.abc import Iterator

from msgspec import Struct

from citewell.sdk.llm import BlockEnd, BlockKind, BlockStart, Event, Finish, Message, ToolCall, Usage


class Block(Struct):
    start: BlockStart
    kind: BlockKind
    pieces: list[str]


class Reply:
    def __init__(self) -> None:
        self.blocks: dict[int, Block] = {}
        self.usage: Usage | None = None
        self.finish: Finish | None = None

    def add(self, event: Event) -> None:
        if isinstance(event, BlockStart):
            self.blocks[event.index] = Block(event, event.kind, [])
        elif isinstance(event, BlockEnd):
            self.blocks[event.index].kind = event.kind
        elif isinstance(event, Usage):
            self.usage = event
        elif isinstance(event, Finish):
            self.finish = event
        else:
            self.blocks[event.index].pieces.append(event.text)

    @property
    def message(self) -> Message:
        """What has arrived so far."""
        return Message(
            "assistant",
            text="".join(text for _, text in self._written("text")),
            reasoning="".join(text for _, text in self._written("reasoning")),
            tool_calls=tuple(ToolCall(start.call_id, start.name, text) for start, text in self._written("tool-call")),
        )

    def _written(self, kind: BlockKind) -> Iterator[tuple[BlockStart, str]]:
        return ((block.start, "".join(block.pieces)) for block in self.blocks.values() if block.kind == kind)
