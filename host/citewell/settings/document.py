"""The text of settings.yaml: what it says, and on which line."""

import re
from contextlib import suppress
from typing import Any

import charset_normalizer
import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError
from ruamel.yaml.nodes import MappingNode, Node, SequenceNode
from ruamel.yaml.reader import ReaderError

from citewell.sdk import CitewellError

LARGEST_FILE = 1 << 20
MOST_VALUES = 200_000
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]
# What keyboards and web pages put where YAML wants plain spaces and colons.
SLIPS = {
    r"^ *\t": "is indented with a tab, where spaces belong",
    r"^[ -]*([A-Za-z-]+:)?[\xa0\u3000]": "has a no-break or full-width space where a plain one belongs",
    r"^[ -]*[A-Za-z-]+：": "has a full-width colon where a plain one belongs",
    r"^[ -]*[A-Za-z-]+:(?!//)[^\s:]": "lacks the space after its colon",
    r"^```": "is a Markdown fence",
}


class BrokenFile(CitewellError):
    code = "INVALID_SETTINGS"

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause


class Document:
    def __init__(self, text: str) -> None:
        self.newline = "\r\n" if "\r\n" in text else "\n"
        self.text = re.sub(r"\r\n?", "\n", text)
        try:
            self._root, plain = _load(self.text)
        except MarkedYAMLError as error:
            # Not the error's own text, which quotes what it found: that may be a pasted key.
            cause = re.sub(r""" with value .*| ['"][^<'"][^'"]{15,}['"]""", "", error.problem or "", flags=re.S)
            raise self.fault((error.problem_mark or error.context_mark).line + 1, cause) from None
        except ReaderError as error:
            raise BrokenFile(
                self.text.count("\n", 0, error.position) + 1, "This line has a control character"
            ) from None
        except BrokenFile:
            raise
        except Exception:
            # The parser lets errors of many kinds through, such as a KeyError for `!!bool maybe`.
            raise BrokenFile(1, "The file is not plain YAML text") from None
        if not isinstance(plain, dict):
            raise self.fault(self._root.start_mark.line + 1, "Expected sections such as `chat:` at the top level")
        self.sections: dict[str, Any] = {name: {} if value is None else value for name, value in plain.items()}
        for name, value in self.sections.items():
            # Otherwise a field that lost its indent would pass for an absent plugin's section, and empty its own.
            if not name.startswith(("x-", "$")) and not (isinstance(value, dict) and name == name.strip()):
                raise self.fault(self.line_of(name), "Expected a section, with its fields indented below it")

    @classmethod
    def decode(cls, content: bytes) -> "Document":
        if len(content) > LARGEST_FILE:
            raise BrokenFile(1, "The file is larger than 1 MiB")
        readings = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=100)
        # A few characters of UTF-8 can look more like GB 18030.
        text = min(readings, key=lambda reading: reading.encoding != "utf_8", default=None)
        if text is None:
            raise BrokenFile(1, "The file is not text; save it as UTF-8")
        return cls(str(text))

    def encode(self) -> bytes:
        return self.text.replace("\n", self.newline).encode()

    def line_of(self, namespace: str, path: str = "") -> int:
        """Of the field, or of the nearest thing around it that the file has."""
        node, line = self._root, 0
        with suppress(LookupError):
            for step in [namespace, *re.findall(r"[^.\[\]]+", path)]:
                start, node = _children(node)[step]
                line = start.start_mark.line
        return line + 1

    def fault(self, line: int, cause: str) -> BrokenFile:
        """Adds a slip of typing that may explain the cause. YAML often notices one a line or two away."""
        for at, text in list(enumerate(self.text.split("\n"), 1))[max(0, line - 3) : line + 1]:
            for pattern, slip in SLIPS.items():
                if re.match(pattern, text):
                    return BrokenFile(line, f"{cause} (line {at} {slip})")
        return BrokenFile(line, cause)


def _load(text: str) -> tuple[Any, Any]:
    yaml = YAML(typ="safe", pure=True)
    if (root := yaml.compose(text)) is None:
        return None, {}
    # Aliases can make a few lines stand for billions of values.
    nodes = [root]
    for node in nodes:
        nodes += (child for _, child in _pairs(node))
        if len(nodes) > MOST_VALUES:
            raise BrokenFile(1, f"The file stands for more than {MOST_VALUES:,} values")
    plain = yaml.constructor.construct_document(root)
    return root, msgspec.json.decode(msgspec.json.encode({} if plain is None else plain))


def _pairs(node: Node) -> list[tuple[Node, Node]]:
    """Each child, after the node at which it starts."""
    if isinstance(node, SequenceNode):
        return [(item, item) for item in node.value]
    return list(node.value) if isinstance(node, MappingNode) else []


def _children(node: Node) -> dict[str, tuple[Node, Node]]:
    keyed = isinstance(node, MappingNode)
    return {str(pair[0].value if keyed else at): pair for at, pair in enumerate(_pairs(node))}
