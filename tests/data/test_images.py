import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cnnstudio import InputSpec, StudioError
from cnnstudio.data import images
from cnnstudio.data.images import read_image
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sample import Sample

FORMATS = ["PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM"]


def picture(values, dtype=np.uint8):
    return Image.fromarray(np.array(values, dtype))


def encoded(image, format="PNG", **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer.getvalue()


def read(data, **options):
    return read_image(io.BytesIO(data), "digit", **options)


def turned():
    exif = Image.Exif()
    exif[0x0112] = 6
    return exif


def prepared(values, shape, kind="picture", **options):
    sample = Sample("digit", np.array(values, np.float32), kind)
    return prepare(sample, InputSpec(shape=shape, **options))


@pytest.mark.parametrize(
    ("format", "dtype"), [("PNG", "<u2"), ("TIFF", "<u2"), ("TIFF", ">u2"), ("PPM", "<u2")]
)
def test_sixteen_bit_grey_is_scaled_not_clipped(format, dtype):
    data = encoded(picture([[0, 256, 32768, 65535]], dtype), format)
    assert_allclose(read(data), [[[0, 0.0039, 0.5, 1]]], atol=1e-4)


@pytest.mark.parametrize("format", ["PNG", "TIFF", "WEBP"])
def test_exif_orientation_is_applied(format):
    data = encoded(picture([[1, 2, 3], [4, 5, 6]]), format, exif=turned(), lossless=True)
    assert_allclose(read(data)[0] * 255, [[4, 1], [5, 2], [6, 3]], atol=1e-4)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_ink_on_transparency_is_laid_on_white(mode):
    data = encoded(picture([[[0, 0, 0, 0], [0, 0, 0, 255]]]).convert(mode))
    assert_allclose(prepared(read(data), (1, 1, 2)), [[[1, 0]]], atol=1e-6)


@pytest.mark.parametrize(
    ("format", "mode"),
    [*((f, "RGB") for f in FORMATS), ("PNG", "1"), ("PNG", "P"), ("JPEG", "CMYK"), ("TIFF", "F")],
)
def test_every_format_gives_the_same_picture(format, mode):
    halves = np.kron([[0, 1]], np.ones((16, 16)))
    values = read(encoded(picture(halves * 255).convert(mode), format))
    assert_allclose(prepared(values, (1, 16, 32))[0], halves, atol=0.03)


def test_a_large_picture_is_reduced_as_it_is_read():
    assert read(encoded(Image.new("L", (400, 200))), enough=50).shape == (1, 50, 100)


def test_too_many_pixels_are_refused(monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 99)
    with pytest.raises(StudioError, match="past the limit of 99 pixels"):
        read(encoded(Image.new("L", (10, 10))))


@pytest.mark.parametrize("data", [b"", b"hello", encoded(Image.new("L", (2, 2)), "EPS")])
def test_other_files_are_refused(data):
    with pytest.raises(StudioError, match="digit is not a PNG"):
        read(data)


def test_a_float_picture_with_holes_is_refused():
    with pytest.raises(StudioError, match="not finite"):
        read(encoded(picture([[0, np.nan]], np.float32), "TIFF"))


@pytest.mark.parametrize("row", [[0, 0.25, 0.5], [-2.5, 0, 700], [0, 40, 200], [0, 3000, 9000]])
def test_a_float_picture_twice_as_bright_is_read_so(row):
    dim, bright = (
        read(encoded(picture([np.multiply(row, n)], np.float32), "TIFF")) for n in (1, 2)
    )
    assert dim.any() and np.array_equal(2 * dim, bright)


@pytest.mark.parametrize("format", FORMATS)
def test_a_damaged_picture_gives_a_message_or_brightness(format, monkeypatch):
    monkeypatch.setattr(images, "MAX_PIXELS", 100_000)
    rng, refused = np.random.default_rng(0), 0
    data = encoded(picture(rng.integers(0, 256, (6, 6, 3))), format, exif=turned())
    for _ in range(150):
        damaged = bytearray(data[: rng.choice([len(data), rng.integers(1, len(data))])])
        damaged[rng.integers(min(200, len(damaged)))] = rng.integers(256)
        try:
            values = read(damaged)
        except StudioError:
            refused += 1
        else:
            assert 0 <= values.min() <= values.max() <= 1
    assert refused


def test_real_pictures_open_and_corrupt_ones_are_named(shared):
    paths = sorted((shared / "images" / "pngsuite").glob("*.png"))
    assert paths
    for path in paths:
        try:
            values = read_image(path, path.name)
        except StudioError:
            assert path.name.startswith("x")  # the suite's mark for a corrupt file
        else:
            assert 0 <= values.min() <= values.max() <= 1


def test_fit_crop_and_stretch():
    wide = np.full((1, 4, 8), 0.25)
    wide[0, 1:3, 2:6] = 1
    assert_allclose(prepared(wide, (1, 8, 8))[0, 2:6], wide[0])
    assert_allclose(prepared(wide, (1, 8, 8))[0, [0, 1, 6, 7]], 0.25)
    assert_allclose(prepared(wide, (1, 4, 4), fit="crop"), wide[..., 2:6])
    assert_allclose(prepared(wide, (1, 8, 8), fit="stretch")[0, 3:5], wide[0, 1:3])


@pytest.mark.parametrize(("paper", "ink"), [(1, 0), (0.45, 0.1), (0, 1)])
def test_auto_invert_makes_the_ink_light(paper, ink):
    values = np.full((1, 3, 3), paper, float)
    values[0, 1, 1] = ink
    assert prepared(values, (1, 3, 3), invert="auto").argmax() == 4


def test_a_drawing_is_scaled_but_not_inverted_and_values_are_left_alone():
    options = {"invert": "yes", "black": -1, "white": 1}
    found = [
        prepared([[[0.25]]], (1, 1, 1), k, **options) for k in ("picture", "drawing", "values")
    ]
    assert [each.item() for each in found] == [0.5, -0.5, 0.25]


def test_colour_and_grey_are_converted_both_ways():
    assert prepared([[[0]], [[1]], [[0]]], (1, 1, 1)).item() == pytest.approx(0.587)
    assert prepared([[[0.5]]], (3, 1, 1)).ravel().tolist() == [0.5] * 3
