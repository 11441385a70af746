"""Word's automatic numbers. People ask for "clause 4.2" or "第三条", which the paragraph's text does not hold."""

import re
from collections import defaultdict
from collections.abc import Sequence
from xml.etree.ElementTree import Element

from citewell_readers.package import attribute

DIGITS = "零一二三四五六七八九"
ROMAN_UNITS = ["", "i", "ii", "iii", "iv", "v", "vi", "vii", "viii", "ix"]


class Numbering:
    def __init__(self, definitions: Sequence[Element]) -> None:
        self.schemes = {attribute(each, "abstractNumId"): each for each in definitions if each.tag == "abstractNum"}
        self.lists = {attribute(each, "numId"): each for each in definitions if each.tag == "num"}
        self.counts: dict[str, dict[int, int]] = defaultdict(dict)
        self.begun: set[str] = set()

    def next(self, list_id: str, level: str) -> str:
        """The label of a list's next paragraph. Lists of one scheme count on together, unless one restarts."""
        if list_id not in self.lists:
            return ""
        scheme, depth = attribute(self.lists[list_id].find("abstractNumId")), int(level or 0)
        levels = {int(attribute(each, "ilvl")): each for each in self.schemes.get(scheme, ()) if each.tag == "lvl"}
        if depth not in levels:
            return ""
        counts = self.counts[scheme]
        if list_id not in self.begun:
            self.begun.add(list_id)
            for override in self.lists[list_id]:
                if start := attribute(override.find("startOverride")):
                    counts[int(attribute(override, "ilvl"))] = int(start) - 1

        def first(at: int) -> int:
            return int(attribute(levels[at].find("start")) or 1)

        def spell(placeholder: re.Match[str]) -> str:
            if (at := int(placeholder[1]) - 1) not in levels:
                return ""
            style = "decimal" if levels[depth].find("isLgl") is not None else attribute(levels[at].find("numFmt"))
            return _spell(counts.get(at, first(at)), style)

        counts[depth] = counts.get(depth, first(depth) - 1) + 1
        for deeper in [at for at in counts if at > depth]:
            del counts[deeper]
        if attribute(levels[depth].find("numFmt")) == "bullet":
            return "-"
        return re.sub(r"%(\d)", spell, attribute(levels[depth].find("lvlText")))


def _spell(number: int, style: str) -> str:
    if style == "none":
        return ""
    if style.endswith("Letter") and 0 < number <= 26:
        text = chr(ord("a") + number - 1)
    elif style.endswith("Roman") and 0 < number < 40:
        text = "x" * (number // 10) + ROMAN_UNITS[number % 10]
    elif "Counting" in style and 0 < number < 1000:
        places = zip(map(int, f"{number:03}"), ("百", "十", ""), strict=True)
        text = "".join(DIGITS[digit] + (unit if digit else "") for digit, unit in places).strip("零")
        text = text[1:] if text.startswith("一十") else text
    else:
        text = str(number)
    return text.upper() if style.startswith("upper") else text
