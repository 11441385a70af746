"""Finds the markup that a server without the right parsers leaves in a model's words."""

import re
from typing import Protocol

THINK, END_THINK = "<think>", "</think>"

# Each opening of a tool call, and what closes it. DeepSeek's calls run to the end of the reply.
CALLS: dict[str, str | None] = {
    "<tool_call>": "</tool_call>",
    "<function=": "</function>",
    "<｜tool▁call": None,
    "<｜DSML｜": None,
    "<｜｜DSML｜": None,
    "<|DSML|": None,
}
STRAY = "</tool_call>"
MARKERS = (THINK, END_THINK, STRAY, *CALLS)

_MARKER = re.compile("|".join(map(re.escape, (*MARKERS, "</function>"))))
_BEGINNINGS = {marker[:end] for marker in (*MARKERS, "</function>") for end in range(1, len(marker))}
_LONGEST = max(map(len, _BEGINNINGS))
_CODE_SIGNS = re.compile(r"`{3,}|`+|\n")


class Listener(Protocol):
    def write(self, text: str, thought: bool) -> None: ...

    def end_thoughts(self, unopened: bool) -> None:
        """`unopened`: there was no `<think>`, so what was written as the answer so far was thought."""


class MarkupFilter:
    """Sorts one field's text into answer and thought, and drops tool calls. Tags quoted as code stay text."""

    def __init__(self, listener: Listener, *, thought: bool) -> None:
        self.think_tags = not thought
        """Whether think tags still mean anything."""
        self.saw_call = False
        self._listener = listener
        self._thought = thought
        self.thoughts_ended = False
        self._call: str | None = None
        self.holding = ""
        self._code = _CodeTracker()
        self._since_think: list[str] = []

    def feed(self, text: str) -> None:
        if not (self.holding or self._call or self._since_think or "<" in text):
            self._code.unread.append(text)
            return self._listener.write(text, self._thought)

        text, at = self.holding + text, 0
        for found in _MARKER.finditer(text):
            self._pass(text[at : found.start()])
            if not self._obey(found[0]):
                self._pass(found[0])
            at = found.end()
        cut = text.rfind("<", max(at, len(text) - _LONGEST))
        if cut < 0 or text[cut:] not in _BEGINNINGS:
            cut = len(text)
        self.holding = text[cut:]
        return self._pass(text[at:cut])

    def flush(self) -> None:
        """Lets go of what only looked like the start of a marker."""
        held, self.holding = self.holding, ""
        self._pass(held)

    def unclosed_thought(self) -> str:
        """A `<think>` that nothing has closed, with all that followed it."""
        return "".join(self._since_think)

    def _pass(self, text: str) -> None:
        if text and not self._call:
            if self._since_think:
                self._since_think.append(text)
            self._code.unread.append(text)
            self._listener.write(text, self._thought)

    def _obey(self, marker: str) -> bool:
        if marker == END_THINK and self.think_tags and self._thought:
            self._end_thoughts()
        elif self._call:
            if marker == CALLS[self._call]:
                self._call = None
        elif self._code.inside():
            return False
        elif marker in CALLS:
            self._call, self.saw_call = marker, True
        elif marker == THINK and self.think_tags:
            self._thought = True
            self._since_think.append(THINK)
        elif marker == END_THINK and self.think_tags and not self.thoughts_ended:
            self._end_thoughts()
        else:
            return marker == STRAY and self.saw_call
        return True

    def _end_thoughts(self) -> None:
        self._listener.end_thoughts(unopened=not self._thought)
        self._thought, self.thoughts_ended = False, True
        self._since_think = []
        self._call, self.saw_call, self._code = None, False, _CodeTracker()


class _CodeTracker:
    """Whether the text so far ends inside Markdown code. It reads only when asked, which is seldom."""

    def __init__(self) -> None:
        self.unread: list[str] = []
        self._fenced = self._inline = False

    def inside(self) -> bool:
        for sign in _CODE_SIGNS.findall("".join(self.unread)):
            if len(sign) >= 3:
                self._fenced, self._inline = not self._fenced, False
            else:
                self._inline = sign != "\n" and not self._inline
        self.unread.clear()
        return self._fenced or self._inline
