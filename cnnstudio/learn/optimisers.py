"""Rules that turn gradients into steps. All weights lie in one flat array, changed in place."""

import math

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.learn.settings import Settings

_FORGETTING = 0.001  # of Adam's mean square
_EPSILON = 1e-8
_SWEEP_EVERY = 64
_NEGLIGIBLE = 1e-25
_AT_ONCE = 32_768  # values, which stay in the cache from the first operation to the last


class Optimiser:
    """For `count` values. Weight decay applies to the first `decaying`."""

    def __init__(self, count: int, decaying: int, settings: Settings) -> None:
        self._direction = np.zeros(count, np.float32)
        self._momentum, self._steps = settings.momentum, 0
        decaying *= bool(settings.weight_decay)
        self._runs = [
            (slice(start, min(start + _AT_ONCE, stop)), decay)
            for first, stop, decay in ((0, decaying, settings.weight_decay), (decaying, count, 0))
            for start in range(first, stop, _AT_ONCE)
        ]

    def step(self, values: Array, gradients: Array, rate: float) -> None:
        """The gradient is the sum of the rows of `gradients`. The first serves as scratch space."""
        self._steps += 1
        for cells, decay in self._runs:
            gradient = gradients[0, cells]
            for row in range(1, len(gradients)):
                gradient += gradients[row, cells]
            self._move(values[cells], gradient, cells, rate, decay)
        if self._steps % _SWEEP_EVERY == 0:
            # A dead unit's momentum fades into subnormal numbers, which are many times slower.
            self._direction *= np.abs(self._direction) > _NEGLIGIBLE

    def _move(
        self, values: Array, gradient: Array, cells: slice, rate: float, decay: float
    ) -> None:
        raise NotImplementedError


class SGD(Optimiser):
    def _move(
        self, values: Array, gradient: Array, cells: slice, rate: float, decay: float
    ) -> None:
        if decay:
            gradient += decay * values
        direction = self._direction[cells]
        direction *= self._momentum
        direction += gradient
        values -= np.multiply(direction, rate, out=gradient)


class Adam(Optimiser):
    """With decay apart from the gradient, as in AdamW."""

    def __init__(self, count: int, decaying: int, settings: Settings) -> None:
        super().__init__(count, decaying, settings)
        self._squares = np.zeros(count, np.float32)

    def _move(
        self, values: Array, gradient: Array, cells: slice, rate: float, decay: float
    ) -> None:
        if decay:
            values *= 1 - rate * decay
        # Fading sums in place of means: the factors between them are applied once, as scalars.
        direction, squares = self._direction[cells], self._squares[cells]
        direction *= self._momentum
        direction += gradient
        squares *= 1 - _FORGETTING
        squares += np.square(gradient, out=gradient)
        to_mean = (1 - self._momentum) / (1 - self._momentum**self._steps)
        to_root_mean = math.sqrt(_FORGETTING / (1 - (1 - _FORGETTING) ** self._steps))
        change = np.sqrt(squares, out=gradient)
        change += _EPSILON / to_root_mean
        np.divide(direction, change, out=change)
        change *= rate * to_mean / to_root_mean
        values -= change


OPTIMISERS = {"adam": Adam, "sgd": SGD}
