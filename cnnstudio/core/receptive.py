"""How much of the input one cell of each block can see. Padding counts, as in the textbooks."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import dataclass

from cnnstudio.core.arrays import Shape
from cnnstudio.core.block import INPUT
from cnnstudio.core.plan import Step
from cnnstudio.core.window import Window, axes_of

_MAX_PATTERN = 65_536


class _TooIntricateError(Exception):
    """Repeated upsampling has made a pattern too long to follow at every edit."""


@dataclass(frozen=True)
class _Reach:
    """Along one axis, the first and last input cell under each of a block's cells.

    The pattern in `cells` repeats, moved along by `jump`. It is longer than one only after
    upsampling, where neighbours see different amounts.
    """

    cells: tuple[tuple[int, int], ...]
    jump: int

    def at(self, index: int) -> tuple[int, int]:
        turns, phase = divmod(index, len(self.cells))
        first, last = self.cells[phase]
        return first + turns * self.jump, last + turns * self.jump

    def across(self, start: int, span: int) -> tuple[int, int]:
        return self.at(start)[0], self.at(start + span - 1)[1]

    @property
    def size(self) -> int:
        return max(last - first + 1 for first, last in self.cells)

    def through(self, window: Window, axis: int) -> _Reach:
        stride, before, span = window.stride[axis], window.before[axis], window.span[axis]
        stops = len(self.cells) // math.gcd(len(self.cells), stride)
        if stops * window.repeat[axis] > _MAX_PATTERN:
            raise _TooIntricateError
        cells = [self.across(i * stride - before, span) for i in range(stops)]
        repeated = tuple(cell for cell in cells for _ in range(window.repeat[axis]))
        return _Reach(repeated, self.jump * stops * stride // len(self.cells))

    def joined(self, other: _Reach) -> _Reach:
        period = math.lcm(len(self.cells), len(other.cells))
        jump = self.jump * period // len(self.cells)
        if jump != other.jump * period // len(other.cells):
            return max(self, other, key=lambda reach: reach.size)
        if period > _MAX_PATTERN:
            raise _TooIntricateError
        pairs = [(self.at(i), other.at(i)) for i in range(period)]
        return _Reach(tuple((min(a[0], b[0]), max(a[1], b[1])) for a, b in pairs), jump)


@dataclass(frozen=True)
class _Field:
    one: tuple[_Reach, ...]  # of a single cell
    every: tuple[_Reach, ...]  # of all the block's cells together


def receptive_fields(steps: dict[int, Step]) -> dict[int, Shape | None]:
    """Each block's receptive field by input axis; None where it is not known."""
    fields: dict[int, _Field] = {}
    for block_id, step in steps.items():
        if step.shape is None:
            continue
        if block_id == INPUT:
            one = (_Reach(((0, 0),), 1),) * len(axes_of(step.shape))
            fields[INPUT] = _Field(one, _covering(one, axes_of(step.shape)))
        elif step.window and all(source in fields for source in step.sources):
            with suppress(_TooIntricateError):
                parts = [
                    _passed(fields[source], steps[source].shape or (), step.window, step.shape)
                    for source in step.sources
                ]
                fields[block_id] = _Field(
                    _joined([part.one for part in parts]), _joined([part.every for part in parts])
                )
    return {
        block_id: tuple(r.size for r in fields[block_id].one) if block_id in fields else None
        for block_id in steps
    }


def _passed(field: _Field, shape: Shape, window: Window, output: Shape) -> _Field:
    if not len(shape) - 1 == len(window.size) == len(field.one):
        # A vector has no positions left: a cell reads either one feature or all of them.
        return field if math.prod(window.size) == 1 else _Field(field.every, field.every)
    one = tuple(reach.through(window, axis) for axis, reach in enumerate(field.one))
    space = output[1:] if len(output) == len(shape) else window.output(shape[1:])
    every = _covering(one, space)
    # A global pool's cell stays where it is when a merge repeats it over a map.
    return _Field(every if len(output) == 1 == math.prod(space) else one, every)


def _covering(reaches: tuple[_Reach, ...], space: Shape) -> tuple[_Reach, ...]:
    return tuple(_Reach((r.across(0, n),), 0) for r, n in zip(reaches, space, strict=True))


def _joined(parts: list[tuple[_Reach, ...]]) -> tuple[_Reach, ...]:
    joined = parts[0]
    for part in parts[1:]:
        joined = tuple(a.joined(b) for a, b in zip(joined, part, strict=True))
    return joined
