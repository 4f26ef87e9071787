"""The loss in float64 by the textbook's formulas, and its slopes by finite differences."""

import numpy as np

from cnnstudio import Layer, Weight


class Wave(Layer, id="test.wave"):
    """A third party's block, with weights of its own."""

    def weights(self, shape):
        return {"pace": Weight(shape[:1], 0.7)}

    def forward(self, x, pace):
        return np.sin(x * pace.reshape(-1, *[1] * (x.ndim - 2)))

    def backward(self, dy, x, y, pace):
        pace = pace.reshape(-1, *[1] * (x.ndim - 2))
        return dy * pace * np.cos(x * pace)

    def gradients(self, dy, x, y, pace):
        slopes = dy * x * np.cos(x * pace.reshape(-1, *[1] * (x.ndim - 2)))
        return {"pace": slopes.sum((0, *range(2, x.ndim)))}


def outputs_of(network, first, nudge=None):
    """`nudge` is a block's id, the name of a weight or None for its output, an index, an amount."""
    outputs = {}
    for block_id in network.ids:
        if block_id:
            block, sources = network.block(block_id), network.steps[block_id].sources
            weights = {name: np.array(values, float) for name, values in block.weights.items()}
            if nudge and nudge[0] == block_id and nudge[1]:
                weights[nudge[1]][nudge[2]] += nudge[3]
            x = tuple(outputs[i] for i in sources) if block.layer.many else outputs[sources[0]]
            y = block.layer.forward(x, **weights)
        outputs[block_id] = np.array(y if block_id else first, float)
        if nudge and nudge[:2] == (block_id, None):
            outputs[block_id][0][nudge[2]] += nudge[3]
    return outputs


def loss_by_formula(network, first, target, nudge=None):
    y = outputs_of(network, first, nudge)[network.ids[-1]][0]
    if not isinstance(target, int):
        return np.mean((y - target) ** 2)
    is_shares = network.task.link == "softmax"
    return -np.log(y[target] if is_shares else np.exp(y[target]) / np.exp(y).sum())


def slope(function, *place, step=1e-6):
    """None on a bend, where the two sides differ."""
    low, middle, high = (function((*place, amount)) for amount in (-step, 0, step))
    left, right = (middle - low) / step, (high - middle) / step
    return (left + right) / 2 if abs(left - right) <= 1e-3 * abs(left) + 1e-6 else None
