"""What a model is asked, in a shape that can be cut down to its window."""

from collections.abc import Mapping, Sequence

from msgspec import Struct
from msgspec.structs import replace

from citewell.sdk import Image, Message, ToolSpec, estimate_messages, estimate_tokens, estimate_tools

LEFT_OUT = "(More was left out, to fit the context window.)"
IMAGES_LEFT_OUT = "[An image was left out.]"
SHORTEST_RESULT = 100


class Evidence(Struct, frozen=True):
    """A message with numbered passages, best first. It is a tool's result if it has a `tool_call_id`."""

    text: str
    passages: Mapping[int, str] = {}
    images: tuple[Image, ...] = ()
    tool_call_id: str = ""

    def message(self, depth: int, longest: int | None) -> Message:
        kept = [self.text[:longest], *(passage[:longest] for passage in list(self.passages.values())[:depth])]
        whole = kept == [self.text, *self.passages.values()]
        text = "\n\n".join(filter(None, kept if whole else [*kept, LEFT_OUT]))
        return Message("tool" if self.tool_call_id else "user", text, self.images, tool_call_id=self.tool_call_id)


class Fitted(Struct, frozen=True):
    messages: list[Message]
    tokens: int
    given: frozenset[int]
    """The numbers of the passages that are still in it."""


class Prompt(Struct):
    rules: str
    history: Sequence[Sequence[Message]]
    """Earlier turns, oldest first."""
    turn: list[Message | Evidence]
    """The question, and the rounds that have followed it."""
    tools: Sequence[ToolSpec] = ()

    def drop_earlier_images(self) -> bool:
        """Returns whether the history had any."""
        had_any = any(message.images for earlier in self.history for message in earlier)
        self.history = [[_without_images(message) for message in earlier] for earlier in self.history]
        return had_any

    def fit(self, budget: int) -> Fitted:
        """Drops old history, then the rounds' reasoning, then the worst passages, then the ends of results.

        The rules and the question stay.
        """
        rules = Message("system", self.rules)
        fixed = estimate_messages([rules]) + estimate_tools(self.tools)
        evidence = [part for part in self.turn if isinstance(part, Evidence)]
        depth = max((len(part.passages) for part in evidence), default=0)
        parts, longest, whole = self.turn, None, True
        while True:
            turn = [part.message(depth, longest) if isinstance(part, Evidence) else part for part in parts]
            tokens = fixed + estimate_messages(turn)
            if tokens <= budget or not evidence or (longest or SHORTEST_RESULT + 1) <= SHORTEST_RESULT:
                break
            if whole:
                whole = False
                parts = [replace(part, reasoning="") if isinstance(part, Message) else part for part in parts]
            elif depth > 1:
                depth -= 1
            else:
                longest = (longest or 3 * max(estimate_tokens(message.text) for message in turn)) * 2 // 3 + 1

        history: list[Message] = []
        for earlier in reversed(self.history if whole else ()):
            if tokens + (cost := estimate_messages(earlier)) > budget:
                break
            history[:0] = earlier
            tokens += cost
        given = frozenset(number for part in evidence for number in list(part.passages)[:depth])
        return Fitted([rules, *history, *turn], tokens, given)


def _without_images(message: Message) -> Message:
    return replace(message, text=f"{message.text}\n{IMAGES_LEFT_OUT}", images=()) if message.images else message
