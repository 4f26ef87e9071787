"""Columns that only say when a row was taken, and the sample rate that follows from them."""

import re
from datetime import datetime

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.data.table import Table, is_number

_SECONDS = {"s": 1, "sec": 1, "secs": 1, "seconds": 1, "ms": 1e-3, "msec": 1e-3, "millis": 1e-3}
_SECONDS |= {"milliseconds": 1e-3, "us": 1e-6, "µs": 1e-6, "μs": 1e-6, "ns": 1e-9, "min": 60}
_TIME = {"t", "time", "times", "timestamp", "ts", "elapsed", "zeit", "temps", "tiempo", *_SECONDS}
_INDEX = {"i", "n", "no", "nr", "id", "idx", "index", "row", "sample", "step", "frame", "unnamed"}


def is_time_or_index(table: Table, column: int) -> bool:
    """It rises, and is so named. The first column needs no name if it rises evenly."""
    words = _words(table, column)
    if not (words[0] in _TIME | _INDEX if words else column == 0):
        return False
    try:
        values = np.array([float(cells[column].replace(",", ".")) for cells in table.probe])
    except ValueError:
        return bool(words)
    if words or table.header:
        return bool(not (np.diff(values[np.isfinite(values)]) < 0).any())
    return len(values) > 2 and _is_even(values, 0.2)


def rate_of(table: Table, column: int) -> float | None:
    """None where the column is no time, its unit is unknown, or its steps are uneven."""
    words = _words(table, column)
    if not any(is_number(cells[column]) for cells in table.probe):
        times = _clock_times(table, column)
    elif is_time_or_index(table, column) and (not words or words[0] in _TIME):
        times = table.numbers([column], np.float64)[:, 0]
        unit = next((_SECONDS[word] for word in words if word in _SECONDS), None)
        if unit is None and (len(words) > 1 or (times == times.round()).all()):
            return None  # an unknown unit, or whole numbers that may count anything
        times = times * (unit or 1)
    else:
        return None
    if len(times) < 2 or not _is_even(times, 1):
        return None
    return float(f"{(len(times) - 1) / (times[-1] - times[0]):.6g}")


def _words(table: Table, column: int) -> list[str]:
    return re.findall(r"[^\W_]+", table.header[column].lower()) if table.header else []


def _is_even(times: Array, slack: float) -> bool:
    line, step = np.linspace(times[0], times[-1], len(times), retstep=True)
    return bool(step > 0 and np.abs(times - line).max() <= slack * step)


def _clock_times(table: Table, column: int) -> Array:
    def moment(cell: str) -> datetime:
        return datetime.fromisoformat(f"2000-01-01 {cell}" if cell[2:3] == ":" else cell)

    try:
        first = moment(table.probe[0][column])
        return np.array([(moment(cell) - first).total_seconds() for cell in table.texts(column)])
    except (ValueError, TypeError):
        return np.empty(0)
