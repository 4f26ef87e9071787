"""How integers stand for real numbers, and how they are multiplied by one without floats."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array

LOWEST, HIGHEST = -128, 127
EVERY_INTEGER = np.arange(LOWEST, HIGHEST + 1, dtype=np.int8)


@dataclass(frozen=True)
class Grid:
    """The 256 values that an array may take: real = scale · (integer − zero)."""

    scale: float
    zero: int

    @classmethod
    def over(cls, low: float, high: float) -> Grid:
        """The range is widened to hold 0 exactly, since padding and ReLU give that."""
        low, high = min(low, 0.0), max(high, 0.0)
        scale = float(np.float32(max((high - low) / (HIGHEST - LOWEST), 1e-12)))
        return cls(scale, min(round(LOWEST - low / scale), HIGHEST))

    @np.errstate(over="ignore")
    def integers(self, real: ArrayLike) -> Array:
        """The nearest, with halves rounded away from 0. NaN counts as 0."""
        steps = np.asarray(real, np.float32) / np.float32(self.scale)
        steps = np.nan_to_num(np.clip(steps, LOWEST - self.zero, HIGHEST - self.zero))
        nearest = np.trunc(2 * steps) - np.trunc(steps)
        return np.asarray(nearest + self.zero).astype(np.int8)

    def real(self, integers: Array) -> Array:
        return np.asarray((integers.astype(np.float32) - self.zero) * np.float32(self.scale))


@dataclass(frozen=True)
class Multiplier:
    """A positive factor, or one a channel, as `mantissa / 2**(31 + shift)`."""

    mantissa: Array
    shift: Array

    @classmethod
    def of(cls, factor: ArrayLike) -> Multiplier:
        # From 2**20 on, any sum but 0 saturates.
        fraction, exponent = np.frexp(np.minimum(np.asarray(factor, np.float64), 2.0**20))
        mantissa = np.floor(fraction * 2**31 + 0.5).astype(np.int64)
        carry = mantissa >> 31
        mantissa, shift = mantissa >> carry, -exponent - carry
        return cls(np.where(shift > 31, 0, mantissa), np.minimum(shift, 31))

    def divided_by(self, count: int) -> Multiplier:
        spare = np.minimum(count.bit_length() - 1, 31 - self.shift)
        return Multiplier((self.mantissa << spare) // count, self.shift + spare)

    def times(self, sums: Array, rounds_once: bool = False) -> Array:
        """TFLite rounds after the mantissa and again after the shift, except in a dense layer."""
        second = np.maximum(self.shift, 0) * (not rounds_once)
        first = 31 + self.shift - second
        result = sums.astype(np.int64) * self.mantissa
        result += 1 << (first - 1)
        result >>= first
        result -= (result < 0) & (second > 0)
        result += (1 << second) >> 1
        return np.asarray(np.right_shift(result, second, out=result))
