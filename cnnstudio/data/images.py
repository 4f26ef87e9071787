"""Image files as brightness from 0 to 1."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_PIXELS
from cnnstudio.data.sample import Sample

if TYPE_CHECKING:
    from PIL import Image

# Named one by one, since Pillow would hand an EPS file to Ghostscript.
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF", "PPM")
_GREY_MODES = ("1", "L", "LA", "La")


@dataclass(frozen=True, eq=False, kw_only=True)
class Picture(Sample):
    full_size: tuple[int, int]  # height and width in the file, before any reduction


def read_image(file: Path | BinaryIO, name: str, enough: int = 1024) -> Array:
    """(1 or 3, height, width)."""
    return read_picture(file, name, enough).values


def read_picture(file: Path | BinaryIO, name: str, enough: int = 1024) -> Picture:
    """Larger images are reduced, to at least `enough` pixels a side."""
    pixels, size = read_pixels(file, name, enough)
    values = pixels / np.float32(255) if pixels.dtype == np.uint8 else pixels
    return Picture(name, values, "picture", full_size=size)


def read_pixels(file: Path | BinaryIO, name: str, enough: int) -> tuple[Array, tuple[int, int]]:
    """Bytes, or brightness where a byte is too coarse; and the height and width in the file."""
    from PIL import Image, ImageOps, UnidentifiedImageError

    try:
        with warnings.catch_warnings(action="ignore"), Image.open(file, formats=_FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise Image.DecompressionBombError
            short, long = sorted(image.size)
            image.draft(None, (enough, enough))
            ImageOps.exif_transpose(image, in_place=True)
            values = _brightness(image, max(1, min(image.size) // enough))
            return values, (long, short) if image.height > image.width else (short, long)
    except Image.DecompressionBombError:
        raise StudioError(f"{name} is past the limit of {MAX_PIXELS:,} pixels.") from None
    except UnidentifiedImageError:
        raise StudioError(
            f"{name} is not a PNG, JPEG, TIFF, BMP, WebP, GIF or PGM image."
        ) from None
    except (OSError, ValueError, SyntaxError, EOFError) as error:
        if isinstance(error, OSError) and error.errno:
            raise
        raise StudioError(f"{name} is damaged: {error}.") from None


def _brightness(image: Image.Image, reduction: int) -> Array:
    from PIL import Image

    if image.mode.startswith(("I", "F")):
        # Pillow's own conversion to 8 bits clips these instead of scaling them.
        values = np.array(image.convert("F").reduce(reduction))[None]
        white = 1 if image.mode == "F" else 65535
        values[values == image.info.get("transparency", np.nan)] = white
        if not np.isfinite(values).all():
            raise ValueError("some of its pixels are not finite (NaN or infinity)")
        black = min(0, values.min())
        return np.asarray((values - black) / np.float32(max(white, values.max()) - black))
    mode = "L" if image.mode in _GREY_MODES else "RGB"
    if image.has_transparency_data:
        rgba = image if image.mode == "RGBA" else image.convert("RGBA")
        image = Image.new("RGB", image.size, "white")
        image.paste(rgba, mask=rgba)
    if image.mode != mode:  # or `convert` would copy every pixel
        image = image.convert(mode)
    pixels = np.asarray(image.reduce(reduction) if reduction > 1 else image)
    return np.atleast_3d(pixels).transpose(2, 0, 1)


def resized(picture: Array, height: int, width: int) -> Array:
    if picture.shape[1:] == (height, width):
        return picture
    from PIL import Image

    planes = (Image.fromarray(np.ascontiguousarray(plane, np.float32)) for plane in picture)
    return np.stack(
        [np.asarray(p.resize((width, height), Image.Resampling.BILINEAR)) for p in planes]
    )


def rescaled(plane: Array, scale: float) -> Array:
    height, width = (max(1, round(n * scale)) for n in plane.shape)
    return np.asarray(resized(plane[None], height, width)[0])


def background(picture: Array) -> Array:
    """Each channel's usual value along the edges."""
    edges = (picture[:, 0], picture[:, -1], picture[:, :, 0], picture[:, :, -1])
    return np.asarray(np.median(np.concatenate(edges, 1), 1))
