"""The text of settings.yaml: reading it, finding a field's line, and changing one section and nothing else."""

import io
import re
from contextlib import suppress
from typing import Any

import charset_normalizer
import msgspec
from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import MarkedYAMLError, YAMLError

from citewell.sdk import CitewellError

LARGEST_FILE = 1 << 20
ENCODINGS = ["utf_8", "utf_16", "gb18030", "cp1252"]


class BrokenFile(CitewellError):
    code = "INVALID_SETTINGS"

    def __init__(self, line: int, cause: str) -> None:
        super().__init__(f"line {line}: {cause}")
        self.line, self.cause = line, cause


class Document:
    def __init__(self, text: str) -> None:
        self.text = text
        try:
            self._tree = _yaml().load(text) or CommentedMap()
            if not isinstance(self._tree, CommentedMap):
                raise BrokenFile(1, "Expected sections such as `chat:` at the top level")
            plain = msgspec.to_builtins(YAML(typ="safe", pure=True).load(text) or {}, str_keys=True)
        except MarkedYAMLError as error:
            # Not the error's own text, which quotes the line: that may hold a pasted key.
            mark = error.problem_mark or error.context_mark
            raise BrokenFile(mark.line + 1, re.sub(r" with value .*", "", error.problem or "", flags=re.S)) from None
        except (YAMLError, ValueError, TypeError, RecursionError):
            raise BrokenFile(1, "The file is not plain YAML text") from None
        self.sections: dict[str, Any] = {name: {} if value is None else value for name, value in plain.items()}

    @classmethod
    def decode(cls, content: bytes) -> "Document":
        if len(content) > LARGEST_FILE:
            raise BrokenFile(1, "The file is larger than 1 MiB")
        text = charset_normalizer.from_bytes(content, cp_isolation=ENCODINGS, threshold=1).best()
        if text is None:
            raise BrokenFile(1, "The file is not text; save it as UTF-8")
        return cls(str(text))

    def line_of(self, namespace: str, path: str = "") -> int:
        node, line = self._tree, 0
        with suppress(LookupError, AttributeError, TypeError):
            for step in [namespace, *re.findall(r"[^.\[\]]+", path)]:
                key = int(step) if isinstance(node, CommentedSeq) else step
                line, node = node.lc.data[key][0], node[key]
        return line + 1

    def with_section(self, namespace: str, value: Any) -> "Document":
        with suppress(YAMLError, BrokenFile):
            spliced = Document(self._spliced(namespace, value))
            if spliced.sections == self.sections | {namespace: value}:
                return spliced
        # Sections that share anchors, or a file in flow style, cannot be edited line by line.
        tree = _yaml().load(self.text) or CommentedMap()
        tree[namespace] = value
        return Document(_dump(tree))

    def _spliced(self, namespace: str, value: Any) -> str:
        lines = self.text.replace("\r\n", "\n").removesuffix("\n").split("\n")
        if namespace in self._tree:
            start = self.line_of(namespace) - 1
            end = min((at for name in self._tree if (at := self.line_of(name) - 1) > start), default=len(lines))
            # Blank lines and unindented comments at the end introduce whatever comes next.
            while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
                end -= 1
            old = lines[start:end]
            new = _dump(_merged(_yaml().load("\n".join(old) + "\n"), {namespace: value})).splitlines()
            kept = {line.strip() for line in new}
            lines[start:end] = new + [
                line for line in old if line.lstrip().startswith("#") and line.strip() not in kept
            ]
        else:
            lines += ["", *_dump({namespace: value}).splitlines()]
        newline = "\r\n" if "\r\n" in self.text else "\n"
        return newline.join(lines).lstrip("\r\n") + newline


def _merged(node: Any, value: Any) -> Any:
    """`value`, built from as much of `node` as still holds, with its comments, order and quoting."""
    if isinstance(node, CommentedMap) and isinstance(value, dict) and node and value:
        for key in node.keys() - value.keys():
            del node[key]
        for key, item in value.items():
            node[key] = _merged(node.get(key), item)
    elif isinstance(node, CommentedSeq) and isinstance(value, list) and node and value:
        while len(node) > len(value):
            node.pop()
        node.extend([None] * (len(value) - len(node)))
        for index, item in enumerate(value):
            node[index] = _merged(node[index], item)
    elif node != value or isinstance(node, bool) != isinstance(value, bool):
        return value
    return node


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 4096
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null"))
    return yaml


def _dump(tree: Any) -> str:
    text = io.StringIO()
    _yaml().dump(tree, text)
    return text.getvalue()
