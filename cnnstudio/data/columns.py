"""Which of a table's columns a network gets, and as what."""

import math
import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.arrays import batch_samples
from cnnstudio.data.sample import Sample
from cnnstudio.data.signals import channels_of
from cnnstudio.data.table import Table, is_number, is_text
from cnnstudio.data.time_columns import is_time_or_index, rate_of

LABEL_HEADINGS = ("label", "class", "target", "category")
_MOST_LISTED = 12


@dataclass(frozen=True)
class ColumnChoice:
    names: tuple[str, ...]
    chosen: tuple[str, ...]


class ChooseColumns(StudioError):
    """A table has more columns than the network can take."""


def choice_for(table: Table, spec: InputSpec) -> ColumnChoice:
    """Where the user has to choose, the first columns are proposed."""
    columns, names = _data_columns(table, spec), table.names
    if _layout(table, columns, spec) is None:
        size = math.prod(spec.shape)
        columns = columns[-size:] if len(columns) == size + 1 else columns[: channels_of(spec)]
    return ColumnChoice(names, tuple(names[c] for c in columns))


def table_samples(table: Table, spec: InputSpec, chosen: Sequence[str] | None) -> list[Sample]:
    columns = _data_columns(table, spec) if chosen is None else find_columns(table, chosen)
    layout = _layout(table, columns, spec)
    if layout is None:
        raise _misfit(table, columns, spec)
    values = table.numbers(columns)
    if layout == "samples":
        values = as_pixels(values) if len(spec.shape) == 3 else values
        return batch_samples(values.reshape(-1, *spec.shape), table.name)
    signal = sealed(values if layout == "channels in rows" else values.T)
    if len(spec.shape) == 1:
        signal = signal[0]
    if layout == "channels in rows":
        return [Sample(table.name, signal)]
    names = table.names
    rates = (rate_of(table, c) for c in range(len(names)) if c not in columns)
    rate = next(filter(None, rates), None)
    channel_names = tuple(names[c] for c in columns)
    return [Sample(table.name, signal, rate=rate, channel_names=channel_names)]


def _layout(table: Table, columns: list[int], spec: InputSpec) -> str | None:
    count, rows, channels = len(columns), len(table.rows), channels_of(spec)
    if len(spec.shape) == 3:
        fits = count == math.prod(spec.shape) or (1, rows, count) == spec.shape
        return "samples" if fits else None
    if count == math.prod(spec.shape) and (len(spec.shape) == 1 or count != channels):
        return "samples"
    if count == channels:
        return "channels in columns"
    return "channels in rows" if rows == channels < count and not table.header else None


def _data_columns(table: Table, spec: InputSpec) -> list[int]:
    """Without times, indices, labels and columns of text."""
    headings = [heading.casefold() for heading in table.header]
    wanted = [name.casefold() for name in spec.channel_names]
    if wanted and all(headings.count(name) == 1 for name in wanted):
        return [headings.index(name) for name in wanted]
    columns = [c for c in range(len(table.probe[0])) if _holds_data(table, c)]
    fits = _layout(table, columns, spec) is not None
    if len(columns) < 2 or (fits and not headings):
        return columns
    rest = [c for c in columns if not is_time_or_index(table, c)]
    if headings:
        rest = [c for c in rest if headings[c] not in LABEL_HEADINGS]
    if len(rest) == math.prod(spec.shape) + 1 and len(table.probe) > 1:
        # Beside measurements, whole numbers at one end alone are labels.
        ends = [all(_is_whole(cells[c]) for cells in table.probe) for c in (rest[0], rest[-1])]
        if ends[0] != ends[1] and len(rest) > _MOST_LISTED:
            return rest[1:] if ends[0] else rest[:-1]
    return rest or columns


def _holds_data(table: Table, column: int) -> bool:
    cells = [row[column] for row in table.probe]
    if any(map(is_number, cells)):
        return True
    if not any(cells):
        has_left = any(any(row[:column]) for row in table.probe)
        return bool(table.header[column]) if table.header else has_left
    # In a lone row, nothing shows that a word is not a mistyped number.
    return not any(map(is_text, cells)) or (len(cells) == 1 and not table.header)


def _is_whole(cell: str) -> bool:
    try:
        return float(cell.replace(",", ".")).is_integer()
    except ValueError:
        return False


def find_columns(table: Table, chosen: Sequence[str]) -> list[int]:
    """By name, by number from 1, or by a range of numbers such as 2-151."""
    names, columns = table.names, []
    places = {name.casefold(): c for c, name in enumerate(names)}
    places |= {name: c for c, name in enumerate(names)}
    for text in map(str.strip, chosen):
        span = re.fullmatch(r"(\d{1,9})(?:-(\d{1,9}))?", text)
        if (place := places.get(text, places.get(text.casefold()))) is not None:
            columns.append(place)
        elif span and 1 <= int(span[1]) <= int(span[2] or span[1]) <= len(names):
            columns += range(int(span[1]) - 1, int(span[2] or span[1]))
        else:
            raise StudioError(f"{table.name} has no column {text!r}. It has: {_listed(names)}.")
    return columns


def as_pixels(values: Array) -> Array:
    """For an image, whole numbers up to 255 are what bytes are in an array."""
    if values.min() >= 0 and 1 < values.max() <= 255:
        pixels = values.astype(np.uint8)
        if np.array_equal(pixels, values):
            return pixels
    return values


def _misfit(table: Table, columns: list[int], spec: InputSpec) -> StudioError:
    size, channels, names = math.prod(spec.shape), channels_of(spec), table.names
    is_image = len(spec.shape) == 3
    other = f"a grid of {shape_text(spec.shape[1:])}" if is_image else f"{channels} column(s)"
    message = (
        f"{table.name} has {len(columns)} column(s) of data "
        f"({_listed([names[c] for c in columns])}), but the network takes "
        f"{shape_text(spec.shape)}: {other}, or rows of {size} values."
    )
    if len(columns) > (size if is_image else channels):
        return ChooseColumns(f"{message} Choose the columns to use.")
    return StudioError(message)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= _MOST_LISTED else [*names[:3], "…", names[-1]])
