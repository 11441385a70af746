"""The model sees numbers; the server keeps their sources."""

import re
from collections.abc import Collection, Container, Iterable

import msgspec

from citewell.chat.turn import Citation
from citewell.sdk import Passage

CODE_OR_MARKER = re.compile(
    r"(```.*?(?:```|\Z)|~~~.*?~~~|`[^`\n]*`)|[ ]?[\[【](\d{1,4}(?:[ ]*[,，、][ ]*\d{1,4})*)[\]】](?!\()", re.S
)
MADE_UP_MARKER = re.compile(r"(?: |(?<![A-Za-z_]))[\[【][1-9]\d?[\]】]")
"""One small number that is no index, as `a[1]` is."""


class Sources:
    """Numbers run on through all the searches of a generation, one for each passage."""

    def __init__(self) -> None:
        self._numbers: dict[Passage, int] = {}

    def label(self, passages: Iterable[Passage]) -> dict[int, str]:
        """Each passage as the model reads it, by its number."""
        numbered = {self._numbers.setdefault(passage, len(self._numbers) + 1): passage for passage in passages}
        return {number: f"[{number}] {place(passage)}\n{passage.text}" for number, passage in numbered.items()}

    def citations(self, given: Collection[int]) -> dict[str, Citation]:
        return {
            str(number): msgspec.to_builtins(passage) for passage, number in self._numbers.items() if number in given
        }


def place(passage: Passage) -> str:
    return ", ".join(filter(None, (passage.file_name, f"p. {passage.page}" if passage.page else None, passage.anchor)))


def without_markers(answer: str, cited: Container[int] = range(1, 1000)) -> str:
    """An earlier turn's numbers would point at this turn's passages. Code keeps its brackets, and so does a list."""

    def kept(match: re.Match[str]) -> str:
        if match[1]:
            return match[1]
        real = any(int(number) in cited for number in re.findall(r"\d+", match[2]))
        return "" if real or MADE_UP_MARKER.match(answer, match.start()) else match[0]

    return CODE_OR_MARKER.sub(kept, answer)
