import csv
import io
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from citewell.sdk import UnreadableDocument
from citewell_readers.number_formats import formatter
from tests.support import files
from tests.support.reading import read, text_of

STAFF = [["姓名", "部门", "备注"], ["张三", "财务部", "负责报销, 预算; 审计"], ["李四", "研发部", ""]]
STAFF_TEXT = "| 姓名 | 部门 | 备注 |\n| 张三 | 财务部 | 负责报销, 预算; 审计 |\n| 李四 | 研发部 |  |"
workbooks = pytest.mark.parametrize("book", [files.xlsx, files.xls])


def separated(rows, **dialect):
    file = io.StringIO()
    csv.writer(file, **dialect).writerows(rows)
    return file.getvalue()


@workbooks
def test_values_as_displayed_under_a_title_and_cited_by_sheet_and_row(book):
    rows = [
        ["2024 年销售报表"],
        ["制表人：王五", None, None, "单位：元"],
        [],
        ["Code", "Day", "Share", "Total", "Paid"],
        [(42, "00000"), date(2024, 3, 15), (0.256, "0.0%"), (1234.5, '"¥"#,##0.00', "=1234+0.5"), True],
    ]
    (chunk,) = read("a.xlsx", book({"Empty": [], "销售": rows}, merges=[(0, 0, 0, 4)])).chunks
    assert chunk.anchor == "销售, row 5"
    assert chunk.text.splitlines() == [
        "2024 年销售报表",
        "制表人：王五 单位：元",
        "| Code | Day | Share | Total | Paid |",
        "| 00042 | 2024-03-15 | 25.6% | ¥1,234.50 | TRUE |",
    ]


@workbooks
def test_each_chunk_of_a_long_sheet_has_the_header_and_names_its_rows(book):
    rows = [["Stock"], ["Row", "Item"], *([number, f"Item {number}"] for number in range(3, 300))]
    chunks = read("a.xlsx", book({"Shelf": rows})).chunks
    seen = []
    for chunk in chunks:
        numbers = [int(line.split()[1]) for line in chunk.text.split("| Row | Item |\n")[1].splitlines()]
        assert (chunk.anchor, chunk.context) == (f"Shelf, rows {numbers[0]}–{numbers[-1]}", "Shelf › Stock")
        seen += numbers
    assert len(chunks) > 1 and seen == list(range(3, 300))


@workbooks
def test_a_header_of_two_rows_and_cells_merged_downwards(book):
    rows = [
        ["Team", "Q1", None, "Q2"],
        [None, "Plan", "Actual", "Plan", "Actual"],
        ["Sales", 1, 2, 3, 4],
        [None, 5, 6, 7, 8],
    ]
    assert text_of("a.xlsx", book({"S": rows}, merges=[(0, 1, 0, 0), (0, 0, 1, 2), (0, 0, 3, 4), (2, 3, 0, 0)])) == (
        "| Team | Q1 / Plan | Q1 / Actual | Q2 / Plan | Q2 / Actual |\n"
        "| Sales | 1 | 2 | 3 | 4 |\n| Sales | 5 | 6 | 7 | 8 |"
    )


def test_names_under_a_merged_unit_are_still_the_header():
    rows = [["In yuan", None, None, "2024"], [None, "Sales", "Cost", "Profit"], ["North", 5, 3, 2]]
    header = text_of("a.xlsx", files.xlsx({"S": rows}, merges=[(0, 0, 0, 2)])).splitlines()[0]
    assert header == "| In yuan | In yuan / Sales | In yuan / Cost | 2024 / Profit |"


def test_a_header_of_two_rows_that_lost_its_merges_in_export():
    text = text_of("a.csv", "Budget\nTeam,Q1,,Q2,\n,Plan,Actual,Plan,Actual\nSales,1,2,3,4\n")
    assert text.splitlines()[:2] == ["Budget", "| Team | Q1 / Plan | Q1 / Actual | Q2 / Plan | Q2 / Actual |"]


def test_dates_may_head_columns_but_a_row_of_figures_is_no_header():
    body = "".join(f"{number},{number * 3},{number * 7}\n" for number in range(200))
    headed, bare = (read("a.csv", text).chunks for text in ("Product code,2024-01,2024-02\n" + body, body))
    assert headed[-1].text.startswith("| Product code | 2024-01 | 2024-02 |\n")
    assert sum(chunk.text.count("| 0 | 0 | 0 |") for chunk in bare) == 1


def test_a_second_table_gets_its_own_header_but_an_empty_row_starts_none():
    rows = [
        ["City", "Hotel"],
        ["Oslo", 900],
        [],
        ["Rome", "N/A"],
        ["Bern", 800],
        [],
        ["Rates"],
        ["Currency", "Rate"],
        ["EUR", 7.8],
    ]
    assert [chunk.text for chunk in read("a.xlsx", files.xlsx({"S": rows})).chunks] == [
        "| City | Hotel |\n| Oslo | 900 |\n| Rome | N/A |\n| Bern | 800 |",
        "Rates\n| Currency | Rate |\n| EUR | 7.8 |",
    ]


