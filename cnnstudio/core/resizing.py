"""Pictures at another size, and what lies round their edges."""

import math

import numpy as np

from cnnstudio.core.arrays import Array

_LONGEST = 8  # times what is kept of it


def resized(picture: Array, height: int, width: int, is_mask: bool = False) -> Array:
    """A mask takes the nearest cell, since a blend of two classes would be a third."""
    if picture.shape[1:] == (height, width):
        return picture
    from PIL import Image

    planes = (Image.fromarray(np.ascontiguousarray(plane, np.float32)) for plane in picture)
    method = Image.Resampling.NEAREST if is_mask else Image.Resampling.BILINEAR
    return np.stack([np.asarray(p.resize((width, height), method)) for p in planes])


def middle_of(
    picture: Array, height: int, width: int, share: float, method: str, as_bytes: bool
) -> Array:
    """Resized so that this share of it fills the size, then cropped, as torchvision does it.

    A network trained on photos saw them resized `as_bytes`, which clips bicubic's overshoot.
    """
    from PIL import Image

    tall, wide = int(height / share), int(width / share)
    # A long strip loses its ends first, or resizing it would take too much memory.
    _, rows, columns = picture.shape
    top = max(0, rows - _LONGEST * math.ceil(columns * tall / wide)) // 2
    left = max(0, columns - _LONGEST * math.ceil(rows * wide / tall)) // 2
    picture = picture[:, top : rows - top, left : columns - left]
    _, rows, columns = picture.shape
    tall, wide = max(tall, wide * rows // columns), max(wide, tall * columns // rows)
    planes = map(Image.fromarray, map(_bytes, picture) if as_bytes else picture.astype("f4", "C"))
    how = Image.Resampling[method.upper()]
    whole = np.stack([np.asarray(plane.resize((wide, tall), how)) for plane in planes])
    top, left = round((tall - height) / 2), round((wide - width) / 2)
    middle = whole[:, top : top + height, left : left + width]
    return middle / np.float32(255) if as_bytes else middle


def _bytes(plane: Array) -> Array:
    """In place, since a new array of a photo's size takes longer to get than to fill."""
    levels = plane * np.float32(255)
    levels += np.float32(0.5)
    return np.asarray(levels.clip(0, 255, out=levels).astype(np.uint8, "C"))


def rescaled(plane: Array, scale: float) -> Array:
    height, width = (max(1, round(n * scale)) for n in plane.shape)
    return np.asarray(resized(plane[None], height, width)[0])


def background(pictures: Array) -> Array:
    """Each plane's usual value along its edges. The last two axes are the height and the width."""
    edges = (pictures[..., 0, :], pictures[..., -1, :], pictures[..., 0], pictures[..., -1])
    return median(np.concatenate(edges, -1))


def median(values: Array) -> Array:
    """Along the last axis. For short rows, sorting is several times quicker than `np.median`."""
    ordered, count = np.sort(values), values.shape[-1]
    return np.asarray(ordered[..., (count - 1) // 2 : count // 2 + 1].mean(-1))
