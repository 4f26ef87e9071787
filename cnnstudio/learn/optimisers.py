"""Rules that turn gradients into steps. All weights lie in one flat array, changed in place."""

import math

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.learn.settings import Settings

_FORGETTING = 0.001  # of Adam's mean square
_EPSILON = 1e-8
_SWEEP_EVERY = 64
_NEGLIGIBLE = 1e-25


class Optimiser:
    """Weight decay applies to the first `decaying` values."""

    def __init__(self, values: Array, decaying: int, settings: Settings) -> None:
        self.values, self.gradient = values, np.zeros_like(values)
        self._direction = np.zeros_like(values)
        self._momentum, self._decay = settings.momentum, settings.weight_decay
        self._decaying, self._steps = slice(decaying), 0

    def step(self, rate: float) -> None:
        """Uses up `gradient`, which serves as scratch space."""
        self._steps += 1
        self._move(rate)
        if self._steps % _SWEEP_EVERY == 0:
            # A dead unit's momentum fades into subnormal numbers, which are many times slower.
            self._direction *= np.abs(self._direction) > _NEGLIGIBLE

    def _move(self, rate: float) -> None:
        raise NotImplementedError


class SGD(Optimiser):
    def _move(self, rate: float) -> None:
        if self._decay:
            self.gradient[self._decaying] += self._decay * self.values[self._decaying]
        self._direction *= self._momentum
        self._direction += self.gradient
        self.values -= np.multiply(self._direction, rate, out=self.gradient)


class Adam(Optimiser):
    """With decay apart from the gradient, as in AdamW."""

    def __init__(self, values: Array, decaying: int, settings: Settings) -> None:
        super().__init__(values, decaying, settings)
        self._squares = np.zeros_like(values)

    def _move(self, rate: float) -> None:
        if self._decay:
            self.values[self._decaying] *= 1 - rate * self._decay
        # Fading sums in place of means: the factors between them are applied once, as scalars.
        self._direction *= self._momentum
        self._direction += self.gradient
        self._squares *= 1 - _FORGETTING
        self._squares += np.square(self.gradient, out=self.gradient)
        to_mean = (1 - self._momentum) / (1 - self._momentum**self._steps)
        to_root_mean = math.sqrt(_FORGETTING / (1 - (1 - _FORGETTING) ** self._steps))
        change = np.sqrt(self._squares, out=self.gradient)
        change += _EPSILON / to_root_mean
        np.divide(self._direction, change, out=change)
        change *= rate * to_mean / to_root_mean
        self.values -= change


OPTIMISERS = {"adam": Adam, "sgd": SGD}
