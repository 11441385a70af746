"""Images on their way to a model: checked when they arrive, then turned upright and fitted to its budgets."""

import asyncio
import hashlib
import io
import math
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import TYPE_CHECKING

from cachetools import LRUCache
from msgspec.structs import replace

from citewell.base.errors import BadRequest, TooLarge
from citewell.sdk import Image, Message, Model

if TYPE_CHECKING:
    from PIL.Image import Image as Picture

MAX_BYTES = 32 * 2**20
MAX_PIXELS = 65_000_000
MAX_SIDE = 65_500
"""The longest that a JPEG can hold."""
CACHE_BYTES = 32 * 2**20
FORMATS = ("JPEG", "PNG", "WEBP", "GIF", "BMP", "TIFF", "AVIF")
HARMLESS_INFO = {"dpi", "gamma", "srgb", "jfif", "jfif_version", "jfif_unit", "jfif_density"}
UNDECODED = ("image/heic", "image/heif")
"""A tool may return these. There is no decoder for them here, but the model's server may have one."""

TEXT_ONLY = "[An image was left out: this model takes only text.]"
OVER_BUDGET = "[An image was left out to keep the request small.]"
UNUSABLE = "[An image was left out: it could not be read.]"

# A decoded image takes up to 260 MB, so only two exist at a time.
_decoders = ThreadPoolExecutor(2, "images")


def inspect_image(data: bytes) -> str:
    """The media type of a whole, readable image. It decodes the image, so call it on a thread."""
    with _open(data) as picture:
        _decoders.submit(_decode, picture, (1, 1)).result()
        # Phones write JPEGs that hold a second picture, which Pillow calls MPO.
        return f"image/{picture.format}".lower().replace("mpo", "jpeg")


class RequestImages:
    def __init__(self, cache_bytes: int = CACHE_BYTES) -> None:
        self._variants: LRUCache[tuple[bytes, int, int], Image] = LRUCache(cache_bytes, lambda image: len(image.data))

    async def prepare(
        self, messages: Sequence[Message], model: Model, max_request_bytes: int | None
    ) -> tuple[list[Message], bool]:
        """The messages as the model can take them, and whether some image became a placeholder."""
        prepared, left_out = list(messages), False
        room = math.inf if max_request_bytes is None else max_request_bytes
        # Newest first: it is the oldest that go when the room runs out.
        for at, message in reversed(list(enumerate(messages))):
            kept: list[Image] = []
            notes: list[str] = []
            for image in reversed(message.images):
                if not model.multimodal:
                    notes.append(TEXT_ONLY)
                elif room <= 0:
                    notes.append(OVER_BUDGET)
                elif (variant := await self._variant(image, model)) is None:
                    notes.append(UNUSABLE)
                elif (room := room - 4 * math.ceil(len(variant.data) / 3)) < 0:
                    notes.append(OVER_BUDGET)
                else:
                    kept.append(variant)
            if message.images:
                text = "\n".join(filter(None, (message.text, *reversed(notes))))
                prepared[at] = replace(message, text=text, images=tuple(reversed(kept)))
                left_out |= bool(notes)
        return prepared, left_out

    async def _variant(self, image: Image, model: Model) -> Image | None:
        budgets = model.image_max_pixels, model.image_max_bytes
        key = ((await asyncio.to_thread(hashlib.sha256, image.data)).digest(), *budgets)
        if key in self._variants:
            return self._variants[key]
        try:
            variant = await asyncio.get_running_loop().run_in_executor(_decoders, _project, image.data, *budgets)
        except (BadRequest, TooLarge):
            return image if image.media_type in UNDECODED and len(image.data) <= model.image_max_bytes else None
        if len(variant.data) <= self._variants.maxsize:
            self._variants[key] = variant
        return variant


def _open(data: bytes) -> "Picture":
    """Reads no more than the header."""
    from PIL import Image as Pillow

    too_large = TooLarge(f"The image has more than {MAX_PIXELS // 10**6} megapixels. Scale it down and try again.")
    if len(data) > MAX_BYTES:
        raise TooLarge(f"The image is larger than {MAX_BYTES // 2**20} MiB")
    try:
        picture = Pillow.open(io.BytesIO(data), formats=FORMATS)
    except (Pillow.DecompressionBombError, Pillow.DecompressionBombWarning):
        raise too_large from None
    except Exception:
        raise BadRequest("The file is not a JPEG, PNG, WebP, GIF, BMP, TIFF or AVIF image") from None
    if picture.width * picture.height > MAX_PIXELS:
        raise too_large
    return picture


def _decode(picture: "Picture", at_least: tuple[int, int]) -> None:
    try:
        picture.draft(None, at_least)
        picture.load()
    except Exception:  # Pillow's decoders raise nearly any type.
        raise BadRequest("The image is damaged or incomplete") from None


def _project(data: bytes, max_pixels: int, max_bytes: int) -> Image:
    """Always a JPEG or a PNG, which every server reads, and without the EXIF data that says where it was taken."""
    from PIL import ImageOps
    from PIL.Image import Resampling

    with _open(data) as picture:
        source, size = picture.format, _within(picture.size, max_pixels)
        fits = size == picture.size and len(data) <= max_bytes
        _decode(picture, size)
        plain = picture.mode in ("RGB", "L") and picture.info.keys() <= HARMLESS_INFO
        if fits and plain and source in ("JPEG", "PNG"):
            return Image(f"image/{source.lower()}", data)
        with suppress(Exception):  # Broken EXIF data does not make a photo unreadable.
            ImageOps.exif_transpose(picture, in_place=True)
        opaque = _opaque(picture)
        # PNG keeps the small print of a screenshot sharp.
        encodings = [*([("PNG", 0)] if source in ("PNG", "GIF", "BMP") else []), ("JPEG", 88), ("JPEG", 65)]
        while max_pixels:
            scaled = opaque.resize(_within(opaque.size, max_pixels), Resampling.BICUBIC, reducing_gap=2)
            scaled.info = {}
            for name, quality in encodings:
                scaled.save(encoded := io.BytesIO(), name, quality=quality, compress_level=2)
                if encoded.tell() <= max_bytes:
                    return Image(f"image/{name.lower()}", encoded.getvalue())
            max_pixels = scaled.width * scaled.height // 2
    raise TooLarge(f"No image fits in {max_bytes} bytes")


def _within(size: tuple[int, int], max_pixels: int) -> tuple[int, int]:
    scale = min(1, math.sqrt(max_pixels / math.prod(size)), min(MAX_SIDE, max_pixels) / max(size))
    return max(1, int(size[0] * scale)), max(1, int(size[1] * scale))


def _opaque(picture: "Picture") -> "Picture":
    """Eight bits a channel, on white: a server that drops the alpha would show black text on black."""
    from PIL import Image as Pillow

    if picture.mode.startswith("I"):
        return picture.convert("I").point(lambda level: level / 257).convert("L")
    if picture.has_transparency_data:
        layer = picture if picture.mode == "RGBA" else picture.convert("RGBA")
        sheet = Pillow.new("RGB", picture.size, "white")
        sheet.paste(layer, mask=layer)
        return sheet
    return picture if picture.mode in ("RGB", "L") else picture.convert("RGB")
