"""Back-propagation of one sample's loss, kept whole so that it can be shown; and one update.

The network runs as the canvas shows it: dropout is off, and batch norm uses what it has stored.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.core.weights import Weights
from cnnstudio.learn.backward import calls_of, walk_back, weight_gradients

Target = int | Array  # a class, or the values that the output should have


@dataclass(frozen=True, eq=False)
class Gradients:
    """Of the loss. A last softmax or sigmoid is part of the loss, so they start before it."""

    trace: Trace
    target: Target
    loss: float
    outputs: dict[int, Array]  # by block id, as batches of one
    weights: dict[int, dict[str, Array]]
    walls: tuple[int, ...]  # the blocks that have no backward

    @cached_property
    def sizes(self) -> dict[int, float]:
        """The root mean square of each block's weight gradients."""
        return {
            block_id: _norm(found) / sum(each.size for each in found.values()) ** 0.5
            for block_id, found in self.weights.items()
        }

    def steps(self, rate: float) -> dict[int, float]:
        """How far `updated` moves each block's weights, as a share of their size."""
        network = self.trace.network
        return {
            i: rate * _norm(found) / (_norm({n: network.block(i).weights[n] for n in found}) or 1)
            for i, found in self.weights.items()
            if not network.block(i).frozen
        }


def loss_of(trace: Trace, target: Target) -> tuple[float, Array]:
    """The loss, and its gradient for the scores."""
    task = trace.network.task
    task.check_trainable(trace.network)
    targets = np.array([target]) if isinstance(target, int) else target.reshape(1, -1)
    with np.errstate(all="ignore"):
        return task.loss(task.scores(trace), targets)


@np.errstate(all="ignore")
def backpropagate(trace: Trace, target: Target) -> Gradients:
    trace = trace.as_float()
    network, source = trace.network, trace.network.task.source
    if not network.blocks:
        raise StudioError("There is no block yet for a gradient to flow through.")
    loss, dy = loss_of(trace, target)
    if not np.isfinite(loss):
        raise StudioError("The loss is not a finite number, so it has no gradient.")
    waiting = {source: sealed(dy.reshape(trace.outputs[source].shape))}
    outputs, weights, walls = {}, {}, []
    for call, gradient, stops in walk_back(
        calls_of(network), trace.outputs, waiting, {*network.ids}
    ):
        outputs[call.id] = gradient
        names = [name for name, spec in network.steps[call.id].specs.items() if spec.trainable]
        if names and (found := weight_gradients(call, names, gradient, trace.outputs)):
            weights[call.id] = found
        walls += [call.id] * stops
    # Beside a wall, what comes round it on an arc would pass for the whole gradient.
    behind = _feeding(network, walls)
    outputs = {i: each for i, each in (outputs | waiting).items() if i not in behind}
    weights = {i: each for i, each in weights.items() if i not in behind}
    return Gradients(trace, target, loss, outputs, weights, tuple(walls))


def updated(network: Network, gradients: Gradients, rate: float) -> Network:
    """One step of gradient descent: w − rate × gradient, in every block that is not frozen."""
    changed = {}
    for block_id, found in gradients.weights.items():
        if not (block := network.block(block_id)).frozen:
            with np.errstate(all="ignore"):
                new = {name: stepped(block.weights[name], found[name], rate) for name in found}
            if not all(np.isfinite(each).all() for each in new.values()):
                raise StudioError(f"The weights of {block.name} would overflow. Lower the rate.")
            changed[block_id] = replace(block, weights=Weights(block.weights.arrays | new))
    if not changed:
        raise StudioError(
            "Nothing can learn: no block with weights gets a gradient, or all are frozen."
        )
    return replace(network, blocks=tuple(changed.get(b.id, b) for b in network.blocks))


def stepped(weights: Array, gradient: Array, rate: float) -> Array:
    return np.asarray(weights - np.float32(rate) * gradient, np.float32)


def _feeding(network: Network, ids: list[int]) -> set[int]:
    found: set[int] = set()
    for block_id in reversed(network.ids):
        if block_id in ids or (block_id in found and block_id != INPUT):
            found.update(network.steps[block_id].sources)
    return found


def _norm(arrays: dict[str, Array]) -> float:
    return float(sum(np.square(each, dtype=np.float64).sum() for each in arrays.values()) ** 0.5)
