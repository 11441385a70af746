"""Reading settings.yaml as people save it, and writing one section back."""

import copy
import random
import re

import pytest

from citewell.settings.document import BrokenFile, Document
from citewell.settings.editing import with_section

TEXT = """\
# 团队的设置，请不要随意修改
chat:
  model: "qwen-local/a" # quoted on purpose
  # Tried in order.
  fallbacks: [x/y]

# Between sections.
llm-qwen-local:
  models:
    - id: a # the first
      name: 通义千问
    - id: b # the second
    - id: off
absent-plugin:   {odd:    spacing}
# The end.
"""
WORDS = [
    "a",
    "off",
    "no",
    "null",
    "",
    " ",
    "1",
    "1.5",
    "1e3",
    "0x1f",
    "2024-01-01",
    "~",
    "中文",
    "é",
    "😀",
    "#",
    " # x",
]
WORDS += [
    ": ",
    "- ",
    "? ",
    "'",
    '"',
    "\\",
    "\n",
    "\n\n",
    "\n# heading\n",
    "\r",
    "\t",
    "\x85",
    "\u2028",
    "\ufeff",
    "\x1b",
]
WORDS += ["\xa0", "*a", "&a", "!x", "{", "[", ",", "|", ">", "%", "@", "---", "...", "=", "<<", "long words " * 20]


def any_value(rng, depth=0):
    kind = rng.randrange(7 if depth < 3 else 5)
    if kind == 5:
        return [any_value(rng, depth + 1) for _ in range(rng.randrange(4))]
    if kind == 6:
        return {
            rng.choice(["id", "name", "x", *WORDS[:14]]): any_value(rng, depth + 1) for _ in range(rng.randrange(4))
        }
    if kind == 4:
        return rng.choice([None, True, False, 0, -7, 2**53, 0.5, 1e-9, 1e21])
    return "".join(rng.choices(WORDS, k=rng.randint(1, 4)))


def mutate(rng, value):
    places = list(value) if isinstance(value, dict) else range(len(value))
    place = rng.choice(places) if places and rng.random() < 0.75 else None
    if place is None and isinstance(value, dict):
        value[f"key{rng.randrange(4)}"] = any_value(rng)
    elif place is None:
        value.insert(rng.randint(0, len(value)), any_value(rng))
    elif isinstance(value[place], dict | list) and rng.random() < 0.7:
        mutate(rng, value[place])
    elif rng.random() < 0.4:
        del value[place]
    else:
        value[place] = any_value(rng)


@pytest.mark.parametrize("seed", range(12))
def test_any_series_of_saves_reads_back_and_keeps_comments_order_and_other_sections(seed):
    rng, document = random.Random(seed), Document(TEXT)
    comments = [line[line.index("#") :] for line in TEXT.splitlines() if "#" in line]
    for _ in range(15):
        before = document.sections
        namespace = rng.choice(["chat", "llm-qwen-local", "llm-qwen-local", "new"])
        mutate(rng, value := copy.deepcopy(before.get(namespace, {})))
        document = Document.decode(with_section(document, namespace, value).encode())
        assert list(document.sections.items()) == list((before | {namespace: value}).items())
        assert list(document.sections[namespace]) == list(value)
        assert [document.text.count(comment) for comment in comments] == [1] * len(comments), document.text
        assert "absent-plugin:   {odd:    spacing}\n" in document.text


def test_a_save_changes_only_its_own_lines():
    edited = with_section(Document(TEXT), "chat", {"model": "qwen-local/a", "fallbacks": ["x/z"], "maxRounds": 2})
    assert edited.text == TEXT.replace("[x/y]\n", "[x/z]\n  maxRounds: 2\n")


def test_a_comment_stays_with_its_list_item():
    edited = with_section(Document(TEXT), "llm-qwen-local", {"models": [{"id": "b"}, {"id": "off"}]})
    assert "  models:\n    - id: b # the second\n" in edited.text


