"""Which of a table's columns a network gets as its input, and as what."""

import logging
import math
from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import printable, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layouts import laid_out
from cnnstudio.data.arrays import batch_samples, is_bright, row_axes
from cnnstudio.data.names import LABEL_HEADINGS, listed, missing_among, name_key, taken_in_order
from cnnstudio.data.reading import NONE, Reading
from cnnstudio.data.sample import Sample
from cnnstudio.data.signals import channels_of
from cnnstudio.data.survey import Survey
from cnnstudio.data.table import Table, is_number

_FEWEST_BESIDE_A_LABEL = 12

_log = logging.getLogger("cnnstudio")


@dataclass(frozen=True)
class ColumnChoice:
    names: tuple[str, ...]
    chosen: tuple[str, ...]


class ChooseColumns(StudioError):
    """A table has more columns than the network can take."""


def choice_for(table: Table, spec: InputSpec) -> ColumnChoice:
    """Where the user has to choose, the first columns are proposed."""
    columns, names = _data_columns(Survey(table), spec, Reading()), table.names
    if _layout(table, columns, spec) is None:
        size = math.prod(spec.shape)
        columns = columns[-size:] if len(columns) == size + 1 else columns[: channels_of(spec)]
    return ColumnChoice(names, tuple(names[c] for c in columns))


def table_samples(table: Table, spec: InputSpec, given: Reading) -> list[Sample]:
    survey = Survey(table)
    if given.columns is None:
        columns = _data_columns(survey, spec, given)
        _check_names(table, spec)
    else:
        columns = [c for c in table.find(given.columns) if c not in table.find(given.ignore or ())]
    layout = _layout(table, columns, spec)
    if layout is None:
        raise _misfit(table, columns, spec)
    if layout == "samples":
        values = table.compact_numbers(columns)
        is_bytes = len(spec.shape) == 3 and values.dtype == np.uint8
        if not (is_bytes and is_bright(values.max(), spec.shape)):
            values = values.astype(np.float32)
        rows = values.reshape(-1, math.prod(spec.shape))
        axes = given.axes or spec.axes or row_axes(rows, spec.shape, table.name)
        return batch_samples(laid_out(rows, spec.shape, axes), table.name, spec)
    signal = sealed(
        table.numbers(columns) if layout == "channels in rows" else table.numbers(columns).T
    )
    if len(spec.shape) == 1:
        signal = signal[0]
    if layout == "channels in rows":
        return [Sample(table.name, signal)]
    if given.time is None:
        rate = survey.rate_of(c for c in range(survey.width) if c not in columns)
    else:
        rate = None if given.time.lower() == NONE else survey.rate(table.find([given.time])[0])
    return [
        Sample(table.name, signal, rate=rate, channel_names=tuple(table.names[c] for c in columns))
    ]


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


def _data_columns(survey: Survey, spec: InputSpec, given: Reading) -> list[int]:
    """Those that the network names; or else all but times, ids, labels and text."""
    table = survey.table
    ignored, kept = (set(table.find(names or ())) for names in (given.ignore, given.keep))
    for names in (spec.columns, spec.channel_names):
        if table.header and (named := table.named(names)):
            return [c for c in dict.fromkeys([*named, *sorted(kept)]) if c not in ignored]
    columns = [c for c in range(survey.width) if c not in ignored and _holds_data(survey, c)]
    # What is named as something else goes first, and what only looks it goes if there is no room.
    for is_by_values in (False, True):
        is_headed = bool(table.header) and not is_by_values
        if len(columns) > 1 and (is_headed or not _layout(table, columns, spec)):
            columns = [
                c for c in columns if c in kept or _is_value(survey, c, is_by_values)
            ] or columns
    if len(columns) == math.prod(spec.shape) + 1 > _FEWEST_BESIDE_A_LABEL and len(table.probe) > 1:
        # Beside measurements, whole numbers at one end alone are labels.
        first, last = (survey[c].is_whole for c in (columns[0], columns[-1]))
        if first != last:
            return columns[1:] if first else columns[:-1]
    return columns


def _is_value(survey: Survey, column: int, is_by_values: bool) -> bool:
    verdict = survey.verdicts[column]
    if survey.table.header and name_key(survey.table.header[column]) in LABEL_HEADINGS:
        return False
    is_open = verdict.is_by_values or verdict.look == "doubt"
    return verdict.look in ("value", "empty") or (is_open and not is_by_values)


def _holds_data(survey: Survey, column: int) -> bool:
    table = survey.table
    cells = [row[column] for row in table.probe]
    if any(map(is_number, cells)):
        return True
    if not any(cells):
        has_left = any(any(row[:column]) for row in table.probe)
        return bool(table.header[column]) if table.header else has_left
    # In a lone row, nothing shows that a word is not a mistyped number.
    return survey.verdicts[column].look == "value" or (len(cells) == 1 and not table.header)


def _check_names(table: Table, spec: InputSpec) -> None:
    """Where some of the network's columns are here, the others would not stand in their places."""
    wanted = spec.columns or spec.channel_names
    if 0 < len(missing := missing_among(wanted, table.header)) < len(wanted):
        raise ChooseColumns(
            f"{table.name} has no column {listed(missing)}. Choose the columns to use."
        )
    if note := taken_in_order(wanted, table.header, table.name):
        _log.warning("%s", printable(note))


def _misfit(table: Table, columns: list[int], spec: InputSpec) -> StudioError:
    size, channels, names = math.prod(spec.shape), channels_of(spec), table.names
    is_image = len(spec.shape) == 3
    other = f"a grid of {shape_text(spec.shape[1:])}" if is_image else f"{channels} column(s)"
    message = (
        f"{table.name} has {len(columns)} column(s) of data "
        f"({listed([names[c] for c in columns])}), but the network takes "
        f"{shape_text(spec.shape)}: {other}, or rows of {size} values."
    )
    if len(columns) > (size if is_image else channels):
        return ChooseColumns(f"{message} Choose the columns to use.")
    return StudioError(message)
