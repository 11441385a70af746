import io
import re

import pytest
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from citewell.sdk import Recognizer, UnreadableDocument
from tests.support import files
from tests.support.reading import read, text_of

WORD = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'


def word_file(body, **parts):
    """A DOCX with this XML as its body, and as the content of the parts named."""
    members = files.members(files.docx([]))
    for name, xml in {"document": f"<w:body>{body}</w:body>", **parts}.items():
        members[f"word/{name}.xml"] = f"<w:{name} {WORD}>{xml}</w:{name}>"
    notes = b'<Relationship Id="n" Type="urn:/footnotes" Target="footnotes.xml"/></Relationships>'
    links = "word/_rels/document.xml.rels"
    return files.archive(members | {links: members[links].replace(b"</Relationships>", notes)})


def run(text):
    return f"<w:r><w:t>{text}</w:t></w:r>"


def with_picture(document):
    document.add_picture(io.BytesIO(files.image("A picture")))


def test_a_word_document_is_cited_by_its_headings():
    blocks = ["# Leave", "## Annual", "Fifteen days.", "## 病假", "需要医生证明。", "# Travel", "Second class."]
    assert [(chunk.anchor, chunk.text) for chunk in read("a.docx", files.docx(blocks)).chunks] == [
        ("Leave › Annual", "Leave\n\nAnnual\n\nFifteen days."),
        ("Leave › 病假", "病假\n\n需要医生证明。"),
        ("Travel", "Travel\n\nSecond class."),
    ]


def test_every_chunk_of_a_long_table_has_the_header():
    rows = [["City", "Hotel", "Meals"], *([f"Town {n}", "" if n % 2 else "300", f"{n} yuan"] for n in range(90))]
    chunks = read("a.docx", files.docx(["# Allowances", rows])).chunks
    assert len(chunks) > 1 and all("| City | Hotel | Meals |\n" in chunk.text for chunk in chunks)
    assert "| Town 89 |  | 89 yuan |" in chunks[-1].text


def test_merged_cells_stay_under_their_headers():
    def merge(document):
        table = document.tables[0]
        for (first, last), text in {
            ((0, 1), (0, 2)): "Q1",
            ((0, 0), (1, 0)): "Team",
            ((2, 0), (3, 0)): "Sales",
        }.items():
            table.cell(*first).merge(table.cell(*last)).text = text

    rows = [["", "", ""], ["", "Plan", "Actual"], ["", "1", "2"], ["", "3", "4"]]
    assert (
        text_of("a.docx", files.docx([rows, merge]))
        == "| Team | Q1 / Plan | Q1 / Actual |\n| Sales | 1 | 2 |\n| Sales | 3 | 4 |"
    )


def test_tracked_changes_text_boxes_and_footnotes():
    box = f"<w:txbxContent><w:p>{run('In a box.')}</w:p></w:txbxContent>"
    body = (
        f"<w:sdt><w:sdtContent><w:p>{run('Pay in ')}<w:del>{run('60')}</w:del><w:ins>{run('30')}</w:ins>{run(' days.')}"
        f'<w:r><w:footnoteReference w:id="2"/><w:Choice>{box}</w:Choice><w:Fallback>{box}</w:Fallback></w:r>'
        "</w:p></w:sdtContent></w:sdt>"
    )
    content = word_file(body, footnotes=f'<w:footnote w:id="2"><w:p>{run("Working days.")}</w:p></w:footnote>')
    assert text_of("a.docx", content) == "Pay in 30 days.\n\nWorking days.\n\nIn a box."


def test_automatic_numbers_are_spelled_out():
    levels = "".join(
        f'<w:lvl w:ilvl="{at}"><w:start w:val="{start}"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for at, (start, style, text) in enumerate([(10, "chineseCounting", "第%1条"), (1, "lowerRoman", "(%2)")])
    )
    numbering = f'<w:abstractNum w:abstractNumId="0">{levels}</w:abstractNum>'
    numbering += '<w:num w:numId="1"><w:abstractNumId w:val="0"/></w:num>'
    body = "".join(
        f'<w:p><w:pPr><w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="1"/></w:numPr></w:pPr>{run("甲")}</w:p>'
        for level in (0, 1, 1, 0, 1)
    )
    labels = text_of("a.docx", word_file(body, numbering=numbering)).replace("甲", "").split()
    assert labels == ["第十条", "(i)", "(ii)", "第十一条", "(i)"]


def test_a_missing_image_costs_no_text():
    members = files.members(files.docx(["Before.", with_picture, "After."]))
    kept = {name: content for name, content in members.items() if "media" not in name}
    assert len(kept) < len(members) and text_of("a.docx", files.archive(kept)) == "Before.\n\nAfter."


def test_a_document_of_pictures_alone_goes_to_ocr():
    recognizer = Recognizer("kind", lambda image: image[1:4].decode())
    assert text_of("a.docx", files.docx([with_picture]), recognizer) == "PNG"


def test_slides_are_pages_in_the_order_of_the_deck():
    slides = [
        {"title": "Plan", "body": "Hire two.", "notes": "别提预算。"},
        {"title": "Cost", "table": [["Item", "Sum"], ["Desk", "90"]]},
    ]
    members = files.members(files.pptx(slides))
    members["ppt/presentation.xml"] = re.sub(
        rb"(<p:sldId [^>]*>)(<p:sldId [^>]*>)", rb"\2\1", members["ppt/presentation.xml"]
    )
    assert [(chunk.page, chunk.text) for chunk in read("a.pptx", files.archive(members)).chunks] == [
        (1, "Cost\n| Item | Sum |\n| Desk | 90 |"),
        (2, "Plan\n\nHire two.\n\nNotes: 别提预算。"),
    ]


def test_grouped_shapes_and_charts():
    def draw(slide):
        slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "In a group"
        data = CategoryChartData(number_format="0%")
        data.categories = ["North", "South"]
        data.add_series("Share", [0.25, 0.75])
        slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, data)

    assert (
        text_of("a.pptx", files.pptx([{"draw": draw}])) == "In a group\n|  | Share |\n| North | 25% |\n| South | 75% |"
    )


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.docx", files.compound("WordDocument"), r"old Word document \(\.doc\).*save it as \.docx"),
        ("a.pptx", files.compound("PowerPoint Document"), r"old PowerPoint presentation \(\.ppt\)"),
        ("a.docx", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(600), r"\.doc"),
        ("a.xlsx", files.compound("EncryptedPackage"), "needs a password"),
        ("a.docx", rb"{\rtf1 Hello}", "Rich Text"),
        ("a.docx", files.archive({"mimetype": "", "content.xml": ""}), "OpenDocument"),
        ("a.txt", files.archive({"notes.txt": "Hello"}), "ZIP archive"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_renamed_file_is_refused_by_its_real_format(name, content, cause):
    with pytest.raises(UnreadableDocument, match=cause):
        read(name, content)


def test_a_renamed_file_of_a_known_format_is_read():
    rows = [["Item", "Sum"], ["Desk", 90]]
    exports = [
        files.xls({"S": rows}),
        files.xlsx({"S": rows}),
        "Item\tSum\nDesk\t90",
        "<table><tr><td>Item<td>Sum<tr><td>Desk<td>90",
    ]
    assert {text_of("a.xls", content) for content in exports} == {"| Item | Sum |\n| Desk | 90 |"}
    assert text_of("a.docx", files.pdf(["Hello"])) == "Hello"
