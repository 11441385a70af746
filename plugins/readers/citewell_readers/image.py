"""Images, which only OCR can read. Each frame of a TIFF is a page."""

import io
from collections.abc import Iterator
from functools import partial

from PIL import Image, ImageSequence

from citewell.sdk import Part, Picture, UnreadableDocument


def read(content: bytes) -> Iterator[Part]:
    try:
        image = Image.open(io.BytesIO(content), formats=["PNG", "JPEG", "WEBP", "BMP", "TIFF"])
    except Image.DecompressionBombError:
        raise UnreadableDocument("The image is too large: it has over 178 million pixels. Scale it down.") from None
    if image.format == "TIFF":
        for number, frame in enumerate(ImageSequence.Iterator(image), 1):
            yield Picture(partial(as_file, frame), number)
    else:
        yield Picture(lambda: content)


def as_file(image: Image.Image) -> bytes:
    file = io.BytesIO()
    image.save(file, "TIFF", compression="raw")
    return file.getvalue()
