import json
import random

import pytest

from citewell.sdk import UnreadableDocument
from tests.support import files
from tests.support.reading import read, text_of

SIMPLIFIED = "差旅费用须在返回后十个工作日内报销。\n住宿标准为每晚五百元。"


def cited(name, content):
    return [(chunk.anchor, chunk.text) for chunk in read(name, content).chunks]


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *((SIMPLIFIED, encoding) for encoding in ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "gbk"]),
        ("差旅費用須在返回後十個工作日內報銷。", "big5"),
        ("The café’s menu costs €5 – no more.", "cp1252"),
        ("Ask the help desk. " * 20 + "联系人：张三。", "gbk"),
    ],
)
def test_text_however_it_was_saved(text, encoding):
    assert text_of("a.txt", text.replace("\n", "\r\n").encode(encoding)) == text


def test_binary_data_is_not_indexed():
    with pytest.raises(UnreadableDocument, match="not text"):
        read("a.txt", random.Random(1).randbytes(4000))


def test_markdown_headings_code_and_tables():
    text = "---\ntitle: Guide\n---\n# Setup\n\n```sh\n# a comment\n```\n\n"
    text += "Ports\n---\n\n| Name | Port |\n|---|---|\n| web | 80 |\n"
    assert cited("a.md", text) == [
        (None, "title: Guide"),
        ("Setup", "Setup\n\n```sh\n# a comment\n```"),
        ("Setup › Ports", "Ports\n| Name | Port |\n| web | 80 |"),
    ]


def test_a_web_page_without_its_scripts_and_menus():
    page = """<title>Site</title><nav>Home</nav><script>alert(1)</script><h1>VPN</h1>
        <p>Use <b>Wire</b>Guard &amp;
        log in.<br>然后
        重启。</p><ul><li><p>One<li>Two</ul><h2>Code</h2><pre>if a:\n  b()</pre>"""
    assert cited("a.html", page) == [
        ("VPN", "VPN\n\nUse WireGuard & log in.\n然后重启。\n\n- One\n\n- Two"),
        ("VPN › Code", "Code\n\nif a:\n  b()"),
    ]


def test_a_web_table_with_merged_cells_inside_a_layout_table():
    table = "<table><tr><th>Team<th>Name<th>Room<tr><td rowspan=2>Sales<td>Ann<td>1<tr><td colspan=2>Vacant</table>"
    assert text_of("a.html", f"<table><tr><td>Staff<td>{table}</table>") == (
        "Staff\n| Team | Name | Room |\n| Sales | Ann | 1 |\n| Sales | Vacant |  |"
    )


def test_spans_that_make_a_table_endlessly_wide_are_refused():
    with pytest.raises(UnreadableDocument, match="too wide"):
        read("a.html", "<table>" + "<tr><td rowspan=999 colspan=100>x" * 900)


def test_a_page_in_gbk_with_thousands_of_unclosed_tags():
    page = '<meta charset="gb2312">' + "<span>" * 3000 + f"<p>{SIMPLIFIED}"
    assert text_of("a.htm", page.encode("gbk")) == SIMPLIFIED.replace("\n", "")


def test_a_book_follows_its_spine():
    book = files.epub(["<h1>One</h1><p>First.</p>", "<p>More.</p><h1>第二章</h1><p>第二。</p>"])
    assert cited("a.epub", book) == [("One", "One\n\nFirst.\n\nMore."), ("第二章", "第二章\n\n第二。")]


def test_a_book_under_drm_is_named():
    lock = {"META-INF/encryption.xml": '<encryption><CipherReference URI="book/text/part%200.xhtml"/></encryption>'}
    with pytest.raises(UnreadableDocument, match="DRM"):
        read("a.epub", files.epub(["x"], lock))


def test_json_records_stay_whole_and_are_cited_by_path():
    staff = [{"id": number, "name": "张三", "tags": ["a", "b"], "left": None} for number in range(60)]
    chunks = read("a.json", json.dumps({"staff": staff})).chunks
    assert len(chunks) > 1 and sum(chunk.text.count("staff.name: 张三\nstaff.tags: a, b") for chunk in chunks) == 60
    assert all(chunk.anchor == f"$.staff[{chunk.text.split()[1]}]" for chunk in chunks)


def test_json_lines_keep_their_digits_and_a_mistake_is_located():
    assert text_of("a.jsonl", '{"price": 1.50}\n{"price": 2}\n') == "price: 1.50\n\nprice: 2"
    with pytest.raises(UnreadableDocument, match="line 2, column 7"):
        read("a.json", '{"a": 1,\n "b": }')