@workbooks
def test_hidden_sheets_are_read_too(book):
    assert "Kept" in text_of("a.xlsx", book({"Front": [["Shown"]], "Back": [["Kept"]]}, hidden=["Back"]))


def test_dates_from_1904_inline_strings_and_a_far_cell():
    rows = [["Day", "Note"], [date(2024, 3, 15), "a\rb"], *[[]] * 500_000, [None] * 9_000 + ["Far"]]
    chunks = read("a.xlsx", files.xlsx({"S": rows}, date_1904=True, constant_memory=True, in_memory=False)).chunks
    assert [(chunk.anchor, chunk.text) for chunk in chunks] == [
        ("S, row 2", "| Day | Note |\n| 2024-03-15 | a b |"),
        ("S, row 500003", "Far"),
    ]


@pytest.mark.parametrize(
    ("code", "value", "shown"),
    [
        ("General", 0.1 + 0.2, "0.3"),
        ("General", 13812345678, "13812345678"),
        ("0.00", 2.675, "2.68"),
        ("0.00", -0.004, "0.00"),
        ("yyyy/m/d", -3, "-3"),
        ("#,##0", -1234567.5, "-1,234,568"),
        ("#,##0.00_);[Red](#,##0.00)", -5, "(5.00)"),
        ('_("$"* #,##0_);_("$"* \\(#,##0\\);_("$"* "-"_);_(@_)', 0, "$-"),
        ("[$€-407]#,##0.0#", 12.5, "€12.5"),
        ('0.0,,"M"', 12_345_678, "12.3M"),
        ('0!.0,"万"', 123_456, "12.3万"),
        ("000-0000-0000", 13812345678, "138-1234-5678"),
        ("0.00E+00", 12345, "1.23E+04"),
        ("# ?/?", 1.5, "1 1/2"),
        ('[>=1000]0,"k";0', 5000, "5k"),
        ('General" kg"', 2.5, "2.5 kg"),
        ('yyyy"年"m"月"d"日" aaaa', 45366, "2024年3月15日 星期五"),
        ("[$-409]d-mmm-yy;@", 45366, "15-Mar-24"),
        ("m/d/yyyy h:mm AM/PM", 45366.75, "3/15/2024 6:00 PM"),
        ("[h]:mm", 1.5, "36:00"),
        ("mm:ss.0", 61.5 / 86400, "01:01.5"),
        ("yyyy-mm-dd", 1e12, "1000000000000"),
    ],
)
def test_number_formats(code, value, shown):
    assert formatter(code)(value) == shown


@settings(derandomize=True, deadline=None, max_examples=500)
@given(st.text('0#?.,%;"\\[]$<>=1ymdhsE+-/@_*{}年', max_size=12), st.floats())
def test_no_number_format_fails(code, value):
    assert isinstance(formatter(code)(value), str)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "gbk"])
@pytest.mark.parametrize("separator", [",", ";", "\t", "|"])
def test_separated_values_however_they_were_saved(encoding, separator):
    assert text_of("a.csv", separated(STAFF, delimiter=separator).encode(encoding)) == STAFF_TEXT


def test_a_declared_separator_decimal_commas_and_a_title():
    assert text_of("a.csv", "sep=;\r\n" + separated(STAFF, delimiter=";")) == STAFF_TEXT
    (chunk,) = read("a.csv", "Prices, net\n\nItem;Price, EUR\nTea;1,20\n;\nCake;3,50\n").chunks
    assert (chunk.anchor, chunk.text) == (
        "Prices, net, rows 4–6",
        "Prices, net\n| Item | Price, EUR |\n| Tea | 1,20 |\n| Cake | 3,50 |",
    )


def test_an_unclosed_quotation_mark_is_named():
    with pytest.raises(UnreadableDocument, match="row 2 is never closed"):
        read("a.csv", 'Item,Size\nPipe,"3\nHose,4\n')


@settings(derandomize=True, deadline=None, max_examples=200)
@given(st.lists(st.lists(st.sampled_from(["", "", "name", "12", "2024", "N/A"]), max_size=6), min_size=1, max_size=12))
def test_no_layout_loses_a_cell(shapes):
    rows = [
        [cell and (f"{y}.{x}5" if cell == "12" else f"{cell}<{y}.{x}>") for x, cell in enumerate(row)]
        for y, row in enumerate(shapes)
    ]
    text = text_of("a.csv", "sep=,\n" + separated([*rows, ["end"]]))
    assert all(cell in text for row in rows for cell in row)
