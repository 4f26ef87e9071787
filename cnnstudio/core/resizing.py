"""Pictures at another size, and what lies round their edges."""

import numpy as np

from cnnstudio.core.arrays import Array


def resized(picture: Array, height: int, width: int, is_mask: bool = False) -> Array:
    """A mask takes the nearest cell, since a blend of two classes would be a third."""
    if picture.shape[1:] == (height, width):
        return picture
    from PIL import Image

    planes = (Image.fromarray(np.ascontiguousarray(plane, np.float32)) for plane in picture)
    method = Image.Resampling.NEAREST if is_mask else Image.Resampling.BILINEAR
    return np.stack([np.asarray(p.resize((width, height), method)) for p in planes])


def rescaled(plane: Array, scale: float) -> Array:
    height, width = (max(1, round(n * scale)) for n in plane.shape)
    return np.asarray(resized(plane[None], height, width)[0])


def background(pictures: Array) -> Array:
    """Each plane's usual value along its edges. The last two axes are the height and the width."""
    edges = (pictures[..., 0, :], pictures[..., -1, :], pictures[..., 0], pictures[..., -1])
    return np.asarray(np.median(np.concatenate(edges, -1), -1))
