"""Markdown. Only headings and tables are interpreted: the rest is quoted as it was written."""

import re
from collections.abc import Iterator
from itertools import takewhile

from markdown_it import MarkdownIt
from markdown_it.token import Token

from citewell.sdk import Part
from citewell_readers.outline import Block, Grid, Heading, sections
from citewell_readers.text import decode

FRONT_MATTER = re.compile(r"---[ \t]*\n(\w[\w-]*:.*?)\n---[ \t]*\n", re.DOTALL)
PARSER = MarkdownIt().enable("table").disable("inline")


def read(content: bytes) -> Iterator[Part]:
    return sections(_blocks(decode(content)))


def _blocks(text: str) -> Iterator[Block]:
    # Left in place, its closing dashes would make a heading of it.
    if front_matter := FRONT_MATTER.match(text):
        yield front_matter[1]
        text = text[front_matter.end() :]
    lines = text.split("\n")
    tokens = iter(PARSER.parse(text))
    done = 0
    for token in tokens:
        if token.map and token.level == 0 and token.type in ("heading_open", "table_open"):
            yield "\n".join(lines[done : token.map[0]]).strip("\n")
            done = token.map[1]
            yield _grid(tokens) if token.tag == "table" else Heading(int(token.tag[1]), next(tokens).content)
    yield "\n".join(lines[done:]).strip("\n")


def _grid(tokens: Iterator[Token]) -> Grid:
    rows: list[list[str]] = []
    for token in takewhile(lambda token: token.type != "table_close", tokens):
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            rows[-1].append(token.content)
    return Grid(rows, has_header=True)
