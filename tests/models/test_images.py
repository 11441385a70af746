import io
import struct
import zlib

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import ExifTags
from PIL import Image as Pillow

from citewell.base.errors import BadRequest, TooLarge
from citewell.models.images import MAX_BYTES, OVER_BUDGET, TEXT_ONLY, UNUSABLE, RequestImages, inspect_image
from citewell.sdk import Image, Message, Model

EYES = Model("eyes", multimodal=True)


def saved(picture, format="PNG", **options):
    picture.save(data := io.BytesIO(), format, **options)
    return Image(f"image/{format.lower()}", data.getvalue())


def square(colour="red"):
    return saved(Pillow.new("RGB", (16, 16), colour))


def opened(image):
    return Pillow.open(io.BytesIO(image.data))


def claiming(width, height):
    data = square().data
    header = b"IHDR" + struct.pack(">II", width, height) + data[24:29]
    return data[:12] + header + struct.pack(">I", zlib.crc32(header)) + data[33:]


async def sent(image, model=EYES, images=None):
    (message,), left_out = await (images or RequestImages()).prepare([Message("user", images=(image,))], model, None)
    assert not left_out
    return message.images[0]


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP", "GIF", "BMP", "TIFF", "AVIF"])
async def test_each_format_is_recognised_and_sent_as_png_or_jpeg(format):
    image = saved(Pillow.new("RGB", (30, 20), "red"), format)
    assert inspect_image(image.data) == image.media_type
    variant = await sent(image)
    assert variant.media_type == inspect_image(variant.data) in ("image/png", "image/jpeg")
    assert opened(variant).size == (30, 20)


def test_a_phones_double_picture_is_a_jpeg():
    picture = Pillow.new("RGB", (8, 8))
    assert inspect_image(saved(picture, "MPO", save_all=True, append_images=[picture]).data) == "image/jpeg"


@pytest.mark.parametrize("data", [b"", b"%PDF-1.7", b"<svg xmlns='http://www.w3.org/2000/svg'/>", b"%!PS-Adobe-3.0"])
def test_what_is_no_image_is_refused(data):
    with pytest.raises(BadRequest, match="not a JPEG"):
        inspect_image(data)


