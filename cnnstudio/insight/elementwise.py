"""A block that treats each value alone: its curve, and its formula with a cell's numbers."""

import re
from contextlib import suppress

import numpy as np

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.errors import PLUGIN_FAILURES
from cnnstudio.core.forward import forward
from cnnstudio.core.plan import plan_layer
from cnnstudio.core.trace import Trace
from cnnstudio.insight.ablation import unmuted
from cnnstudio.insight.arithmetic import number

_POINTS = 161
_SYMBOLS = {"epsilon": "ε"}


def curve_of(trace: Trace, block_id: int, channel: int) -> tuple[Array, Array] | None:
    """Inputs over the range of the block's own, and this channel's output for each.

    None unless the block's real outputs are what it gives for each value on its own.
    """
    block, step = trace.network.block(block_id), trace.network.steps[block_id]
    x, y = trace.outputs[step.sources[0]][0], trace.outputs[block_id][0]
    if block.layer.many or x.shape != y.shape:
        return None
    layer, small = unmuted(block.layer)[0], (len(x), *[1] * (x.ndim - 1))
    finite = np.abs(x[channel] if x.ndim > 1 else x)
    reach = max(1.0, 1.1 * float(finite[np.isfinite(finite)].max(initial=0)))
    own = np.ravel(x[channel])[:: max(1, np.size(x[channel]) // 64)]
    xs = np.concatenate([np.linspace(-reach, reach, _POINTS), own]).astype(np.float32)
    with suppress(*PLUGIN_FAILURES), np.errstate(all="ignore"):
        if plan_layer(layer, [small]).specs != step.specs:
            return None
        batch = np.zeros((len(xs), *small), np.float32)
        batch[:, channel] = xs.reshape(-1, *small[1:])
        ys = forward(layer, sealed(batch), block.weights.arrays, batch.shape)[:, channel].ravel()
        real = np.ravel(y[channel])[:: max(1, np.size(y[channel]) // 64)]
        if np.allclose(ys[_POINTS:], real, 1e-4, 1e-5):
            return xs[:_POINTS], np.nan_to_num(ys[:_POINTS])
    return None


def filled_in(trace: Trace, block_id: int, cell: tuple[int, ...]) -> str:
    """The right side of the block's formula, with this cell's input and weights for the names."""
    block, step = trace.network.block(block_id), trace.network.steps[block_id]
    layer = unmuted(block.layer)[0]
    known = {name: v for name, v in layer.option_values().items() if type(v) in (int, float)}
    for name, weight in block.weights.items():
        if weight.size in (1, step.input_shape[0]):
            known[name] = weight.flat[cell[0] % weight.size]
    known |= {_SYMBOLS[name]: known[name] for name in _SYMBOLS.keys() & known.keys()}
    known["x"] = trace.outputs[step.sources[0]][0][cell]

    def value(word: re.Match[str]) -> str:
        if word[0] not in known:
            return word[0]
        is_bare = known[word[0]] >= 0 or word.string[: word.start()].rstrip()[-1:] in ("", "(", ",")
        return number(known[word[0]]) if is_bare else f"({number(known[word[0]])})"

    with suppress(*PLUGIN_FAILURES):
        left, _, right = str(layer.formula(step.input_shape)).partition(" = ")
        if left == "y":
            return re.sub(r"[A-Za-zε_]\w*", value, right.replace("³", " ³"))
    return ""
