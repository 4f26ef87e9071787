"""The cells that can affect a cell, whatever the weights and the input."""

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.insight.ablation import unmuted
from cnnstudio.insight.dependencies import dependencies_of
from cnnstudio.insight.regions import Region, checked_cell, mask_of, merged, single, whole


def field_of(network: Network, block_id: int, cell: Shape) -> dict[int, Array]:
    """A read-only mask for the block and each block that feeds it. Some may be all False."""
    shape = network.steps[network.id_of(block_id)].shape
    if shape is None:
        raise StudioError(f"{network.name_of(block_id)} has no output.")
    regions = _followed_back(network, block_id, single(shape, checked_cell(shape, cell)))
    return {i: mask_of(region, network.steps[i].shape or ()) for i, region in regions.items()}


def unreachable(network: Network) -> Array | None:
    """The mask of the Input block's cells that no output reads, if there are any."""
    if any(step.shape is None for step in network.steps.values()):
        return None
    regions = _followed_back(network, network.ids[-1], whole(network.output_shape or ()))
    read = mask_of(regions[INPUT], network.input.shape)
    return None if read.all() else ~read


def _followed_back(network: Network, start: int, region: Region) -> dict[int, Region]:
    regions = {start: region}
    for block in reversed(network.blocks):
        if block.id not in regions:
            continue
        region, step = regions[block.id], network.steps[block.id]
        layer, muted = unmuted(block.layer)
        if muted:
            heard = [(c & ~np.isin(np.arange(len(c)), muted), places) for c, places in region]
            region = [(channels, places) for channels, places in heard if channels.any()]
        for source, link in zip(
            step.sources, dependencies_of(layer, step.input_shape), strict=True
        ):
            regions[source] = merged(regions.get(source, []) + link.back(region))
    return regions


def field_text(network: Network, mask: Array) -> str:
    """The size of a field, given its mask on the input."""
    if not mask.any():
        return "no cell of the input"
    places = mask if mask.ndim == 1 else np.asarray(mask.any(0))
    count = int(places.sum())
    used = [axis.tolist() for axis in map(np.unique, np.nonzero(places))]
    extent = [axis[-1] - axis[0] + 1 for axis in used]
    plural = "" if count == 1 else "s"
    rate = network.input.sample_rate
    if rate and mask.ndim == 2:
        length, start = _duration(extent[0] / rate), _duration(used[0][0] / rate)
        over = "," if count == extent[0] else " spread over"
        return f"{count:,} sample{plural}{over} {length}, from {start}"
    if mask.ndim == 1 or count == 1:
        return f"{count:,} cell{plural} of the input"
    if count == np.prod(extent):
        return f"{shape_text(extent)} cells of the input"
    return f"{count:,} cells of the input, spread over {shape_text(extent)}"


def _duration(seconds: float) -> str:
    if seconds >= 10:
        return f"{seconds:,.3f}".rstrip("0").rstrip(".") + " s"
    if 0 < seconds < 1e-4:
        return f"{seconds * 1e6:.3g} µs"
    digits = f"{seconds * 1e3:.3f}".rstrip("0")
    return f"{digits}{'0' * digits.endswith('.')} ms"