@pytest.mark.parametrize("format", ["PNG", "JPEG"])
def test_half_an_image_is_refused(format):
    data = saved(Pillow.effect_noise((200, 200), 64), format).data
    with pytest.raises(BadRequest, match="damaged"):
        inspect_image(data[: len(data) // 2])


@pytest.mark.filterwarnings("ignore::PIL.Image.DecompressionBombWarning")
@pytest.mark.parametrize("side", [9_000, 12_000, 100_000])
def test_a_bomb_is_refused_by_its_header(side):
    with pytest.raises(TooLarge, match="megapixels"):
        inspect_image(claiming(side, side))


def test_a_heavy_file_is_refused():
    with pytest.raises(TooLarge, match="MiB"):
        inspect_image(square().data + bytes(MAX_BYTES))


async def test_an_image_that_fits_is_sent_as_it_is():
    assert await sent(square()) == square()


async def test_noise_is_fitted_to_both_budgets_the_same_way_each_time():
    image = saved(Pillow.merge("RGB", [Pillow.effect_noise((1500, 1000), 99) for _ in range(3)]), "BMP")
    variant = await sent(image)
    width, height = opened(variant).size
    assert len(variant.data) <= EYES.image_max_bytes and 630_000 < width * height <= EYES.image_max_pixels
    assert width / height == pytest.approx(1.5, abs=0.01) and variant == await sent(image)


@settings(derandomize=True, deadline=None, max_examples=60, database=None)
@given(
    st.tuples(st.integers(1, 400), st.integers(1, 400)) | st.sampled_from([(1, 70_000), (70_000, 2)]),
    st.sampled_from(["1", "L", "LA", "P", "RGB", "RGBA", "I;16"]),
    st.integers(1, 100_000),
    st.integers(200, 50_000),
)
async def test_any_image_fits_any_budget(size, mode, pixels, weight):
    model = Model("m", multimodal=True, image_max_pixels=pixels, image_max_bytes=weight)
    variant = await sent(saved(Pillow.effect_noise(size, 64).convert(mode)), model)
    assert len(variant.data) <= weight and opened(variant).width * opened(variant).height <= pixels


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("size", [(40, 20), (2400, 1200)])
async def test_a_photo_is_turned_upright_and_loses_its_exif(format, size):
    picture = Pillow.new("RGB", size, "white")
    picture.paste("black", (0, 0, size[0] // 2, size[1]))
    exif = Pillow.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.Artist: "private"})
    variant = await sent(saved(picture, format, exif=exif))
    upright = opened(variant).convert("L")
    assert upright.height / upright.width == pytest.approx(2, abs=0.01) and b"private" not in variant.data
    assert upright.getpixel((upright.width - 1, 0)) < 20 and upright.getpixel((0, upright.height - 1)) > 235


@pytest.mark.parametrize(
    ("image", "level"),
    [
        (saved(Pillow.new("RGBA", (4, 4), (0, 0, 0, 0))), 255),
        (saved(Pillow.new("P", (4, 4), 0), "GIF", transparency=0), 255),
        (saved(Pillow.new("I;16", (4, 4), 257 * 100)), 100),
        (saved(Pillow.new("CMYK", (4, 4), (0, 0, 0, 255)), "JPEG"), 0),
    ],
    ids=["alpha", "palette", "16 bits", "CMYK"],
)
async def test_unusual_colours_look_as_they_do_on_a_page(image, level):
    assert opened(await sent(image)).convert("L").getpixel((0, 0)) == pytest.approx(level, abs=2)


@pytest.mark.parametrize("format", ["JPEG", "PNG"])
async def test_broken_exif_does_not_cost_the_photo(format):
    image = saved(Pillow.new("RGB", (8, 4)), format, exif=b"Exif\0\0nonsense")
    assert inspect_image(image.data) == image.media_type and opened(await sent(image)).size == (8, 4)


async def test_variants_are_cached_by_budget_within_a_bound():
    red, blue = (saved(Pillow.new("RGB", (16, 16), colour), "BMP") for colour in ("red", "blue"))
    images = RequestImages(cache_bytes=len((await sent(red)).data) + 20)
    first = await sent(red, images=images)
    assert await sent(red, images=images) is first
    await sent(blue, images=images)
    assert await sent(red, images=images) is not first
    assert opened(await sent(red, Model("m", multimodal=True, image_max_pixels=16), images)).size == (4, 4)


async def test_a_text_only_model_gets_placeholders():
    messages = [Message("user", "Look", (square(),)), Message("tool", images=(square(),), tool_call_id="a")]
    assert await RequestImages().prepare(messages, Model("text"), None) == (
        [Message("user", f"Look\n{TEXT_ONLY}"), Message("tool", TEXT_ONLY, tool_call_id="a")],
        True,
    )
    assert await RequestImages().prepare([Message("user", "Hi")], Model("text"), None) == (
        [Message("user", "Hi")],
        False,
    )


async def test_past_the_requests_budget_the_oldest_go():
    old, middle, new, newest = map(square, ("red", "lime", "blue", "yellow"))
    room = sum(-(-len(image.data) // 3) * 4 for image in (new, newest))
    messages = [Message("user", "One", (old,)), Message("user", "Two", (middle, new, newest))]
    assert await RequestImages().prepare(messages, EYES, room) == (
        [Message("user", f"One\n{OVER_BUDGET}"), Message("user", f"Two\n{OVER_BUDGET}", (new, newest))],
        True,
    )


async def test_only_an_image_without_a_decoder_goes_as_stored():
    heic = Image("image/heic", b"\0\0\0\x18ftypheic")
    message = Message("tool", images=(Image("image/png", b"junk"), Image("image/png", claiming(9000, 9000)), heic))
    assert await RequestImages().prepare([message], EYES, None) == (
        [Message("tool", f"{UNUSABLE}\n{UNUSABLE}", (heic,))],
        True,
    )
