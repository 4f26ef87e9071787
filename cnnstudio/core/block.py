"""One place in the chain."""

from __future__ import annotations

from collections.abc import Container
from dataclasses import dataclass, field
from itertools import count

from cnnstudio.core.layer import Layer
from cnnstudio.core.weights import Weights

INPUT = 0
INPUT_NAME = "Input"
# Stands for whichever block comes before, so that inserting and moving need no rewiring.
PREVIOUS = -1


@dataclass(frozen=True)
class Block:
    id: int
    name: str
    layer: Layer
    weights: Weights = field(default_factory=Weights)
    inputs: tuple[int, ...] = (PREVIOUS,)
    frozen: bool = False
    note: str = ""

    def sources(self, previous: int) -> tuple[int, ...]:
        return tuple(previous if source == PREVIOUS else source for source in self.inputs)


def unused_name(wanted: str, taken: Container[str]) -> str:
    """'Conv', or else 'Conv 2', 'Conv 3' and so on."""
    if wanted not in taken:
        return wanted
    stem, _, number = wanted.rpartition(" ")
    stem = stem if stem and number.isdigit() else wanted
    return next(name for n in count(2) if (name := f"{stem} {n}") not in taken)
