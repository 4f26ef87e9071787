"""`correlation` for a layer that turns many channels into few.

BLAS is slow on a matrix of only a few rows. So each row of each kernel is slid as a filter of its
own, which makes the matrix K times as high, and the K answers are added, each moved by its row.
Rows of padding then cost nothing. The way back through an early layer is often of this kind.
"""

from functools import lru_cache

from cnnstudio import Array, Shape, Window
from cnnstudio.fast import Forward, empty, per_channel
from cnnstudio_layers.kernels import correlation

# Outside these, adding costs more than is saved.
_MOST_FILTERS = 16
_HEIGHTS = range(5, 8)

kernel_gradient = correlation.kernel_gradient


def suits(shape: Shape, window: Window, groups: int, filters: int) -> bool:
    if not 1 < filters <= min(_MOST_FILTERS, shape[1] // 2) or len(shape) != 4 or shape[0] == 1:
        return False
    is_plain = groups == window.stride[0] == 1
    return is_plain and window.size[0] in _HEIGHTS and window.before[0] > 1


def correlator(
    shape: Shape, window: Window, groups: int, kernel: Array, bias: Array | None = None
) -> Forward:
    filters, channels, height, width = kernel.shape
    along, moves = _plan(shape, window)
    rows = kernel.transpose(2, 0, 1, 3).reshape(height * filters, channels, 1, width)
    slide_rows = correlation.correlator(shape, along, 1, rows)
    result = (shape[0], filters, *window.positions(shape[2:]))
    start = 0 if bias is None else per_channel(bias, result)

    def correlate(x: Array) -> Array:
        answers = slide_rows(x)
        y = empty(result, answers)
        y[...] = start
        for row, target, source in moves:
            y[:, :, target] += answers[:, row * filters : (row + 1) * filters, source]
        return y

    return correlate


@lru_cache(256)
def _plan(shape: Shape, window: Window) -> tuple[Window, list[tuple[int, slice, slice]]]:
    """The window of one kernel row, and for each, the output rows and the input rows they read."""
    along = correlation.row_window(shape, window, ((0, 0), (window.before[1], window.after[1])))
    count, moves = window.positions(shape[2:])[0], []
    for row in range(window.size[0]):
        lead = row * window.dilation[0] - window.before[0]
        first, stop = max(-lead, 0), min(count, shape[2] - lead)
        if first < stop:
            moves.append((row, slice(first, stop), slice(first + lead, stop + lead)))
    return along, moves
