"""Runs RapidOCR, whose models come in its wheel, and puts the lines that it finds in reading order."""

import io
import math
import os
from collections.abc import Iterator
from functools import cache
from statistics import median

from PIL import Image, ImageOps
from rapidocr import RapidOCR  # type: ignore[import-untyped]

from citewell.sdk.layout import Span, lines, paragraphs, unwrap

LONGEST_SIDE = 2000
# A long screenshot is read in pieces, since it would be too small to read if it were shrunk to fit.
TALLEST_SHAPE = 2.5
OVERLAP = 100


@cache
def engine() -> RapidOCR:
    return RapidOCR(
        params={
            "Global.log_level": "error",
            "EngineConfig.onnxruntime.intra_op_num_threads": min(max((os.cpu_count() or 1) - 1, 1), 4),
        }
    )


def read(file: bytes) -> str:
    image = _flattened(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    is_long = image.height > image.width * TALLEST_SHAPE
    image.thumbnail((LONGEST_SIDE, image.height if is_long else LONGEST_SIDE))
    spans = list(_spans(image))
    return "\n\n".join(map(unwrap, paragraphs(lines(_top_down(spans)))))


def _flattened(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _spans(image: Image.Image) -> Iterator[Span]:
    step = LONGEST_SIDE - 2 * OVERLAP if image.height > LONGEST_SIDE else image.height
    for start in range(0, image.height, step):
        top = max(start - OVERLAP, 0)
        found = engine()(image.crop((0, top, image.width, min(start + step + OVERLAP, image.height))))
        if not getattr(found, "txts", None):
            continue
        # Corners run clockwise from the top left. Turning them back levels a page that was scanned askew or sideways.
        boxes = [[complex(x, y) for x, y in box] for box in found.boxes.tolist()]
        long_sides = [max(box[1] - box[0], box[3] - box[0], key=abs) for box in boxes]
        angle = median(math.atan2(side.imag, side.real) for side in long_sides)
        turn = complex(math.cos(angle), -math.sin(angle))
        for box, text in zip(boxes, found.txts, strict=True):
            if text.strip() and start <= top + sum(box).imag / 4 < start + step:
                corners = [corner * turn for corner in box]
                xs, ys = sorted(each.real for each in corners), sorted(each.imag + top for each in corners)
                # The detector pads its boxes, so that neighbouring lines overlap.
                padding = (ys[2] - ys[1]) / 8
                yield Span(text.strip(), xs[1] + padding, ys[1] + padding, xs[2] - padding, ys[2] - padding)


def _top_down(spans: list[Span]) -> list[Span]:
    rows: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.top):
        if rows and span.is_level_with(rows[-1][0]):
            rows[-1].append(span)
        else:
            rows.append([span])
    return [span for row in rows for span in sorted(row, key=lambda span: span.left)]
