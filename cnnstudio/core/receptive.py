"""How much of the input one cell of each block can see. Padding counts, as in the textbooks."""

from __future__ import annotations

import math
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

from cnnstudio.core.arrays import Shape
from cnnstudio.core.block import INPUT
from cnnstudio.core.plan import Step
from cnnstudio.core.window import Window, axes_of

_MAX_PATTERN = 65_536

_Stretch = tuple[float, float]  # the first and the last input cell
_NOTHING = (math.inf, -math.inf)  # under a cell that lies between two stamps


class _TooIntricateError(Exception):
    """Repeated upsampling has made a pattern too long to follow at every edit."""


@dataclass(frozen=True)
class _Reach:
    """Along one axis, the first and last input cell under each of a block's cells.

    The pattern in `cells` repeats, moved along by `jump`. It is longer than one only after
    upsampling, where neighbours see different amounts.
    """

    cells: tuple[_Stretch, ...]
    jump: int

    def at(self, index: int) -> _Stretch:
        turns, phase = divmod(index, len(self.cells))
        first, last = self.cells[phase]
        return first + turns * self.jump, last + turns * self.jump

    @cached_property
    def _is_in_order(self) -> bool:
        """False only after stamps that leave gaps."""
        pairs = ((cell, self.at(i + 1)) for i, cell in enumerate(self.cells))
        return all(a[0] <= b[0] and a[1] <= b[1] for a, b in pairs)

    def across(self, read: range) -> _Stretch:
        """What lies under these cells together."""
        if read and (len(self.cells) == 1 or self._is_in_order):
            return self.at(read[0])[0], self.at(read[-1])[1]
        period = len(self.cells)  # cells further inside repeat these, so cannot reach further
        return _union(map(self.at, (*read[:period], *read[-period:])))

    @property
    def size(self) -> int:
        return int(max(0, *(last - first + 1 for first, last in self.cells)))

    def through(self, window: Window, axis: int) -> _Reach:
        stride, before, span = window.stride[axis], window.before[axis], window.span[axis]
        stops = len(self.cells) // math.gcd(len(self.cells), stride)
        self._check_work(stops * window.repeat[axis], window.size[axis])
        starts = range(-before, stops * stride - before, stride)
        cells = [self.across(range(i, i + span, window.dilation[axis])) for i in starts]
        repeated = tuple(cell for cell in cells for _ in range(window.repeat[axis]))
        return _Reach(repeated, self.jump * stops * stride // len(self.cells))

    def against(self, window: Window, axis: int) -> _Reach:
        """Through a transposed window: a cell reads those whose stamps fall on it."""
        stride, before, dilation = window.stride[axis], window.before[axis], window.dilation[axis]
        count = len(self.cells) * stride
        if count * window.size[axis] > _MAX_PATTERN:
            raise _TooIntricateError
        taps = range(-before, window.span[axis] - before, dilation)
        cells = (
            _union(self.at((i - tap) // stride) for tap in taps if (i - tap) % stride == 0)
            for i in range(count)
        )
        return _Reach(tuple(cells), self.jump)

    def _check_work(self, count: int, size: int) -> None:
        if count * (1 if self._is_in_order else min(size, len(self.cells))) > _MAX_PATTERN:
            raise _TooIntricateError

    def joined(self, other: _Reach) -> _Reach:
        period = math.lcm(len(self.cells), len(other.cells))
        jump = self.jump * period // len(self.cells)
        if jump != other.jump * period // len(other.cells):
            return max(self, other, key=lambda reach: reach.size)
        if period > _MAX_PATTERN:
            raise _TooIntricateError
        return _Reach(tuple(_union((self.at(i), other.at(i))) for i in range(period)), jump)


def _union(stretches: Iterable[_Stretch]) -> _Stretch:
    firsts, lasts = zip(_NOTHING, *stretches, strict=True)
    return min(firsts), max(lasts)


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
        elif (step.window or step.transposed_window) and all(
            source in fields for source in step.sources
        ):
            with suppress(_TooIntricateError):
                parts = [_passed(fields[i], steps[i].shape or (), step) for i in step.sources]
                fields[block_id] = _Field(
                    _joined([part.one for part in parts]), _joined([part.every for part in parts])
                )
    return {
        block_id: tuple(r.size for r in fields[block_id].one) if block_id in fields else None
        for block_id in steps
    }


def _passed(field: _Field, shape: Shape, step: Step) -> _Field:
    window, output = step.window or step.transposed_window, step.shape
    assert window and output
    if not len(shape) - 1 == len(window.size) == len(field.one):
        # A vector has no positions left: a cell reads either one feature or all of them.
        return field if math.prod(window.size) == 1 else _Field(field.every, field.every)
    follow = _Reach.through if step.window else _Reach.against
    one = tuple(follow(reach, window, axis) for axis, reach in enumerate(field.one))
    space = output[1:] if len(output) == len(shape) else window.output(shape[1:])
    every = _covering(one, space)
    # A global pool's cell stays where it is when a merge repeats it over a map.
    return _Field(every if len(output) == 1 == math.prod(space) else one, every)


def _covering(reaches: tuple[_Reach, ...], space: Shape) -> tuple[_Reach, ...]:
    return tuple(_Reach((r.across(range(n)),), 0) for r, n in zip(reaches, space, strict=True))


def _joined(parts: list[tuple[_Reach, ...]]) -> tuple[_Reach, ...]:
    joined = parts[0]
    for part in parts[1:]:
        joined = tuple(a.joined(b) for a, b in zip(joined, part, strict=True))
    return joined
