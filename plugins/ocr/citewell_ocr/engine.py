"""Runs RapidOCR, whose models come in its wheel, and puts the lines that it finds in reading order."""

import cmath
import io
import math
import os
import re
from collections.abc import Callable, Iterable, Iterator
from functools import cache
from statistics import median_low
from typing import Any

import numpy as np
from PIL import Image, ImageOps
from rapidocr import RapidOCR

from citewell.sdk.layout import SOFT_HYPHEN, Span, lines, paragraphs, unwrap

LONGEST_SIDE = 2000
# A long screenshot is read in pieces, since it would be too small to read if it were shrunk to fit.
TALLEST_SHAPE = 2.5
LINE_END_HYPHEN = re.compile(r"(?<=[a-z])-$")
VOTERS = 5
CONTRAST = 32
BLANK_KEPT = 40

Box = list[complex]
"""Four corners, clockwise from the top left."""


@cache
def engine() -> Callable[..., Any]:
    """What it returns depends on the steps that are asked for."""
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")  # Or onnxruntime, which loads below, reports to its maker.
    threads = min(max((os.cpu_count() or 1) - 1, 1), 4)
    return RapidOCR(
        params={
            "Global.log_level": "error",
            "Det.limit_side_len": 320,
            "EngineConfig.onnxruntime.intra_op_num_threads": threads,
        }
    )


def read(file: bytes) -> str:
    image = _flattened(ImageOps.exif_transpose(Image.open(io.BytesIO(file))))
    image.thumbnail((LONGEST_SIDE, image.height if image.height > image.width * TALLEST_SHAPE else LONGEST_SIDE))
    pages = (lines(_top_down(_spans(piece))) for piece in _pieces(image))
    return "\n\n".join(unwrap(paragraph) for page in pages for paragraph in paragraphs(page))


def _flattened(image: Image.Image) -> Image.Image:
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    return image.convert("RGB")


def _pieces(image: Image.Image) -> Iterator[Image.Image]:
    """Blank bands are narrowed, since the detector overlooks a few words on a page that is otherwise empty."""
    shades = np.asarray(image.convert("L"))
    paper = int(np.median(shades[::8, ::8]))
    ink = (shades < paper - CONTRAST) | (shades > paper + CONTRAST)
    reach = np.ones(2 * BLANK_KEPT + 1)
    rows, columns = (np.convolve(ink.any(axis), reach)[BLANK_KEPT:-BLANK_KEPT] > 0 for axis in (1, 0))
    pixels, ink_by_row = np.asarray(image)[rows][:, columns], ink.sum(1)[rows]
    while len(pixels):
        cut = LONGEST_SIDE
        if len(pixels) > cut:  # Between two lines, where there is least ink.
            cut -= int(ink_by_row[cut : cut * 3 // 4 : -1].argmin())
        yield Image.fromarray(pixels[:cut])
        pixels, ink_by_row = pixels[cut:], ink_by_row[cut:]


def _spans(image: Image.Image) -> Iterator[Span]:
    found = engine()(image, use_det=True, use_rec=True)
    if not getattr(found, "txts", None):
        return
    boxes = [[complex(x, y) for x, y in box] for box in found.boxes.tolist()]
    # Turning the corners back levels a page that was scanned askew, sideways or upside down.
    turn = cmath.rect(1, -_slant(image, boxes))
    for box, text in zip(boxes, found.txts, strict=True):
        corners = [corner * turn for corner in box]
        xs, ys = sorted(corner.real for corner in corners), sorted(corner.imag for corner in corners)
        # The detector pads its boxes, so that neighbouring lines overlap.
        padding = min(xs[2] - xs[1], ys[2] - ys[1]) / 8
        if text := LINE_END_HYPHEN.sub(SOFT_HYPHEN, text.strip()):
            yield Span(text, xs[1] + padding, ys[1] + padding, xs[2] - padding, ys[2] - padding)


def _slant(image: Image.Image, boxes: list[Box]) -> float:
    """The angle at which the lines run, clockwise."""
    longest = sorted(boxes, key=lambda box: abs(_long_side(box)))[-VOTERS:]
    angle = median_low(cmath.phase(_long_side(box)) for box in longest)
    upside_down = 0
    for box in longest:
        xs, ys = [corner.real for corner in box], [corner.imag for corner in box]
        line = image.crop((min(xs), min(ys), max(xs) + 1, max(ys) + 1)).rotate(math.degrees(angle), expand=True)
        height, width = sorted((abs(box[1] - box[0]), abs(box[3] - box[0])))
        width = min(width, height * 6)  # The classifier sees a few words best.
        left, top = (line.width - width) / 2, (line.height - height) / 2
        verdict = engine()(line.crop((left, top, left + width + 1, top + height + 1)), use_det=False, use_rec=False)
        upside_down += any(label == "180" and score > 0.9 for label, score in verdict.cls_res or ())
    return angle + math.pi * (upside_down > len(longest) / 2)


def _long_side(box: Box) -> complex:
    return max(box[1] - box[0], box[3] - box[0], key=abs)


def _top_down(spans: Iterable[Span]) -> list[Span]:
    rows: list[list[Span]] = []
    for span in sorted(spans, key=lambda span: span.top):
        if rows and span.is_level_with(rows[-1][0]):
            rows[-1].append(span)
        else:
            rows.append([span])
    return [span for row in rows for span in sorted(row, key=lambda span: span.left)]
