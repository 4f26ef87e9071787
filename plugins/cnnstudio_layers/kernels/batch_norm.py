"""Batch norm on a part of a batch. A channel's cells lie in one row, which BLAS sums quickly."""

import numpy as np

from cnnstudio import Array, Layer
from cnnstudio.fast import InParts, batch_first, batch_last, channel_sums

_OFF_CENTRE = 4  # a squared mean of so many variances, beyond which float32 loses the variance


def statistics(x: Array, epsilon: float) -> InParts[tuple[Layer, int, Array, Array]]:
    """The stand-in, and the count, mean and variance of each channel over the whole batch."""
    rows = _rows(x)
    count, sums, offset = rows.shape[1], np.empty((3, len(rows))), 0
    sums[0], sums[1], sums[2] = count, _totals(rows), np.vecdot(rows, rows)
    if (sums[1] * sums[1] > sums[2] * (count * _OFF_CENTRE / (_OFF_CENTRE + 1))).any():
        rows = rows - (centre := (sums[1] / count).astype(x.dtype))[:, None]
        offset, rest = centre.astype(np.float64), _totals(rows)
        sums[1] = count * offset + rest
        sums[2] = offset * (sums[1] + rest) + np.vecdot(rows, rows)
    totals = yield sums
    count = int(totals[0, 0])
    mean, mean_square = totals[1:] / count
    variance = np.maximum(mean_square - mean * mean, 0)
    centre, inverse = (mean - offset).astype(x.dtype), (variance + epsilon).astype(x.dtype) ** -0.5
    return _Part(rows=rows, centre=centre, inverse=inverse, count=count), count, mean, variance


class _Part(Layer):
    """`(rows − centre) · inverse` is the standardised input."""

    rows: Array
    centre: Array
    inverse: Array
    count: int  # of a channel's values in the whole batch

    def forward(self, x: Array, scale: Array, shift: Array, **_: Array) -> Array:
        gain = scale * self.inverse
        y = self.rows * gain[:, None]
        y += (shift - self.centre * gain)[:, None]
        return _shaped(y, x)

    def gradients(self, dy: Array, x: Array, y: Array, **_: Array) -> dict[str, Array]:
        scale, shift = self._sums(_rows(dy))
        return {"scale": scale, "shift": shift}

    def backward_in_parts(
        self, dy: Array, x: Array, y: Array, scale: Array, **_: Array
    ) -> InParts[tuple[Array, dict[str, Array]]]:
        own = self._sums(dy := _rows(dy))
        spread, level = ((yield own) / self.count).astype(dy.dtype)
        slope = spread * self.inverse
        dx = self.rows * slope[:, None]
        dx += (level - self.centre * slope)[:, None]
        np.subtract(dy, dx, out=dx)
        dx *= (scale * self.inverse)[:, None]
        return _shaped(dx, x), {"scale": own[0], "shift": own[1]}

    def _sums(self, dy: Array) -> Array:
        """Of dy times the standardised input, and of dy."""
        total = _totals(dy)
        return np.array([(np.vecdot(dy, self.rows) - self.centre * total) * self.inverse, total])


def _rows(x: Array) -> Array:
    return batch_last(x).reshape(x.shape[1], -1)


def _shaped(rows: Array, like: Array) -> Array:
    return batch_first(rows.reshape(*like.shape[1:], len(like)))


def _totals(rows: Array) -> Array:
    return channel_sums(rows.T)
