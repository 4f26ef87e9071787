"""Groups found from a network's structure: units that all paths pass through, and stages of them.

A unit is a block that multiplies with those that follow it, such as Conv, ReLU and MaxPool, or all
that lies under a skip arc. A stage is a run of units whose maps are about one size.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from itertools import accumulate, pairwise

from cnnstudio.core.arrays import Shape
from cnnstudio.core.errors import StudioError
from cnnstudio.core.groups import GroupPath, with_path
from cnnstudio.core.network import Network

STEM, HEAD = "stem", "head"

_OTHER_SIZE = 1.6  # more than a kernel without padding takes off a map, and less than a stride
_LONGEST_FLAT_STAGE = 12  # blocks


class Outline:
    """How a network that fits divides. A place is an index into its blocks; the input is at -1."""

    def __init__(self, network: Network) -> None:
        place_of = {block_id: place for place, block_id in enumerate(network.ids, -1)}
        self._steps = [network.steps[i] for i in (*network.ids[1:], network.ids[0])]
        self._sources = [[place_of[i] for i in step.sources] for step in self._steps[:-1]]
        self.length = len(network.blocks)
        # The head starts where maps end for good.
        self.head = 1 + max((p for p in range(self.length) if self._cells(p) > 1), default=-1)
        self.span_starts, left_by_long_arcs = self._spans()
        self.units = self._units(left_by_long_arcs)

    def _space(self, place: int) -> Shape:
        return (self._steps[place].shape or ())[1:]

    def _cells(self, place: int) -> int:
        return math.prod(self._space(place))

    def _growth(self, place: int) -> float:
        given = max(map(self._cells, self._sources[place]))
        return self._cells(place) / given if given > 1 else 1

    def _spans(self) -> tuple[list[int], set[int]]:
        """For each block, the place after the last one that all paths pass through.

        An arc across a U-Net, or round most of the network, would make all of it one span. Such
        long arcs are left out, and the places that they leave from are given as well.
        """
        places = range(self.length)
        upsamplings = [0, *accumulate(self._growth(place) >= _OTHER_SIZE for place in places)]
        longest = max(_LONGEST_FLAT_STAGE, self.length // 2)
        reach, left = [*places, -1], set[int]()
        for place, sources in enumerate(self._sources):
            for source in sources:
                if place - source > longest or upsamplings[place] > upsamplings[source + 1]:
                    left.add(source)
                else:
                    reach[source] = place
        starts, start, furthest = [], 0, reach[-1]
        for place in places:
            starts.append(start)
            if furthest <= place:
                start = place + 1
            furthest = max(furthest, reach[place])
        return starts, left

    def _units(self, left_by_long_arcs: set[int]) -> list[range]:
        """Padding and upsampling lead into the next unit. So does a pool that a skip passes by."""
        starts, has_work = [0], False
        for start, stop in pairwise([*sorted(set(self.span_starts)), self.length]):
            works = stop - start > 1 or self._steps[start].macs > 0
            leads = self._growth(start) > 1 or start - 1 in left_by_long_arcs
            if start and (start == self.head or (has_work and (works or leads))):
                starts.append(start)
                has_work = False
            has_work |= works
        return [range(start, stop) for start, stop in pairwise([*starts, self.length])]

    def has_skip(self, run: range) -> bool:
        return any(self.span_starts[place] < place for place in run)

    def size_of(self, run: range) -> Shape:
        """Of the maps that a run works on, before any pooling at its end."""
        working = [p for p in run if self._steps[p].macs and self._cells(p) > 1]
        return self._space(working[-1] if working else run[-1])

    def stages(self, units: Sequence[range]) -> dict[str, list[range]]:
        """Neighbouring units, by the name of their stage."""
        stages, turn = list[list[range]](), 0  # the turn is the first stage with larger maps
        last: Shape = ()
        for unit in units:
            size = self.size_of(unit)
            ratios = [new / old for new, old in zip(size, last, strict=False)]
            grows = max(ratios, default=1) >= _OTHER_SIZE
            if not stages or grows or min(ratios, default=1) <= 1 / _OTHER_SIZE:
                turn = turn or (len(stages) if grows else 0)
                stages.append([])
            stages[-1].append(unit)
            last = size
        names = [f"stage {n + 1}" for n in range(len(stages))]
        if turn:
            down, up = range(1, turn), range(1, len(stages) - turn + 1)
            names = [*(f"down {n}" for n in down), "bottom", *(f"up {n}" for n in up)]
        return dict(zip(names, stages, strict=True))


def grouped_by_structure(network: Network) -> Network:
    """With a stem, stages and a head in place of any groups that it had."""
    network.check()
    if not any(paths := paths_by_structure(Outline(network))):
        raise StudioError("This network is too small to divide into groups.")
    return with_paths(network, paths)


def with_paths(network: Network, paths: Sequence[GroupPath]) -> Network:
    pairs = zip(network.blocks, paths, strict=True)
    return replace(network, blocks=tuple(with_path(block, path) for block, path in pairs))


def paths_by_structure(outline: Outline) -> list[GroupPath]:
    paths: list[GroupPath] = [()] * outline.length
    units = [unit for unit in outline.units if unit and unit.start < outline.head]
    head = range(units[-1].stop if units else 0, outline.length)
    # The stem is the plain start of a network that goes on with skips.
    first_skip = next((i for i, unit in enumerate(units) if outline.has_skip(unit)), 0)
    if first_skip and units[first_skip].start <= _LONGEST_FLAT_STAGE:
        enclose(paths, range(units[first_skip].start), STEM)
        units = units[first_skip:]
    for name, members in outline.stages(units).items():
        stage = range(members[0].start, members[-1].stop)
        is_long = len(stage) > _LONGEST_FLAT_STAGE
        inner = [unit for unit in members if is_long or outline.has_skip(unit)]
        for number, unit in enumerate((u for u in inner if 1 < len(u) < len(stage)), 1):
            enclose(paths, unit, f"{name}.{number}")
        enclose(paths, stage, name)
    enclose(paths, head, HEAD)
    return paths


def enclose(paths: list[GroupPath], run: range, name: str) -> None:
    """Puts a group round a run, unless that is one block or all of them."""
    if 1 < len(run) < len(paths):
        for place in run:
            paths[place] = (name, *paths[place])
