"""Post-training quantisation: each array's scale comes from its range on real samples."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.block import INPUT
from cnnstudio.core.calibration import Calibration, checksum_of
from cnnstudio.core.errors import StudioError
from cnnstudio.core.int8.fixed_point import LOWEST, Grid
from cnnstudio.core.int8.forms import Kind
from cnnstudio.core.int8.plan import KEEP_SCALE, Plan, Run, runs_of
from cnnstudio.core.network import Network


def calibrated(network: Network, batches: Iterable[ArrayLike]) -> Network:
    """The network as int8, with its float weights kept."""
    network = network.as_float()
    network.check()
    if not (measured := _measured_blocks(network)):
        raise StudioError("No block can be int8. That takes a convolution or a dense block.")
    lows, highs = dict.fromkeys(measured, np.inf), dict.fromkeys(measured, -np.inf)
    for trace in (trace for batch in batches for trace in network.traces(batch)):
        trace.check()
        for block_id in measured:
            low, high = float(trace.outputs[block_id].min()), float(trace.outputs[block_id].max())
            if not np.isfinite([low, high]).all():
                name = network.name_of(block_id)
                raise StudioError(f"{name} gives NaN or infinity, which int8 cannot hold.")
            lows[block_id], highs[block_id] = min(lows[block_id], low), max(highs[block_id], high)
    if np.inf in lows.values():
        raise StudioError("There are no samples to calibrate on.")
    grids = {block_id: Grid.over(lows[block_id], highs[block_id]) for block_id in measured}
    activations = tuple((block_id, grid.scale, grid.zero) for block_id, grid in grids.items())
    calibration = Calibration(
        activations=activations, checksum=checksum_of(network.input, network.blocks)
    )
    return replace(network, int8=calibration)


def provisional_plan(network: Network) -> Plan:
    """The stages that calibrating would give, with made-up scales. It is good for sizes alone."""
    network = network.as_float()
    numbered = enumerate(_measured_blocks(network), 1)
    return Plan(network, {block_id: Grid(float(n), LOWEST) for n, block_id in numbered})


def _measured_blocks(network: Network) -> list[int]:
    """Those whose output needs a scale of its own.

    Integers begin where weights do. What comes before, such as the logarithm of a spectrum, may
    need more than 256 levels.
    """
    readers = Counter(source for step in network.steps.values() for source in step.sources)
    runs = {next(reversed(run)): run for run in runs_of(network)}
    measured: set[int] = set()
    rounded: set[int] = set()
    widening = _widening_pads(network, runs.values())

    def begin_at(block_id: int) -> None:
        """Blocks that only move values, just before the weights, may as well move integers."""
        rounded.add(block_id)
        sources = () if block_id == INPUT else network.steps[block_id].sources
        is_move = block_id in runs and runs[block_id][block_id].kind is Kind.MOVE
        if is_move and len(sources) == 1 == readers[sources[0]] and block_id not in widening:
            begin_at(sources[0])
        else:
            measured.add(block_id)

    for last, run in runs.items():
        first, form = next(iter(run.items()))
        sources = set(network.steps[first].sources)
        if form.kind is Kind.WEIGHTED or sources & rounded:
            for source in sources - rounded:
                begin_at(source)
            rounded.add(last)
            if form.kind not in KEEP_SCALE or len(sources) > 1 or last in widening:
                measured.add(last)
    return [block_id for block_id in network.ids if block_id in measured]


def _widening_pads(network: Network, runs: Iterable[Run]) -> set[int]:
    """Blocks that pad with a number other than 0, which their input's range may not hold.

    Left out are those that only max pooling reads, whose number is merely meant to lose.
    """
    nodes = [(i, node) for run in runs for i, form in run.items() for node in form.nodes]
    pads = {i for i, node in nodes if node.kind == "Pad" and node.settings["value"]}
    pools = {i for i, node in nodes if node.kind == "MaxPool"}
    others = (step for i, step in network.steps.items() if i not in pools)
    return pads & {network.ids[-1], *(source for step in others for source in step.sources)}
