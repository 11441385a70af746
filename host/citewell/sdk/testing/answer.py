"""What a scripted model does with one request."""

import json
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Generic, Literal, TypeVar

from citewell.sdk.openai import Json

Asked = TypeVar("Asked")


@dataclass(frozen=True)
class Answer:
    text: str | Sequence[str] = ""
    """A string streams a few characters at a time; a list, piece by piece."""
    reasoning: str | Sequence[str] = ""
    calls: Sequence[tuple[str, Json | str]] = ()
    """Each tool's name and arguments; a string is sent as it is."""
    usage: tuple[int, int] | None = (100, 20)
    finish: str | None = None
    pace: float | None = None
    """Pieces a second."""
    wait_before: threading.Event | None = None
    """Nothing is sent, not even the status, until it is set."""
    wait_midway: threading.Event | None = None
    """The stream halts after its first piece until it is set."""
    status: int = 200
    error: str | Json = "scripted failure"
    """The message of an HTTP error or of the `error` fault; or the whole body."""
    headers: Mapping[str, str] = field(default_factory=dict)
    fault: Literal["truncate", "malformed", "error", "stall", "break", "drop"] | None = None
    """After the pieces: no `[DONE]`, broken JSON, an error event, silence, a cut connection. `drop` cuts it at once."""
    raw: Sequence[bytes] | None = None
    """The exact body, write by write, in place of all the above events."""

    @property
    def error_body(self) -> Json:
        return {"error": {"message": self.error}} if isinstance(self.error, str) else self.error

    def opening(self, number: int) -> Iterator[bytes]:
        """An event for each piece. `number` keeps the call ids of different requests apart."""
        for piece in _pieces(self.reasoning):
            yield _delta({"reasoning_content": piece})
        for piece in _pieces(self.text):
            yield _delta({"content": piece})
        for index, (name, arguments) in enumerate(self.calls):
            head = {"index": index, "id": f"call_{number}_{index}", "type": "function", "function": {"name": name}}
            yield _delta({"tool_calls": [head]})
            for piece in _pieces(arguments if isinstance(arguments, str) else json.dumps(arguments)):
                yield _delta({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})

    def closing(self) -> Iterator[bytes]:
        if self.fault == "malformed":
            yield b'data: {"choices": [\n\n'
        elif self.fault == "error":
            yield sse(self.error_body)
        elif self.fault:
            return
        else:
            yield _delta({}, self.finish or ("tool_calls" if self.calls else "stop"))
            if self.usage:
                counts = {"prompt_tokens": self.usage[0], "completion_tokens": self.usage[1]}
                yield sse({"choices": [], "usage": counts})
        yield b"data: [DONE]\n\n"


class Script(Generic[Asked]):
    """Queued answers come first; then `respond` is asked. A plain string stands for an answer with that text."""

    def __init__(self, respond: Callable[[Asked], Answer | str] | None = None) -> None:
        self.respond: Callable[[Asked], Answer | str] = respond or (lambda _: "ok")
        self._queued: deque[Answer | str] = deque()

    def queue(self, *answers: Answer | str) -> None:
        self._queued += answers

    def next_answer(self, asked: Asked) -> Answer:
        try:
            answer = self._queued.popleft()
        except IndexError:
            answer = self.respond(asked)
        return Answer(answer) if isinstance(answer, str) else answer


def sse(data: Any) -> bytes:
    return f"data: {json.dumps(data, ensure_ascii=False)}\n\n".encode(errors="backslashreplace")


def _delta(delta: Json, finish: str | None = None) -> bytes:
    return sse({"object": "chat.completion.chunk", "choices": [{"index": 0, "delta": delta, "finish_reason": finish}]})


def _pieces(text: str | Sequence[str]) -> Sequence[str]:
    return re.findall(r".{1,4}", text, re.DOTALL) if isinstance(text, str) else text
