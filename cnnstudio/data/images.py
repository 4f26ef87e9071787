"""Image files as brightness from 0 to 1."""

from __future__ import annotations

import os
import struct
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_PIXELS
from cnnstudio.core.threads import in_threads
from cnnstudio.data.sample import Sample

if TYPE_CHECKING:
    from PIL import Image

IMAGE_SUFFIXES = (
    *(".png", ".jpg", ".jpeg", ".jfif", ".tif", ".tiff", ".bmp", ".webp", ".gif"),
    *(".pgm", ".ppm", ".pbm", ".pnm", ".heic", ".heif", ".avif"),
)
# Named one by one, since Pillow would hand an EPS file to Ghostscript.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM", "AVIF")
# For each EXIF orientation, the number of the `Image.Transpose` that sets it upright.
_UPRIGHT = {2: 0, 3: 3, 4: 1, 5: 5, 6: 4, 7: 6, 8: 2}
_ORIENTATION = 0x0112
_GREY_MODES = ("1", "L", "LA", "La")
_MOST_AT_ONCE = 4  # photos, each of which may take hundreds of megabytes

T = TypeVar("T")
R = TypeVar("R")


@dataclass(frozen=True, eq=False, kw_only=True)
class Picture(Sample):
    full_size: tuple[int, int]  # height and width in the file, before any reduction


def side_by_side(read: Callable[[T], R], photos: Sequence[T]) -> list[R]:
    """Large pictures take long to decode, so several are read at once."""
    # Each thread sets the process's filters and puts back what it found, which may be another's.
    with warnings.catch_warnings(action="ignore"):
        return in_threads(read, photos, min(_MOST_AT_ONCE, os.cpu_count() or 1))


def read_image(file: Path | BinaryIO, name: str, enough: int = 1024) -> Array:
    """(1 or 3, height, width)."""
    return read_picture(file, name, enough).values


def read_picture(file: Path | BinaryIO, name: str, enough: int = 1024) -> Picture:
    """Larger images are reduced, to at least `enough` pixels a side."""
    pixels, size = read_pixels(file, name, enough)
    values = np.ascontiguousarray(pixels) / np.float32(255) if pixels.dtype == np.uint8 else pixels
    return Picture(name, values, "picture", full_size=size)


def picture_of(pixels: Array, name: str, enough: int = 1024) -> Picture:
    """What `read_picture` gives for a file of these (height, width, 3) bytes."""
    from PIL import Image

    size = pixels.shape[0], pixels.shape[1]
    if (reduction := min(size) // enough) > 1:
        pixels = np.asarray(Image.fromarray(pixels).reduce(reduction))
    planes = np.ascontiguousarray(pixels.transpose(2, 0, 1))
    return Picture(name, planes / np.float32(255), "picture", full_size=size)


def read_pixels(file: Path | BinaryIO, name: str, enough: int) -> tuple[Array, tuple[int, int]]:
    """Bytes, or brightness where a byte is too coarse; and the height and width in the file."""
    with opened_upright(file, name, enough) as (image, size):
        return _brightness(image, max(1, min(image.size) // enough)), size


@contextmanager
def opened_upright(
    file: Path | BinaryIO, name: str, enough: int | None = None
) -> Iterator[tuple[Image.Image, tuple[int, int]]]:
    """The image, which may be decoded smaller if `enough` is given, and its full size."""
    from PIL import Image, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"), _opened(file) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            short, long = sorted(image.size)
            image.draft(None, (enough, enough) if enough else None)
            upright = _upright(image)
            yield upright, (long, short) if upright.height > upright.width else (short, long)
    except Image.DecompressionBombError:
        raise StudioError(f"{name} is past the limit of {MAX_PIXELS:,} pixels.") from None
    except UnidentifiedImageError:
        raise StudioError(
            f"{name} is not a PNG, JPEG, TIFF, HEIC, AVIF, BMP, WebP, GIF or PGM image."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError, RuntimeError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise StudioError(f"{name} is damaged: {error}.") from None


def _opened(file: Path | BinaryIO) -> Image.Image:
    from PIL import Image, UnidentifiedImageError

    with suppress(UnidentifiedImageError):
        return Image.open(file, formats=_FORMATS)
    from pillow_heif import register_heif_opener  # slow to load, and seldom needed

    register_heif_opener()
    return Image.open(file, formats=["HEIF"])


def _upright(image: Image.Image) -> Image.Image:
    """`ImageOps.exif_transpose` also writes the tags anew, and fails on any odd one."""
    from PIL import Image

    image.load()  # which turns a TIFF, and takes its tag away
    try:
        turn = _UPRIGHT.get(image.getexif().get(_ORIENTATION, 1))
    except (TypeError, ValueError, SyntaxError, struct.error):  # the pixels are whole all the same
        turn = None
    return image if turn is None else image.transpose(Image.Transpose(turn))


def _brightness(image: Image.Image, reduction: int) -> Array:
    from PIL import Image

    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion to 8 bits clips these instead of scaling them.
        values = np.array(image.convert("F").reduce(reduction))[None]
        is_counted = values.max() > 1 and (values == np.abs(np.rint(values))).all()
        white = 65535 if image.mode != "F" else 255 if is_counted else 1
        values[values == image.info.get("transparency", np.nan)] = white
        if not np.isfinite(values).all():
            raise ValueError("some of its pixels are not finite (NaN or infinity)")
        # Not stretched to its own range, or a picture twice as bright would be the same input.
        return np.asarray(values / np.float32(white))
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    if image.has_transparency_data:
        rgba = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(rgba, mask=rgba)
    if image.mode != mode:  # or `convert` would copy every pixel
        image = image.convert(mode)
    pixels = np.asarray(image.reduce(reduction) if reduction > 1 else image)
    return np.atleast_3d(pixels).transpose(2, 0, 1)
