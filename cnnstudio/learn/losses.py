"""How wrong a batch of answers is, and the gradient that would make it less so."""

import math
import re
from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network

# A share below exp of this changes nothing, and its subnormal gradients would be slow.
_NEGLIGIBLE = -30


@dataclass(frozen=True)
class Loss:
    """Read at the block `source`. Scores have one row a sample."""

    source: int

    def __call__(self, scores: Array, targets: Array) -> tuple[float, Array]:
        """The mean over the batch, and its gradient."""
        raise NotImplementedError

    def classes(self, scores: Array) -> Array | None:
        return np.asarray(scores.argmax(1) if scores.shape[1] > 1 else scores[:, 0] > 0, np.intp)


class CrossEntropy(Loss):
    def __call__(self, scores: Array, targets: Array) -> tuple[float, Array]:
        right = np.arange(len(scores)), targets
        lowered = scores - scores.max(1, keepdims=True)
        shares = np.exp(np.maximum(lowered, _NEGLIGIBLE))
        totals = shares.sum(1)
        shares /= totals[:, None]
        shares[right] -= 1
        shares /= len(scores)
        return float((np.log(totals) - lowered[right]).sum()) / len(scores), shares


class BinaryCrossEntropy(Loss):
    """Each score answers yes or no: to class 1 if it is alone, or else to its own class."""

    def __call__(self, scores: Array, targets: Array) -> tuple[float, Array]:
        yes = targets[:, None] == (np.arange(scores.shape[1]) if scores.shape[1] > 1 else 1)
        small = np.exp(np.maximum(-np.abs(scores), _NEGLIGIBLE))
        losses = np.maximum(scores, 0) - scores * yes + np.log1p(small)
        shares = np.where(scores < 0, small, 1) / (1 + small)
        return float(losses.sum()) / len(scores), (shares - yes) / len(scores)


class SquaredError(Loss):
    def __call__(self, scores: Array, targets: Array) -> tuple[float, Array]:
        errors = scores - targets.reshape(scores.shape)
        return float(np.square(errors, dtype=np.float64).mean()), errors * (2 / errors.size)

    def classes(self, scores: Array) -> None:
        return None


def loss_for(network: Network, targets: Array) -> Loss:
    """A last Softmax or Sigmoid is folded into the loss, where it cannot round to 0 or 1."""
    last = network.ids[-1]
    if targets.dtype.kind == "f":
        return SquaredError(last)
    while _kind(network, last) == "flatten":
        last = network.steps[last].sources[0]
    kind, is_single = _kind(network, last), math.prod(network.output_shape or ()) == 1
    if kind in ("softmax", "logsoftmax"):
        if is_single:
            raise StudioError(
                f"{network.name_of(last)} gets one number, so its answer never changes. "
                "Give it one number a class, or use Sigmoid."
            )
        return CrossEntropy(network.steps[last].sources[0])
    if kind == "sigmoid":
        return BinaryCrossEntropy(network.steps[last].sources[0])
    return (BinaryCrossEntropy if is_single else CrossEntropy)(network.ids[-1])


def _kind(network: Network, block_id: int) -> str:
    """'logsoftmax' for any plugin's 'acme.log_softmax', unless options make it something else."""
    if block_id == INPUT or (layer := network.block(block_id).layer).options:
        return ""
    return re.sub(r".*\.|[_-]", "", layer.id).lower()
