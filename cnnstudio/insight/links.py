"""How strongly each map or unit before a block feeds one of its own. Works for any layer."""

from contextlib import suppress

import numpy as np

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.errors import PLUGIN_FAILURES
from cnnstudio.core.forward import batch_shape
from cnnstudio.core.trace import Trace
from cnnstudio.insight.ablation import unmuted
from cnnstudio.insight.dependencies import dependencies_of
from cnnstudio.insight.regions import mask_of, region_of


def slopes_of(trace: Trace, block_id: int, dy: Array) -> list[Array] | None:
    """What `backward` sends to each of the block's inputs, for one sample's `dy`."""
    block, step = trace.network.block(block_id), trace.network.steps[block_id]
    layer, xs = block.layer, [trace.outputs[i][:1] for i in step.sources]
    x = tuple(xs) if layer.many else xs[0]
    with suppress(*PLUGIN_FAILURES), np.errstate(all="ignore"):
        backward = layer.backward_for(batch_shape(x), **block.weights.arrays)
        found = backward(sealed(dy[None]), x, trace.outputs[block_id][:1])
        slopes = [np.asarray(dx)[0] for dx in (found if layer.many else [found])]
        if [dx.shape for dx in slopes] == [each.shape[1:] for each in xs]:
            return slopes
    return None


def link_strengths(trace: Trace, block_id: int, channel: int) -> dict[int, Array]:
    """For each block that it reads, one number a channel or unit.

    Its size is the sum of |input × slope| over the channel, and its sign is that of their sum.
    Where the inputs are all zero the slopes alone count, and without `backward` all links are 1.
    """
    step, layer = trace.network.steps[block_id], unmuted(trace.network.block(block_id).layer)[0]
    dy = np.zeros(step.shape or (), np.float32)
    dy[channel] = 1
    slopes = slopes_of(trace, block_id, dy) or []
    xs = [trace.outputs[source][0] for source in step.sources]
    with np.errstate(all="ignore"):
        terms = [x * slope for x, slope in zip(xs, slopes, strict=False) if layer.piecewise_linear]
        parts = next((each for each in (terms, slopes) if any(p.any() for p in each)), None)
        if parts is None:
            links, read = dependencies_of(layer, step.input_shape), region_of(dy != 0)
            parts = [mask_of(link.back(read), link.shape).astype(np.float32) for link in links]
        rows = [np.nan_to_num(part.reshape(len(part), -1)) for part in parts]
        return {
            source: np.copysign(np.abs(row).sum(1), row.sum(1))
            for source, row in zip(step.sources, rows, strict=True)
        }
