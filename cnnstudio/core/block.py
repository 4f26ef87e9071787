"""One place in the chain."""

from __future__ import annotations

from collections.abc import Callable, Container
from dataclasses import dataclass, field
from itertools import count

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.layer import Layer
from cnnstudio.core.weights import Weights

INPUT = 0
INPUT_NAME = "Input"
# Stands for whichever block comes before, so that inserting and moving need no rewiring.
PREVIOUS = -1


class _Prepared(dict[Shape, tuple[Callable[[Array], Array], Shape]]):
    def __reduce__(self) -> tuple[type, tuple[()]]:
        return _Prepared, ()  # functions cannot be pickled, and are soon made again


@dataclass(frozen=True)
class Block:
    id: int
    name: str
    layer: Layer
    weights: Weights = field(default_factory=Weights)
    inputs: tuple[int, ...] = (PREVIOUS,)
    frozen: bool = False
    note: str = ""
    group: tuple[str, ...] = ()  # the names of the groups that hold it, outermost first
    # The layer's `forward_for` with these weights and its output's shape, for a single sample.
    prepared: _Prepared = field(default_factory=_Prepared, init=False, repr=False, compare=False)

    def sources(self, previous: int) -> tuple[int, ...]:
        if self.inputs == (PREVIOUS,):
            return (previous,)
        return tuple(previous if source == PREVIOUS else source for source in self.inputs)


def unused_name(wanted: str, taken: Container[str]) -> str:
    """'Conv', or else 'Conv 2', 'Conv 3' and so on."""
    if wanted not in taken:
        return wanted
    stem, _, number = wanted.rpartition(" ")
    stem = stem if stem and number.isdigit() else wanted
    return next(name for n in count(2) if (name := f"{stem} {n}") not in taken)
