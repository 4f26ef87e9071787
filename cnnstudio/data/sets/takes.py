"""Where one take of a long recording ends and the next begins."""

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.data.table import Table, is_text

_SHORTEST_TAKE = 8
# In usual steps. Less is only rows that were logged out of order, or a few that were lost.
_RESTART, _PAUSE = -5, 50


def take_starts(table: Table, time: str | None, ids: tuple[str, ...]) -> Array:
    """The rows at which the clock jumps, an id changes, or an empty row parts equal takes."""
    gaps = np.flatnonzero(np.diff(table.grid.row_numbers[table.first_row :]) > 1) + 1
    lengths = np.diff(np.r_[0, gaps])
    are_takes = len(gaps) > 1 and lengths.min() == lengths.max() >= _SHORTEST_TAKE
    starts = [gaps if are_takes else gaps[:0]]
    clock = table.named([time or ""])
    if clock and len(table.rows) > 1 and not is_text(table.probe[0][clock[0]]):
        steps = np.diff(table.numbers(clock, np.float64)[:, 0])
        usual = np.median(steps[steps > 0]) if (steps > 0).any() else np.inf
        starts.append(np.flatnonzero((steps < _RESTART * usual) | (steps > _PAUSE * usual)) + 1)
    for column in table.named(ids) or ():
        texts = np.array(table.texts(column))
        starts.append(np.flatnonzero(texts[1:] != texts[:-1]) + 1)
    return np.concatenate(starts)
