import io

import pytest
from PIL import Image

from citewell.knowledge.parsing import Parser
from citewell_ocr import text_recognizers
from citewell_readers import READERS
from tests.support import files
from tests.support.reading import read, text_of

(RECOGNIZER,) = text_recognizers()

LEFT = (
    "Herons wade through the shallows at dawn and wait for small fish to come within reach "
    "of their long beaks, then strike at once and swallow them whole."
)
RIGHT = (
    "Beavers fell willows beside the stream and drag the branches down to their dam, "
    "where they pack them with mud and stones until the water rises."
)


def picture(page, height=220):
    """The top of a page, which is quicker to read than all of it."""
    return Image.open(io.BytesIO(files.image(page))).crop((0, 40, 1190, 40 + height))


def saved(image, format="PNG", **options):
    file = io.BytesIO()
    image.save(file, format, **options)
    return file.getvalue()


async def test_a_scanned_page_is_found_on_its_page_under_the_memory_cap():
    parser = Parser()
    try:
        content = files.pdf(["Typed text.", files.scan("Invoice 4012 is overdue.")])
        parsed = await parser.parse(content, "a.pdf", READERS, RECOGNIZER)
    finally:
        await parser.close()
    assert [(chunk.page, chunk.text) for chunk in parsed.chunks] == [
        (1, "Typed text."),
        (2, "Invoice 4012 is overdue."),
    ]
    assert parsed.warning is None


def test_chinese():
    image = picture("员工每年享有十五天带薪年假")
    if image.getextrema()[0] > 128:
        pytest.skip("There is no Chinese font to draw with")
    assert text_of("a.jpg", saved(image, "JPEG"), RECOGNIZER) == "员工每年享有十五天带薪年假"


@pytest.mark.parametrize("degrees", [2, 90, 180, 270])
def test_columns_scanned_askew_or_sideways(degrees):
    image = picture(files.columns(LEFT, RIGHT), 300).rotate(
        degrees, Image.Resampling.BICUBIC, expand=True, fillcolor=255
    )
    assert " ".join(text_of("a.png", saved(image), RECOGNIZER).split()) == f"{LEFT} {RIGHT}"


def test_the_frames_of_a_tiff_are_pages():
    first, *others = picture("First sheet", 600), picture("", 600), picture("Third sheet", 600)
    chunks = read("a.tiff", saved(first, "TIFF", save_all=True, append_images=others), RECOGNIZER).chunks
    assert [(chunk.page, chunk.text) for chunk in chunks] == [(1, "First sheet"), (3, "Third sheet")]


def test_a_long_transparent_screenshot_loses_and_repeats_no_line():
    ink = Image.new("L", (740, 2100), 255)
    for number, top in enumerate([0, 1000, 1940]):
        ink.paste(picture(f"Message number {number}", 80), (0, top))
    ink.paste(0, (0, 0, 3, 2100))  # A border leaves no blank band to squeeze out.
    image = Image.merge("LA", [Image.new("L", ink.size), ink.point(lambda shade: 255 - shade)])
    assert text_of("a.png", saved(image), RECOGNIZER).split("\n\n") == [f"Message number {n}" for n in range(3)]
