"""What an array of samples holds: images or signals, with the channels where, and how bright."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import Axes
from cnnstudio.core.layouts import fits, is_open, laid_out, measured_axes
from cnnstudio.data.arrays import SMALLEST_PICTURE, are_whole_bytes, asked_axes, is_bright
from cnnstudio.data.reading import Question, Reading
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.labels import Labels
from cnnstudio.data.sets.source import Hints, Proposal
from cnnstudio.data.sets.stores import Store, in_shape, spread

SHAPE_OPTIONS = ("shape", "axes", "white")

_WELL_KNOWN_IMAGES = ((1, 28, 28), (3, 32, 32), (1, 48, 48))


def propose_shape(
    proposal: Proposal, stored: Store, hints: Hints, name: str, is_typed: bool
) -> None:
    """`is_typed` says that the file gave the number type, where a table has only digits."""
    given, own, some = proposal.reading, stored.shape[1:], spread(stored)
    if given.shape:
        _check_given(given.shape, own, name)
    usual = (shape for shape in (hints.shape, hints.usual.shape) if shape and can_be(own, shape))
    shape = given.shape or next(usual, None) or _natural_shape(some)
    proposal.settle(shape=shape, axes=given.axes or _axes(some, shape, hints, name))
    if len(shape) == 3:
        proposal.settle(white=_white(some, shape, is_typed) if given.white is None else given.white)
    elif given.white:
        raise StudioError(f"The samples of {name} are no pictures, so they have no white.")


def can_be(own: Shape, shape: Shape) -> bool:
    """Whether what is stored as `own` may be meant as `shape`."""
    return fits(own, shape) or (1 in (len(own), len(shape)) and math.prod(own) == math.prod(shape))


def array_set(stored: Store, labels: Labels, name: str, reading: Reading) -> DataSet:
    if isinstance(stored, np.ndarray) and stored.itemsize > 4:
        stored = stored.astype(np.float32)
    shape, axes = reading.shape or stored.shape[1:], reading.axes or "first"
    values = in_shape(stored, shape, axes)
    return DataSet(name, values, *labels, shape, reading.white or 0, stored=stored, axes=axes)


def reshaped(data: DataSet, shape: Shape, usual: Axes | None) -> DataSet:
    """The same stored samples, read in another shape."""
    assert data.stored is not None
    some = spread(data.stored)
    axes = _axes(
        some, shape, Hints(Reading(axes=data.given.axes or usual or data.reading.axes)), data.name
    )
    axes = "first" if isinstance(axes, Question) or axes is None else axes
    is_typed = data.reading.header is None
    white = _white(some, shape, is_typed) if data.given.white is None else data.given.white
    white *= len(shape) == 3
    return replace(
        data, values=in_shape(data.stored, shape, axes), shape=shape, axes=axes, white=white
    )


def signal_set(signals: Sequence[Array], labels: Labels, name: str) -> DataSet:
    """Of (channels, length) arrays, whose lengths may differ."""
    lengths = [signal.shape[1] for signal in signals]
    shape = (len(signals[0]), usual_length(lengths))
    if len(set(lengths)) == 1:
        return DataSet(name, np.stack(signals), *labels, shape)
    return DataSet(name, list(signals), *labels, shape, notes=unequal(lengths))


def usual_length(lengths: Sequence[int]) -> int:
    """The longest, unless a few are far longer than the rest."""
    most = int(np.percentile(lengths, 95, method="lower"))
    return max(length for length in lengths if length <= 1.5 * most)


def unequal(lengths: Sequence[int]) -> list[str]:
    low, high = min(lengths), max(lengths)
    return [f"The lengths run from {low:,} to {high:,}."] if low < high else []


def commonest(shapes: Sequence[Shape]) -> Shape:
    return Counter(shapes).most_common(1)[0][0]


def _check_given(shape: Shape, own: Shape, name: str) -> None:
    if len(shape) > 3 or math.prod(shape) != math.prod(own):
        raise StudioError(
            f"A sample of {name} has {math.prod(own):,} values, which are not {shape_text(shape)}."
        )
    if len(shape) == 3 and shape[2] in (1, 3) and shape[0] > 4 and shape[0] == shape[1]:
        raise StudioError(
            f"Write the shape with its channels first, as {shape_text((shape[2], *shape[:2]))}. "
            "Where they come last in the file, set axes to last."
        )


def _axes(some: Array, shape: Shape, hints: Hints, name: str) -> Axes | Question | None:
    """None where there is nothing to choose."""
    own = some.shape[1:]
    if len(shape) == 1 or shape[0] == 1:
        return None
    if not is_open(own, shape):
        return "first" if own == shape else "last"
    if found := hints.usual.axes or measured_axes(some, shape):
        return found
    is_picture = len(shape) == 3 and min(shape[1:]) >= SMALLEST_PICTURE and are_whole_bytes(some)
    return asked_axes(name) if is_picture or (len(shape) == 3 and shape != hints.shape) else "first"


def _white(some: Array, shape: Shape, is_typed: bool) -> float:
    low, high = float(some.min()), float(some.max())
    if some.dtype == np.uint8 and is_typed:
        return 255
    if low < 0 or high > 65535:
        return 0
    if high <= 1:
        return 1
    if high > 255:
        return 65535 * (not (some % 1).any())
    return 255 * is_bright(high, shape)


def _natural_shape(some: Array) -> Shape:
    own = some.shape[1:]
    if len(own) == 1:
        return _image_in_rows(some.astype(np.float32)) or (1, *own)
    is_like_a_picture = max(own) <= (
        4 if some.dtype == np.uint8 or are_whole_bytes(some) else 1
    ) * min(own)
    if len(own) == 2 and min(own) >= SMALLEST_PICTURE and is_like_a_picture:
        return (1, *own)
    return (own[-1], *own[:-1]) if own[-1] < own[0] and own[-1] <= own[-2] else own


def _image_in_rows(rows: Array) -> Shape | None:
    """Rows of a square's length are images if each value is like the one a side further on."""
    is_bytes = are_whole_bytes(rows)
    # A wave whose period is the side would pass too, but it does not keep to pixels' range.
    if not (is_bytes or (rows.min() == 0 and rows.max() <= 1)):
        return None
    for channels in (1, 3):
        side = math.isqrt(rows.shape[1] // channels)
        shape = (channels, side, side)
        if side < SMALLEST_PICTURE or math.prod(shape) != rows.shape[1]:
            continue
        if is_bytes and shape in _WELL_KNOWN_IMAGES:
            return shape
        flat = laid_out(rows, shape, measured_axes(rows, shape) or "first").reshape(rows.shape)
        below, across = (np.abs(flat[:, n:] - flat[:, :-n]).mean() for n in (side, side // 2))
        if below < 0.8 * across:
            return shape
    return None
