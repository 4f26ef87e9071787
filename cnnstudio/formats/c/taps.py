"""Loops over the cells under a window. Their bounds leave the padding out, so none tests for it."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Shape
from cnnstudio.core.window import Window
from cnnstudio.formats.c.text import Lines, flat, grouped, indented, plus, times

# For one and two space axes: the output's cell, the window's corner, and the step within it.
CELLS = {1: ["at"], 2: ["row", "col"]}
_CORNERS = {1: ["left"], 2: ["top", "left"]}
STEPS = {1: ["i"], 2: ["i", "j"]}


@dataclass(frozen=True)
class Taps:
    window: Window
    space: Shape  # the input's

    @property
    def steps(self) -> list[str]:
        """'0' along an axis on which the window has one cell, and never leaves the map."""
        axes = zip(STEPS[len(self.space)], self.window.size, self._overhangs, strict=True)
        return [step if size > 1 or any(ends) else "0" for step, size, ends in axes]

    @property
    def cell(self) -> str:
        """The input's cell at the current step."""
        axes = zip(_CORNERS[len(self.space)], self.steps, self.window.dilation, strict=True)
        return flat([plus(corner, times(step, gap)) for corner, step, gap in axes], self.space)

    @property
    def reaches_padding(self) -> bool:
        return any(map(any, self._overhangs))

    @property
    def inside_test(self) -> str:
        """The C condition that the window at this corner holds no padding."""
        tests = []
        for corner, (before, after), n, span in zip(
            _CORNERS[len(self.space)], self._overhangs, self.space, self.window.span, strict=True
        ):
            tests += [f"{corner} >= 0"] * before + [f"{corner} <= {n - span}"] * after
        return " && ".join(tests)

    def corner(self, cells: Sequence[str]) -> Lines:
        """Finds where the window of an output cell starts."""
        axes = zip(cells, self.window.stride, self.window.before, strict=True)
        places = (plus(times(cell, stride), -before) for cell, stride, before in axes)
        found = zip(_CORNERS[len(cells)], places, strict=True)
        return [f"const long {', '.join(f'{name} = {place}' for name, place in found)};"]

    def bounds(self) -> Lines:
        """Finds the first step that is on the map, and the one after the last."""
        lines = []
        for axis, (step, (before, after)) in enumerate(
            zip(self.steps, self._overhangs, strict=True)
        ):
            corner = _CORNERS[len(self.space)][axis]
            if before:
                first = self._steps_in(axis, f"-{corner}")
                lines.append(f"const long {step}_first = {corner} < 0 ? {first} : 0;")
            if after:
                lines.append(f"const long {step}_end = {self.steps_before(axis, 0)};")
        return lines

    def steps_before(self, axis: int, margin: int) -> str:
        """How many steps come before the end of the map, when that is `margin` cells longer."""
        corner, end = _CORNERS[len(self.space)][axis], self.space[axis] + margin
        fewer = self._steps_in(axis, f"{end} - {corner}")
        return f"{corner} > {end - self.window.span[axis]} ? {fewer} : {self.window.size[axis]}"

    def ranges(self) -> list[tuple[str, str]]:
        return [
            (f"{step}_first" if before else "0", f"{step}_end" if after else str(size))
            for step, (before, after), size in zip(
                self.steps, self._overhangs, self.window.size, strict=True
            )
        ]

    def on_the_map(self, body: Lines) -> Lines:
        """Needs `bounds`."""
        for step, (first, end) in reversed(list(zip(self.steps, self.ranges(), strict=True))):
            if step != "0":
                head = f"for (long {step} = {first}; {step} < {end}; {step}++) {{"
                body = [head, *indented(body), "}"]
        return body

    def share_inside(self) -> float:
        """Of the window's stops, the part that holds no padding."""
        share, window = 1.0, self.window
        for axis, count in enumerate(window.positions(self.space)):
            starts = range(-window.before[axis], 2**62, window.stride[axis])[:count]
            last = self.space[axis] - window.span[axis]
            share *= sum(0 <= start <= last for start in starts) / count
        return share

    def mean_steps(self) -> list[float]:
        """For each axis, how many of a window's steps are on the map."""
        window, means = self.window, []
        for axis, count in enumerate(window.positions(self.space)):
            starts = np.arange(count) * window.stride[axis] - window.before[axis]
            cells = starts[:, None] + np.arange(window.size[axis]) * window.dilation[axis]
            means.append(float(((cells >= 0) & (cells < self.space[axis])).sum(1).mean()))
        return means

    def _steps_in(self, axis: int, cells: str) -> str:
        gap = self.window.dilation[axis]
        return cells if gap == 1 else f"{grouped(plus(cells, gap - 1))} / {gap}"

    @property
    def _overhangs(self) -> list[tuple[bool, bool]]:
        """For each axis, whether some window starts before the map, and some ends after it."""
        window = self.window
        stops = zip(window.positions(self.space), window.stride, window.span, strict=True)
        ends = [(count - 1) * stride + span for count, stride, span in stops]
        return [
            (before > 0, end - before > n)
            for before, end, n in zip(window.before, ends, self.space, strict=True)
        ]
