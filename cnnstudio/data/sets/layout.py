"""What an array of samples holds: images or signals, and with which axis as the channels."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_SAMPLES
from cnnstudio.core.network import Network
from cnnstudio.data.arrays import check_finite
from cnnstudio.data.columns import as_pixels
from cnnstudio.data.ink import is_in_place
from cnnstudio.data.sets.dataset import DataSet, laid_out
from cnnstudio.data.sets.labels import Labels, labels_of, number_in

_SMALLEST_SIDE = 8
_WELL_KNOWN_IMAGES = ((1, 28, 28), (3, 32, 32))


def dataset_of(x: ArrayLike, y: ArrayLike, name: str = "data") -> DataSet:
    """Samples along the first axis of `x`, with their labels or the numbers to predict in `y`."""
    try:
        samples, given = np.asarray(x), np.asarray(y)
    except ValueError:
        raise StudioError(f"The samples or the labels of {name} differ in size.") from None
    if samples.dtype.kind not in "fiub" or not 2 <= samples.ndim <= 4 or not samples.size:
        raise StudioError(
            f"{name} must hold signals or images of real numbers, one after another, but holds "
            f"{shape_text(samples.shape) or 1} {samples.dtype.name} value(s)."
        )
    check_count(len(samples), name)
    if given.shape[:1] != samples.shape[:1]:
        count = len(np.atleast_1d(given))
        raise StudioError(f"{name} has {len(samples):,} samples, but {count:,} labels.")
    check_finite(samples, name)
    if given.dtype == object:  # as a column of words comes from pandas
        given = given.astype(str)
    return array_set(samples, labels_of(given, name), name)


def check_count(count: int, name: str) -> None:
    if count > MAX_SAMPLES:
        raise StudioError(f"{name} is past the limit of {MAX_SAMPLES:,} samples.")


def array_set(stored: Array, labels: Labels, name: str) -> DataSet:
    stored = stored.astype(np.float32) if stored.itemsize > 4 else stored
    shape = _natural_shape(stored)
    return _in_shape(DataSet(name, stored, *labels, shape), stored, shape)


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


def with_kind(data: DataSet) -> DataSet:
    """Pictures that are mostly laid out like MNIST's all count as drawings, which are not moved."""
    if data.kind != "picture" or data.shape[0] != 1 or not isinstance(data.values, np.ndarray):
        return data
    in_place = np.mean([is_in_place(sample.values[0]) for sample in data.some()])
    return replace(data, kind="drawing") if in_place > 0.7 else data


def shaped_for(network: Network, data: DataSet) -> DataSet:
    """The set as this network reads it, where the file leaves that open.

    Rows may be images or several channels, channels may come last, and whole numbers are targets
    for a network with one output. Named features and channels are taken in the network's order.
    """
    shape, numbers = network.input.shape, [number_in(name) for name in data.classes]
    is_one_number = network.output_shape == (1,) and network.task.link != "softmax"
    if is_one_number and len(numbers) > 2 and None not in numbers:
        data = replace(data, labels=np.array(numbers, np.float32)[data.labels], classes=())
    wanted = network.input.channel_names
    if data.stored is not None and len(shape) == 1 and wanted and {*wanted} <= {*data.columns}:
        stored = data.stored[:, [data.columns.index(name) for name in wanted]]
        return _in_shape(replace(data, columns=wanted), stored, shape)
    if wanted and data.channels:
        data = _with_channels(data, wanted)
    if data.stored is None or data.shape == shape:
        return data
    own = data.stored.shape[1:]
    is_flat = 1 in (len(own), len(shape)) and math.prod(own) == math.prod(shape)
    if is_flat or own in (shape, (*shape[1:], shape[0])) or (1, *own) == shape:
        return _in_shape(data, data.stored, shape)
    return data


def _with_channels(data: DataSet, wanted: tuple[str, ...]) -> DataSet:
    places = {name.casefold(): i for i, name in enumerate(data.channels)}
    order = [places.get(name.casefold(), -1) for name in wanted]
    if -1 in order or order == list(range(len(data.channels))):
        return data
    held = data.values
    values: Array | list[Array | Path]
    values = (
        held[:, order] if isinstance(held, np.ndarray) else [np.asarray(v)[order] for v in held]
    )
    return replace(data, values=values, channels=wanted, shape=(len(order), *data.shape[1:]))


def _in_shape(data: DataSet, stored: Array, shape: Shape) -> DataSet:
    if len(shape) == 3 and stored.ndim == 2:
        stored = as_pixels(stored)
    is_picture = len(shape) == 3 and stored.dtype == np.uint8
    data = replace(data, values=laid_out(stored, shape), shape=shape, stored=stored)
    return with_kind(replace(data, kind="picture" if is_picture else "values"))


def _natural_shape(stored: Array) -> Shape:
    own = stored.shape[1:]
    if len(own) == 1:
        return _image_in_rows(stored) or (1, *own)
    is_like_a_picture = max(own) <= (4 if stored.dtype == np.uint8 else 1) * min(own)
    if len(own) == 2 and min(own) >= _SMALLEST_SIDE and is_like_a_picture:
        return (1, *own)
    return (own[-1], *own[:-1]) if own[-1] < own[0] and own[-1] <= own[-2] else own


def _image_in_rows(rows: Array) -> Shape | None:
    """Rows of a square's length are images if each value is like the one a side further on."""
    some = rows[:: max(1, len(rows) // 200)].astype(np.float32)
    for channels in (1, 3):
        side = math.isqrt(rows.shape[1] // channels)
        shape = (channels, side, side)
        if side < _SMALLEST_SIDE or math.prod(shape) != rows.shape[1]:
            continue
        is_bytes = as_pixels(some).dtype == np.uint8
        if is_bytes and shape in _WELL_KNOWN_IMAGES:
            return shape
        below, across = (np.abs(some[:, n:] - some[:, :-n]).mean() for n in (side, side // 2))
        # A wave whose period is the side would pass too, but it does not keep to pixels' range.
        if below < 0.8 * across and (is_bytes or (some.min() == 0 and some.max() <= 1)):
            return shape
    return None
