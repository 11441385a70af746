import asyncio
import json
import random
import subprocess
import sys

import psutil
import pytest

from citewell.knowledge.parse_worker import Limits
from citewell.knowledge.parsing import Parser, reader_for
from citewell.sdk import Reader, Recognizer, UnreadableDocument
from citewell_readers import READERS
from tests.support import files
from tests.support.faulty_readers import FAULTY, blind

ALL = [*READERS, *FAULTY]


@pytest.fixture
async def parsers():
    made = []

    def make(**limits):
        made.append(Parser(Limits(**limits)))
        return made[-1]

    yield make
    for parser in made:
        await parser.close()


async def text_of(parser, name, content=b"Fine."):
    return "\n".join(chunk.text for chunk in (await parser.parse(content, name, ALL, None)).chunks)


async def worker_of(parser):
    return psutil.Process(json.loads(await text_of(parser, "a.introspect"))["pid"])


def test_a_suffix_matches_in_any_case():
    assert reader_for("年报.Final.PDF", READERS).name == "PDF"
    assert reader_for("pdf", READERS) is None


@pytest.mark.parametrize(
    ("name", "content", "limits", "cause"),
    [
        ("a.exe", b"MZ", {}, r"unsupported.*\.docx"),
        ("a.txt", b"", {}, "empty"),
        ("a.txt", b" \n ", {}, "no readable text"),
        ("a.pdf", b"%PDF-1.7 and then nothing", {}, "corrupt"),
        ("a.json", b"[" * 100_000, {}, "nested too deeply"),
        ("a.hang", b"x", {"stall_seconds": 0.5}, "too slow"),
        ("a.crash", b"x", {}, "crashed"),
        ("a.endless", b"x", {"chunks": 1000}, "over 1,000 passages"),
        pytest.param(
            "a.swell",
            b"x",
            {},
            "2,048 MB of memory",
            marks=pytest.mark.skipif(sys.platform != "linux", reason="No cap"),
        ),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
async def test_a_bad_file_fails_alone_with_its_cause(parsers, name, content, limits, cause):
    parser = parsers(**limits)
    with pytest.raises(UnreadableDocument, match=cause):
        await text_of(parser, name, content)
    assert await text_of(parser, "a.chatter") == "Unharmed."


async def test_files_that_expand_are_refused(parsers):
    parser, members = parsers(), files.members(files.docx(["Text"]))
    with pytest.raises(UnreadableDocument, match="expands to over 64 MB"):
        await text_of(parser, "a.docx", files.archive(members | {"word/document.xml": b" " * 70 * 2**20}))
    entities = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(10))
    nested = f'<!DOCTYPE d [<!ENTITY e0 "text">{entities}]><d>&e10;</d>'
    with pytest.raises(UnreadableDocument, match="corrupt"):
        await text_of(parser, "a.docx", files.archive(members | {"word/document.xml": nested}))


async def test_damaged_files_are_read_or_refused_by_one_worker(parsers):
    rows, chance, parser = [["Item", "Sum"], ["Desk", "90"]], random.Random(5), parsers()
    samples = {
        "a.pdf": files.pdf(["Hello", "你好"]),
        "a.docx": files.docx(["# Title", rows]),
        "a.pptx": files.pptx([{"title": "Title", "table": rows}]),
        "a.xlsx": files.xlsx({"S": rows}),
        "a.xls": files.xls({"S": rows}),
        "a.epub": files.epub(["<p>Hello</p>"]),
    }
    worker = await worker_of(parser)
    for name, content in samples.items():
        with pytest.raises(UnreadableDocument, match=r"corrupt|damaged"):
            await text_of(parser, name, content[: len(content) // 3])
        for _ in range(15):
            at = chance.randrange(len(content))
            damaged = content[:at] + chance.randbytes(8) + content[at + 8 :]
            (outcome,) = await asyncio.gather(text_of(parser, name, damaged), return_exceptions=True)
            assert isinstance(outcome, str | UnreadableDocument)
    assert await worker_of(parser) == worker


async def test_a_failing_recognizer_costs_only_its_pages(parsers):
    content = files.pdf(["Typed.", files.scan("Scanned.")])
    parsed = await parsers().parse(content, "a.pdf", READERS, Recognizer("blind", blind))
    assert [chunk.text for chunk in parsed.chunks] == ["Typed."]
    assert "Page 2 was left out" in parsed.warning and "OCR failed" in parsed.warning


async def test_a_reader_that_cannot_reach_the_worker_is_named(parsers):
    with pytest.raises(UnreadableDocument, match="picklable"):
        await parsers().parse(b"x", "a.x", [Reader("x", [".x"], lambda content: [])], None)


async def test_calls_at_once_get_their_own_results(parsers):
    parser, texts = parsers(), [f"File {number}." for number in range(8)]
    assert await asyncio.gather(*(text_of(parser, "a.txt", text.encode()) for text in texts)) == texts


async def test_cancelling_ends_the_worker(parsers):
    parser = parsers()
    worker = await worker_of(parser)
    with pytest.raises(TimeoutError):
        await asyncio.wait_for(text_of(parser, "a.hang"), 0.2)
    assert await text_of(parser, "a.txt") == "Fine."
    await parser.close()
    assert not worker.is_running()


async def test_an_idle_worker_ends(parsers):
    parser = parsers(idle_seconds=0.2)
    worker = await worker_of(parser)
    async with asyncio.timeout(30):
        while worker.is_running():
            await asyncio.sleep(0.05)
    assert await text_of(parser, "a.txt") == "Fine."


async def test_the_worker_is_light_yields_to_chat_and_gets_no_settings(parsers, monkeypatch):
    monkeypatch.setenv("CITEWELL_SECRET_KEY", "secret")
    seen = json.loads(await text_of(parsers(), "a.introspect"))
    assert seen["settings"] == seen["heavy"] == []
    priority = psutil.Process(seen["pid"]).nice()
    assert priority == psutil.BELOW_NORMAL_PRIORITY_CLASS if sys.platform == "win32" else priority >= 10


def test_the_server_imports_no_parser_library():
    program = "import sys, citewell_readers; citewell_readers.document_readers(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, check=True).stdout.split()
    assert not {"pypdfium2", "selectolax", "xlrd", "markdown_it", "charset_normalizer", "PIL"} & set(modules)
