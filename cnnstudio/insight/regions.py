"""Sets of a block's cells, kept small: each part is some channels at some places."""

import operator

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError

# Pairs of masks, neither empty. A vector's features are its channels, and its place is 0D.
Region = list[tuple[Array, Array]]


def checked_cell(shape: Shape, cell: Shape) -> Shape:
    cell = tuple(map(operator.index, cell))
    if len(cell) != len(shape) or not all(0 <= i < n for i, n in zip(cell, shape, strict=True)):
        raise StudioError(f"There is no cell {cell} in a block of {shape_text(shape)}.")
    return cell


def single(shape: Shape, cell: Shape) -> Region:
    channels, places = np.zeros(shape[0], bool), np.zeros(shape[1:], bool)
    channels[cell[0]] = places[cell[1:]] = True
    return [(channels, places)]


def whole(shape: Shape) -> Region:
    return [(np.ones(shape[0], bool), np.ones(shape[1:], bool))]


def region_of(mask: Array) -> Region:
    used = np.asarray(mask.reshape(len(mask), -1).any(1))
    if not used.any():
        return []
    first = np.asarray(mask[used.argmax()])
    if (mask[used] == first).all():
        return [(used, first)]
    return merged([(np.arange(len(mask)) == c, mask[c]) for c in np.flatnonzero(used)])


def mask_of(region: Region, shape: Shape) -> Array:
    """Read-only, and a view that takes no memory where all channels are alike."""
    if not region:
        return np.broadcast_to(False, shape)
    if len(region) == 1 and region[0][0].all():
        return np.broadcast_to(region[0][1], shape)
    mask = np.zeros(shape, bool)
    for channels, places in region:
        mask[channels] |= places
    mask.flags.writeable = False
    return mask


def merged(region: Region) -> Region:
    """The same cells in fewer parts, so that skip arcs do not double them at every block."""
    if len(region) < 2:
        return region
    region = _joined(_joined(region))
    for wide, covered in region:
        if wide.all():
            return [(c, places) for c, places in region if c is wide or (places > covered).any()]
    return region


def _joined(pairs: Region) -> Region:
    """Pairs with the same first mask made one, and each pair turned round."""
    found: dict[bytes, tuple[Array, Array]] = {}
    for same, other in pairs:
        key = same.tobytes()
        found[key] = (np.asarray(found[key][0] | other) if key in found else other, same)
    return list(found.values())
