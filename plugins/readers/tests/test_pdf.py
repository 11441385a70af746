import pytest

from citewell.sdk import UnreadableDocument
from tests.support import files
from tests.support.reading import read, text_of

LEFT = "Herons wade through the shallows at dawn and wait for fish to come within reach. " * 4 + "The left one ends."
MIDDLE = "Otters sleep on the bank by day and hunt along the river once the light has gone. " * 4 + "The middle ends."
RIGHT = "Beavers fell willows beside the stream and drag the branches down to their dam. " * 4 + "The right one ends."
CHINESE = "员工每年享有十五天带薪年假，入职满一年后可以申请。请假需要提前三个工作日在系统中提交，并由直属主管审批。" * 3


def drawn(*lines):
    """Each line is the arguments of `files.write`."""
    return lambda canvas: [files.write(canvas, *line) for line in lines]


def test_text_keeps_its_page_and_wrapped_lines_are_joined():
    parsed = read("a.pdf", files.pdf([LEFT, "", CHINESE]))
    assert [(chunk.page, chunk.text) for chunk in parsed.chunks] == [(1, LEFT), (3, CHINESE)]
    assert parsed.warning is None


@pytest.mark.parametrize("texts", [(LEFT, RIGHT), (LEFT, MIDDLE, RIGHT), (CHINESE, CHINESE.replace("年假", "病假"))])
def test_columns_drawn_straight_across_are_read_one_by_one(texts):
    title = "A title that is long enough to run across every one of the columns"
    text = text_of("a.pdf", files.pdf([files.columns(*texts, title=title, footer="The footer")]))
    assert "".join(text.split()) == "".join("".join([title, *texts, "The footer"]).split())


def test_a_right_column_that_was_drawn_first_is_read_last():
    lines = [
        (x, 700 - 13 * n, line)
        for x, text in [(310, RIGHT), (50, LEFT)]
        for n, line in enumerate(files.wrap(text, 230))
    ]
    assert " ".join(text_of("a.pdf", files.pdf([drawn(*lines)])).split()) == f"{LEFT} {RIGHT}"


@pytest.mark.parametrize("degrees", [90, 180, 270])
def test_a_page_that_lies_on_its_side(degrees):
    def turned(canvas):
        canvas.translate(300, 420)
        canvas.rotate(degrees)
        drawn(*((-100, -13 * n, line) for n, line in enumerate(files.wrap(LEFT, 300))))(canvas)

    assert text_of("a.pdf", files.pdf([turned])) == LEFT


def test_a_word_split_at_the_margin_is_whole_again():
    page = drawn((50, 700, "Every claim for travel needs a full reim-"), (50, 687, "bursement form."))
    assert "full reimbursement form" in text_of("a.pdf", files.pdf([page]))


def test_double_spaced_lines_are_joined():
    page = drawn(*((50, 700 - 30 * n, line) for n, line in enumerate(files.wrap(CHINESE[:50], 400))))
    assert text_of("a.pdf", files.pdf([page])) == CHINESE[:50]


def test_larger_type_makes_a_heading_that_holds_on_later_pages():
    first = drawn(
        (50, 760, "Annual leave", 16), *((50, 730 - 13 * n, line) for n, line in enumerate(files.wrap(LEFT, 400)))
    )
    chunks = read("a.pdf", files.pdf([first, RIGHT])).chunks
    assert [(chunk.page, chunk.context) for chunk in chunks] == [(1, "Annual leave"), (2, "Annual leave")]


def test_a_running_header_and_page_numbers_are_kept_once():
    pages = [
        drawn(
            (50, 810, "Acme handbook"),
            *((50, 700 - 13 * n, f"Rule {page}{n}.") for n in range(3)),
            (290, 30, f"- {page} -"),
        )
        for page in (1, 2, 3)
    ]
    text = text_of("a.pdf", files.pdf(pages))
    assert text.count("Acme handbook") == 1 and "- 3 -" not in text and text.count("Rule") == 9


@pytest.mark.parametrize("by_column", [False, True])
def test_cells_of_a_borderless_table_stay_under_their_headers(by_column):
    rows = [
        ["Product", "Stock", "Audited", "Note"],
        *([f"SKU-{n}", str(n * 7), "", "Checked twice"] for n in range(50)),
    ]
    cells = [(50 + 120 * x, 790 - 14 * y, cell) for y, row in enumerate(rows) for x, cell in enumerate(row) if cell]
    chunks = read(
        "a.pdf", files.pdf([drawn(*(sorted(cells, key=lambda cell: cell[0]) if by_column else cells))])
    ).chunks
    assert len(chunks) > 1 and all(chunk.text.startswith("| Product | Stock | Audited | Note |\n") for chunk in chunks)
    assert "| SKU-49 | 343 |  | Checked twice |" in chunks[-1].text


def test_scanned_and_garbled_pages_are_named_and_no_junk_is_indexed():
    pages = [
        LEFT,
        files.scan(RIGHT),
        files.garbled("x y z " * 9),
        "",
        RIGHT,
        files.scan(RIGHT, stamp="Scanned by Acme"),
    ]
    parsed = read("a.pdf", files.pdf(pages))
    assert [(chunk.page, chunk.text) for chunk in parsed.chunks] == [(1, LEFT), (5, RIGHT), (6, "Scanned by Acme")]
    assert "Pages 2–3, 6 were left out" in parsed.warning and "OCR" in parsed.warning


def test_a_damaged_page_costs_only_itself():
    content = files.pdf([LEFT, RIGHT]).replace(b"/Count 2", b"/Count 3")
    parsed = read("a.pdf", content)
    assert [chunk.page for chunk in parsed.chunks] == [1, 2] and "Page 3 was left out" in parsed.warning


def test_glyph_numbers_that_pass_for_characters_are_not_indexed():
    def page(canvas):
        files.write(canvas, 50, 700, "".join(chr(0x4E00 + 7 * number) for number in range(30)))

    content = files.pdf([LEFT, page])
    content = content.replace(b"/UniGB-UCS2-H", b"/Identity-H  ").replace(b"(GB1)", b"(XX1)")
    parsed = read("a.pdf", content)
    assert [chunk.page for chunk in parsed.chunks] == [1] and "Page 2 was left out" in parsed.warning


def test_a_scan_without_ocr_fails_with_the_remedy():
    with pytest.raises(UnreadableDocument, match=r"Page 1 was scanned.*Add the OCR plugin"):
        read("a.pdf", files.pdf([files.scan(LEFT)]))
    with pytest.raises(UnreadableDocument, match="Add the OCR plugin"):
        read("a.png", files.image(LEFT))


def test_a_password_is_named_but_a_ban_on_copying_is_no_obstacle():
    with pytest.raises(UnreadableDocument, match="needs a password"):
        read("a.pdf", files.pdf([LEFT], password="secret"))
    assert text_of("a.pdf", files.pdf([LEFT], copyable=False)) == LEFT
