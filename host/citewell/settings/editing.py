"""Changes one section of settings.yaml, and leaves the rest as its author wrote it."""

import io
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq
from ruamel.yaml.error import YAMLError
from ruamel.yaml.scalarstring import DoubleQuotedScalarString, LiteralScalarString
from ruamel.yaml.tokens import ScalarToken

from citewell.settings.document import BrokenFile, Document


def with_section(document: Document, namespace: str, value: Any) -> Document:
    """The gentlest edit that reads back right."""
    edits: list[Callable[[Document, str, Any], str]] = [_spliced, _rewritten]
    for edit in edits:
        with suppress(YAMLError, BrokenFile):
            edited = Document(edit(document, namespace, value))
            if edited.sections == document.sections | {namespace: value}:
                edited.newline = document.newline
                return edited
    raise BrokenFile(document.line_of(namespace), f"The saved section {namespace} cannot be written to this file")


def _spliced(document: Document, namespace: str, value: Any) -> str:
    """Touches only the section's own lines."""
    lines = document.text.removesuffix("\n").split("\n")
    if namespace not in document.sections:
        return ("\n".join(lines).rstrip("\n") + "\n\n").lstrip("\n") + _dump(_styled({namespace: value}))
    start = document.line_of(namespace) - 1
    end = min((at for name in document.sections if (at := document.line_of(name) - 1) > start), default=len(lines))
    # Blank lines and unindented comments at the end introduce whatever comes next.
    while not lines[end - 1].strip() or lines[end - 1].startswith("#"):
        end -= 1
    old = "\n".join(lines[start:end]) + "\n"
    try:
        new = _dump(_merged(_yaml().load(old), {namespace: value}))
        fits = Document(new).sections == {namespace: value}
    except (YAMLError, BrokenFile):
        fits = False
    new = _with_comments(new if fits else _dump(_styled({namespace: value}, blocks=False)), old)
    return "\n".join([*lines[:start], new.removesuffix("\n"), *lines[end:], ""])


def _rewritten(document: Document, namespace: str, value: Any) -> str:
    """For a file in flow style, or one whose other sections lean on this one's anchors."""
    return _with_comments(_dump(_styled(document.sections | {namespace: value}, blocks=False)), document.text)


def _with_comments(new: str, old: str) -> str:
    """A comment whose place has gone moves to the end."""
    lost = Counter(_comments(old)) - Counter(_comments(new))
    return new + "".join(f"{comment}\n" for comment in lost.elements())


def _comments(text: str) -> list[str]:
    """A # inside a value, such as a heading in a prompt, starts none."""
    characters = list(text)
    for token in YAML(typ="safe", pure=True).scan(text):
        if isinstance(token, ScalarToken):
            start, end = token.start_mark.index, token.end_mark.index
            characters[start:end] = re.sub(r"[^\n]", "_", text[start:end])
    return [comment.rstrip() for comment in re.findall("#.*", "".join(characters))]


def _merged(node: Any, value: Any) -> Any:
    """`value`, built from as much of `node` as still holds, with its comments, order and quoting."""
    if isinstance(node, CommentedMap) and isinstance(value, dict) and node and value:
        for key in node.keys() - value.keys():
            del node[key]
        for key, item in value.items():
            node[key] = _merged(node.get(key), item)
    elif isinstance(node, CommentedSeq) and isinstance(value, list) and node and value:
        # Items that are still there stay with their comments.
        wanted = [_identity(item) for item in value]
        for at in reversed(range(len(node))):
            if len(node) > len(value) and _identity(node[at]) not in wanted:
                del node[at]
        for at, item in enumerate(value):
            if len(node) < len(value) and (at == len(node) or wanted[at] not in map(_identity, node)):
                node.insert(at, None)
            node[at] = _merged(node[at], item)
        while len(node) > len(value):
            node.pop()
    elif node != value or isinstance(node, bool) != isinstance(value, bool):
        return _styled(value)
    return node


def _identity(item: Any) -> Any:
    return item.get("id", item.get("name", item)) if isinstance(item, dict) else item


def _styled(value: Any, *, blocks: bool = True) -> Any:
    """Prose becomes a block. What the emitter would garble in any other style gets double quotes."""
    if isinstance(value, dict):
        return {_styled(key, blocks=False): _styled(item, blocks=blocks) for key, item in value.items()}
    if isinstance(value, list):
        return [_styled(item, blocks=blocks) for item in value]
    if not isinstance(value, str) or (value.isprintable() and not value.startswith(("?", ":"))):
        return value
    is_prose = value.replace("\n", "").isprintable() and re.fullmatch(r"\S.*\n.*\S\n?", value, re.S)
    return LiteralScalarString(value) if blocks and is_prose else DoubleQuotedScalarString(value)


def _yaml() -> YAML:
    yaml = YAML()
    yaml.preserve_quotes = True
    yaml.width = 2**20
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.representer.add_representer(type(None), lambda out, _: out.represent_scalar("tag:yaml.org,2002:null", "null"))
    return yaml


def _dump(tree: Any) -> str:
    text = io.StringIO()
    _yaml().dump(tree, text)
    return text.getvalue()
