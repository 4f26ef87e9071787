"""What the cells along an axis of a map stand for."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Axis:
    """What the cells along one axis of a map stand for, as `Layer.labelled_axes` gives it.

    `values` has one number a cell, in rising order, such as each row's frequency.
    """

    name: str
    unit: str
    values: Sequence[float]

    @property
    def title(self) -> str:
        """The name and the unit, as they are written beside the axis."""
        return f"{self.name} ({self.unit})" if self.unit else self.name

    def at(self, index: int) -> str:
        """A cell's place in words, such as '440 Hz', or 'coefficient 3' where there is no unit."""
        number = f"{float(f'{self.values[index]:.4g}'):,g}"
        return f"{number} {self.unit}" if self.unit else f"{self.name} {number}"


def place_on(axes: Sequence[Axis], cell: Sequence[int]) -> str:
    """Such as ' (440 Hz, 0.3 s)', to follow a cell's name. Empty without axes."""
    places = [axis.at(index) for axis, index in zip(axes, cell[1:], strict=False)]
    return f" ({', '.join(places)})" if places else ""
