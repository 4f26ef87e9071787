"""Which blocks of a network compute in integers, and which are fused into one stage."""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Iterator, Mapping
from typing import TYPE_CHECKING

from cnnstudio.core.arrays import Array
from cnnstudio.core.int8.fixed_point import Grid
from cnnstudio.core.int8.forms import Form, Kind, form_of
from cnnstudio.core.int8.stages import STAGES, Stage

if TYPE_CHECKING:
    from cnnstudio.core.network import Network

Run = dict[int, Form]  # blocks that are computed as one, by id

KEEP_SCALE = (Kind.MOVE, Kind.AVERAGE)
# What may be fused into a stage after a block of each kind.
_FUSED_AFTER = {
    Kind.WEIGHTED: (Kind.AFFINE, Kind.CLAMP),
    Kind.AFFINE: (Kind.AFFINE, Kind.CLAMP),
    Kind.SUM: (Kind.CLAMP,),
    Kind.PRODUCT: (Kind.CLAMP,),
    Kind.AVERAGE: (Kind.CLAMP,),
}


class Plan:
    """A block with a grid gives values on it, whether it computes in integers or in floats."""

    def __init__(self, network: Network, grids: Mapping[int, Grid]) -> None:
        self.network, self.grids = network, dict(grids)
        self.stages: list[Stage] = []
        # The blocks that stay float, each with the reason.
        self.floats = dict.fromkeys(network.ids[1:], "It has no integer form.")
        for run in runs_of(network, grids):
            if reason := self._obstacle(run):
                self.floats |= dict.fromkeys(run, reason)
                continue
            first, last = next(iter(run)), next(reversed(run))
            inputs = tuple(self.grids[source] for source in network.steps[first].sources)
            grid = self.grids.setdefault(last, inputs[0])
            self.stages.append(STAGES[run[first].kind](network, run, inputs, grid))
            for block_id in run:
                del self.floats[block_id]
        self._by_end = {stage.blocks[-1]: stage for stage in self.stages}

    @classmethod
    def of(cls, network: Network) -> Plan:
        """By the network's own calibration."""
        activations = network.int8.activations if network.int8 else ()
        usable = (each for each in activations if each[1] > 0 and -128 <= each[2] <= 127)
        return cls(network, {block_id: Grid(scale, zero) for block_id, scale, zero in usable})

    def integers_of(self, block_id: int, known: Mapping[int, Array]) -> Array | None:
        """A block's output from its sources' integers, if an integer stage ends in it."""
        stage = self._by_end.get(block_id)
        return stage.run(*(known[source] for source in stage.sources)) if stage else None

    def _obstacle(self, run: Run) -> str:
        (first, form), last = next(iter(run.items())), next(reversed(run))
        inputs = [self.grids.get(source) for source in self.network.steps[first].sources]
        if None in inputs:
            return "It reads floats."
        if form.kind is Kind.AVERAGE and self.grids.get(last, inputs[0]) != inputs[0]:
            return "Its input and its output have different scales."
        if last not in self.grids and not (form.kind in KEEP_SCALE and len(set(inputs)) == 1):
            return "Its output has no scale."
        zeros = self.network.int8.weight_zeros if self.network.int8 else ()
        if form.kind is Kind.WEIGHTED and any(block_id == first for block_id, _, _ in zeros):
            return "Its weights have a zero point, as in a uint8 model. Quantise it again."
        return ""


def runs_of(network: Network, rounded: Container[int] = ()) -> Iterator[Run]:
    """The blocks that have an integer form, in runs that fuse. A `rounded` output ends its run."""
    readers = Counter(source for step in network.steps.values() for source in step.sources)
    runs: dict[int, Run] = {}  # by the last block of each
    for block in network.blocks:
        if (form := form_of(network, block)) is None:
            continue
        source, run = network.steps[block.id].sources[0], {}
        if source in runs and readers[source] == 1 and source not in rounded:
            is_fused = form.kind in _FUSED_AFTER.get(runs[source][source].kind, ())
            run = runs.pop(source) if is_fused else {}
        runs[block.id] = run | {block.id: form}
    yield from runs.values()