def test_a_prompt_is_written_as_a_block_and_its_headings_never_become_comments():
    first = with_section(Document(""), "prompts", {"rules": "# One\n要简洁"})
    assert first.text == "prompts:\n  rules: |-\n    # One\n    要简洁\n"
    assert "One" not in with_section(first, "prompts", {"rules": "# Two\n要简洁"}).text


@pytest.mark.parametrize(
    "text",
    [
        "# kept\n{a: {x: 1}, b: {x: 1}}\n",
        "# kept\na: &shared\n  x: 1\nb: *shared\n",
        "# kept\nb: &shared\n  x: 1\na:\n  <<: *shared\n",
        "---\n# kept\nb:\n    x: 1\na:\n    x: 1\n...\n",
        "# kept\n  a:\n    x: 1\n  b:\n    x: 1",
    ],
)
def test_other_styles_take_a_save(text):
    for namespace in ("a", "c"):
        edited = with_section(Document(text), namespace, {"x": 2})
        assert edited.sections == {"a": {"x": 1}, "b": {"x": 1}} | {namespace: {"x": 2}}
        assert "# kept" in edited.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gb18030"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_encodings_and_line_ends_read_alike(encoding, newline):
    document = Document.decode(TEXT.replace("\n", newline).encode(encoding))
    assert document.sections == Document(TEXT).sections
    assert document.sections["llm-qwen-local"]["models"][2] == {"id": "off"}
    saved = with_section(document, "chat", {"model": "x/y"}).encode()
    assert saved.count(b"\r\n") == (saved.count(b"\n") if newline == "\r\n" else 0)


def test_a_short_utf8_file_is_never_taken_for_another_encoding():
    rng = random.Random(0)
    for _ in range(200):
        name = "".join(rng.choices("通义千问模型é—😀ü本地·", k=rng.randint(1, 4)))
        assert Document.decode(f"a:\n  name: {name}\n".encode()).sections == {"a": {"name": name}}


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("chat:\n\tmodel: a/b\n", 2, "with a tab"),
        ("chat:\n\xa0\xa0model: a/b\n", 2, "no-break"),
        ("chat:\n\u3000fallbacks:\n", 2, "full-width space"),
        ("chat:\n  model:\xa0a/b\n  maxRounds: 1\n", 2, "no-break"),
        ("chat:\n  model：a/b\n  maxRounds: 1\n", 2, "full-width colon"),
        ("chat:\n  model:a/b\n", 2, "lacks the space"),
        ("chat:\nmodel: a/b\n", 2, "indented"),
        ("```yaml\nchat: {}\n```\n", 1, "fence"),
        ("chat:\n  model: a\n  model: b\n", 3, "duplicate key"),
        ("chat:\n  model: a\x00\n", 2, "control character"),
        ("# a list\n- chat\n", 2, "top level"),
        ('chat: {model: "\\ud800"}', 1, "not plain YAML"),
        ("chat: {model: !!bool maybe}", 1, "not plain YAML"),
        ('chat: {model: "\\U99999999"}', 1, "not plain YAML"),
        ("%YAML 1.3\n---\nchat: {}", 1, "not plain YAML"),
        ("chat: " + "[" * 1000, 1, "not plain YAML"),
        ("a: &a [*a]", 1, "200,000 values"),
        (
            "k0: &k0 [x]\n" + "".join(f"k{n + 1}: &k{n + 1} [{f'*k{n}, ' * 9}]\n" for n in range(12)),
            1,
            "200,000 values",
        ),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_slip_is_named_with_its_line(text, line, cause):
    with pytest.raises(BrokenFile, match=cause) as refusal:
        Document(text)
    assert re.findall(r"line (\d+)", str(refusal.value))[-1] == str(line)


@pytest.mark.parametrize("line", ["key: *{}", "key: !{} x", "key: {0}\n  key: {0}", 'key: "{}', "key:{}", "key: {}: x"])
def test_a_syntax_error_repeats_no_key(line):
    with pytest.raises(BrokenFile) as refusal:
        Document("a:\n  " + line.format("sk-0123456789abcdefghij"))
    assert "0123456789" not in str(refusal.value)
