"""A block's weights: how they start, and what survives an edit."""

from __future__ import annotations

import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array, Shape, sealed, shape_text

Scheme = Literal["he", "glorot", "normal"]
Seed: TypeAlias = "tuple[int, ...] | np.random.Generator"

_REMEMBERED = 65_535
_INITS = "Give a number, an array of that shape, 'he', 'glorot' or 'normal'."


@dataclass(frozen=True, eq=False)
class Weight:
    """A weight's shape and first value: a constant, an array, or the name of a random scheme.

    The schemes take the first axis as outputs and the rest as inputs. A weight that is not
    `trainable` is stored with the network but never touched by the optimiser.
    """

    shape: Shape
    init: Scheme | float | Array | Sequence[Any] = "he"
    trainable: bool = True

    def __post_init__(self) -> None:
        object.__setattr__(self, "shape", tuple(map(int, self.shape)))
        if min(self.shape, default=1) < 1:
            raise ValueError(f"A weight's sizes must be positive, not {self.shape}.")
        if isinstance(self.init, str):
            if self.init not in ("he", "glorot", "normal"):
                raise ValueError(f"A Weight's init cannot be {self.init!r}. {_INITS}")
        elif not isinstance(self.init, int | float):
            try:
                values = np.broadcast_to(np.array(self.init, np.float32), self.shape)
            except (TypeError, ValueError):
                raise ValueError(
                    f"A Weight's init does not fit its shape, {shape_text(self.shape)}. {_INITS}"
                ) from None
            object.__setattr__(self, "init", values)

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, Weight)
            and (self.shape, self.trainable) == (other.shape, other.trainable)
            and np.array_equal(self.init, other.init)
        )

    def __hash__(self) -> int:
        return hash((self.shape, self.trainable))

    @property
    def size(self) -> int:
        """How many numbers it holds."""
        return math.prod(self.shape)

    def draw(self, seed: Seed) -> Array:
        """Its first values. The same seed gives the same ones."""
        if not isinstance(self.init, str):
            return np.full(self.shape, self.init, np.float32)
        if self.init == "normal":
            return np.asarray(np.random.default_rng(seed).standard_normal(self.shape, np.float32))
        fan_in = math.prod(self.shape[1:])
        fan_out = math.prod(self.shape[:1] + self.shape[2:])
        bound = math.sqrt(6 / (fan_in if self.init == "he" else fan_in + fan_out))
        if (size := self.size) <= _REMEMBERED and isinstance(seed, tuple):
            return _remembered(seed, 1 << size.bit_length())[:size].reshape(self.shape) * (
                2 * bound
            )
        values = _centred_noise(seed, size).reshape(self.shape)
        values *= 2 * bound
        return values


def _centred_noise(seed: Seed, count: int) -> Array:
    values = np.random.default_rng(seed).random(count, np.float32)
    values -= 0.5
    return values


# While a size is dragged, each new weight starts with the same random numbers as the last.
_remembered = lru_cache(32)(_centred_noise)


class Weights(Mapping[str, Array]):
    """Read-only arrays by name. New ones are drawn when first read, so that edits are instant."""

    def __init__(self, arrays: Mapping[str, ArrayLike] | None = None) -> None:
        given = {name: sealed(values) for name, values in (arrays or {}).items()}
        self.shapes = {name: values.shape for name, values in given.items()}
        # What was last loaded, trained or typed: shrinking a block and growing it back restores it.
        self._given = given
        self._state: dict[str, Array] | _Refit = given

    def fitted(self, specs: Mapping[str, Weight], seed: tuple[int, ...]) -> Weights:
        """Weights of the shapes in `specs` that keep every value that still fits."""
        shapes = {name: spec.shape for name, spec in specs.items()}
        if shapes == self.shapes:
            return self
        fitted = object.__new__(Weights)
        fitted.shapes, fitted._given, fitted._state = shapes, self._given, _Refit(self, specs, seed)
        return fitted

    @property
    def is_drawn(self) -> bool:
        """Whether nothing was ever loaded, trained or typed into them."""
        return not self._given

    @property
    def arrays(self) -> dict[str, Array]:
        if isinstance(self._state, dict):
            return self._state
        waiting = []
        weights = self
        while isinstance(state := weights._state, _Refit):
            waiting.append((weights, state))
            weights = state.earlier
        for weights, refit in reversed(waiting):
            weights._state = state = refit.apply(state, self._given)
        return state

    def __getitem__(self, name: str) -> Array:
        return self.arrays[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self.shapes)

    def __len__(self) -> int:
        return len(self.shapes)

    def __eq__(self, other: object) -> bool:
        return self is other or (
            isinstance(other, Weights)
            and self.shapes == other.shapes
            and all(np.array_equal(self[name], other[name], equal_nan=True) for name in self)
        )

    def __repr__(self) -> str:
        return f"Weights({self.shapes})"


class _Refit(NamedTuple):
    earlier: Weights
    specs: Mapping[str, Weight]
    seed: tuple[int, ...]

    def apply(self, earlier: dict[str, Array], given: dict[str, Array]) -> dict[str, Array]:
        arrays = {}
        for name, spec in self.specs.items():
            kept = [source[name] for source in (earlier, given) if name in source]
            if kept and kept[0].shape == spec.shape:
                arrays[name] = kept[0]
                continue
            values = spec.draw((*self.seed, zlib.crc32(name.encode())))
            for old in kept[:1] if earlier is given else kept:
                if old.ndim == values.ndim:
                    shared = tuple(map(slice, map(min, old.shape, values.shape)))
                    values[shared] = old[shared]
            arrays[name] = sealed(values)
        return arrays
