from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.knowledge.chunks import MAX_BYTES, chunk
from citewell.sdk import Prose, Row, Table

seeded = settings(derandomize=True, deadline=None, max_examples=150)
pieces = st.tuples(
    st.sampled_from(["word ", "年假", "。", ". ", "\n", "\n\n", "😀", "，", "x", "|"]), st.integers(1, 300)
)
texts = st.lists(pieces, max_size=12).map(lambda runs: "".join(piece * count for piece, count in runs))


def cut(part):
    return [each.text for each in chunk(part)]


def test_english_is_cut_between_sentences_not_at_wrapped_lines_or_decimals():
    sentence = "The rate is 3.5 per cent, e.g. for\nloans of one year."
    assert all(text.startswith("The rate") and text.endswith("year.") for text in cut(Prose(f"{sentence} " * 60)))


def test_chinese_is_cut_between_sentences_and_keeps_closing_quotes():
    found = cut(Prose("他说：“年假有十五天，需要提前申请。”" * 80))
    assert len(found) > 1 and all(text.startswith("他说") and text.endswith("。”") for text in found)


def test_a_paragraph_that_fits_is_not_cut():
    paragraph = ("One sentence here. " * 35).strip()
    assert cut(Prose(f"{paragraph}\n\n{paragraph}")) == [paragraph, paragraph]


def test_a_chunk_is_cited_by_its_page_or_else_by_its_headings():
    (paged,), (unpaged,) = (chunk(Prose("Text", page, headings=["A", "B"])) for page in (3, None))
    assert (paged.page, paged.anchor, paged.context) == (3, None, "A › B")
    assert (unpaged.page, unpaged.anchor, unpaged.context) == (None, "A › B", "A › B")


def test_what_a_database_cannot_store_is_dropped():
    assert cut(Prose("a\0b\ud800c")) == ["abc"]


def test_a_row_too_long_for_a_chunk_keeps_its_key_and_its_column_names():
    chunks = list(chunk(Table(["Ticket", "Story"], [Row(["T-7", "It broke again. " * 150], 9)], anchor="Bugs")))
    assert len(chunks) > 2
    assert all(each.text.startswith("Ticket: T-7\nStory: It") and each.anchor == "Bugs, row 9" for each in chunks)


def test_a_pipe_in_a_cell_makes_no_column():
    assert cut(Table(["a", "b"], [Row(["x|y", "1\n2"])])) == ["| a | b |\n| x\\|y | 1 2 |"]


@seeded
@given(texts)
def test_prose_fits_and_loses_nothing(text):
    found = cut(Prose(text))
    assert all(0 < len(each.encode()) <= MAX_BYTES for each in found)
    assert "".join("".join(found).split()) == "".join(text.split())


@seeded
@given(st.lists(texts, max_size=4), st.lists(st.lists(texts, max_size=4), max_size=6), texts)
def test_a_table_fits_and_loses_no_row(header, rows, caption):
    found = cut(Table(header, [Row([*cells, f"<{at}>"], at) for at, cells in enumerate(rows)], caption))
    assert all(0 < len(each.encode()) <= MAX_BYTES for each in found)
    assert all(f"<{at}>" in "".join(found) for at in range(len(rows)))
