"""Regression on numbers of any size: learn them at size 1, and let the last Dense scale back."""

from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array, sealed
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

    @classmethod
    def of(cls, network: Network, targets: Array) -> "Units":
        last = network.blocks[-1] if network.blocks else None
        if targets.dtype.kind != "f" or last is None or last.frozen:
            return cls()
        mean = targets.mean(0, np.float64)
        deviation = float(np.std(targets - mean)) or 1.0
        low, high = _USUAL_DEVIATIONS
        is_usual = low <= deviation <= high and np.abs(mean).max() <= _USUAL_MEAN
        if is_usual or last.layer.id != "cnnstudio.dense" or "bias" not in last.weights:
            return cls()
        return cls(last.id, mean, deviation)

    def targets(self, given: Array) -> Array:
        return given if self.block is None else sealed((given - self.mean) / self.deviation)

    def inward(self, network: Network) -> Network:
        # A Dense that has never been trained has no bias yet, and already answers at size 1.
        if self.block is None or not (weights := network.block(self.block).weights)["bias"].any():
            return network
        matrix, bias = weights["matrix"] / self.deviation, self.targets(weights["bias"])
        return network.with_weights(self.block, matrix=matrix, bias=bias)

    def outward(self, weights: BlockWeights) -> BlockWeights:
        if self.block is None:
            return weights
        matrix, bias = (weights[self.block][name] * self.deviation for name in ("matrix", "bias"))
        return weights | {self.block: {"matrix": sealed(matrix), "bias": sealed(bias + self.mean)}}
