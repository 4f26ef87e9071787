"""Regression on numbers of any size: learn them at size 1, and let the last block scale back."""

from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.measuring import offset_weight
from cnnstudio.core.network import Network
from cnnstudio.learn.events import BlockWeights

_USUAL_DEVIATIONS = (0.1, 3)
_USUAL_MEAN = 3


@dataclass(frozen=True, eq=False)
class Units:
    """What is learned is (target − mean) / deviation. Without a block, nothing is scaled."""

    block: int | None = None
    mean: Array | float = 0.0
    deviation: float = 1.0
    bias: str = ""  # the name of the block's weight that is added to its output

    @classmethod
    def of(cls, network: Network, targets: Array) -> "Units":
        last = network.blocks[-1] if network.blocks else None
        if targets.dtype.kind != "f" or network.task.mask_classes or last is None or last.frozen:
            return cls()
        mean = targets.mean((0, *range(2, targets.ndim)), np.float64, keepdims=True)[0]
        deviation = float(np.std(targets - mean)) or 1.0
        low, high = _USUAL_DEVIATIONS
        is_usual = low <= deviation <= high and np.abs(mean).max() <= _USUAL_MEAN
        if is_usual or not (bias := offset_weight(last.layer, network.steps[last.id])):
            return cls()
        return cls(last.id, mean, deviation, bias)

    def targets(self, given: Array) -> Array:
        return given if self.block is None else sealed((given - self.mean) / self.deviation)

    def inward(self, network: Network) -> Network:
        # A block that has never been trained has no bias yet, and already answers at size 1.
        if (
            self.block is None
            or not (weights := network.block(self.block).weights)[self.bias].any()
        ):
            return network
        scaled = {name: values / self.deviation for name, values in weights.items()}
        scaled[self.bias] = (weights[self.bias] - np.ravel(self.mean)) / self.deviation
        return network.with_weights(self.block, **scaled)

    def outward(self, weights: BlockWeights) -> BlockWeights:
        if self.block is None:
            return weights
        scaled = {name: values * self.deviation for name, values in weights[self.block].items()}
        scaled[self.bias] = scaled[self.bias] + np.ravel(self.mean)
        return weights | {self.block: {name: sealed(values) for name, values in scaled.items()}}
