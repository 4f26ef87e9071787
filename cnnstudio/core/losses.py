"""How wrong a batch of answers is. Each gives the mean loss, and its gradient for the answers."""

import numpy as np

from cnnstudio.core.arrays import Array

# A probability below exp of this changes nothing, and its subnormal gradients would be slow.
_NEGLIGIBLE = -30


def cross_entropy(
    logits: Array, targets: Array, weights: Array | None = None
) -> tuple[float, Array]:
    """Softmax, then −log of the right class's probability. The gradient is p − y."""
    right = np.arange(len(logits)), targets
    lowered = logits - logits.max(1, keepdims=True)
    probabilities = np.exp(np.maximum(lowered, _NEGLIGIBLE))
    totals = probabilities.sum(1)
    probabilities /= totals[:, None]
    probabilities[right] -= 1
    return _mean(np.log(totals) - lowered[right], probabilities, weights)


def binary_cross_entropy(
    logits: Array, targets: Array, weights: Array | None = None
) -> tuple[float, Array]:
    """Each logit answers yes or no: to class 1 if it is alone, or else to its own class."""
    yes = targets[:, None] == (np.arange(logits.shape[1]) if logits.shape[1] > 1 else 1)
    small = np.exp(np.maximum(-np.abs(logits), _NEGLIGIBLE))
    losses = np.maximum(logits, 0) - logits * yes + np.log1p(small)
    probabilities = np.where(logits < 0, small, 1) / (1 + small)
    return _mean(losses.sum(1), probabilities - yes, weights)


def squared_error(answers: Array, targets: Array) -> tuple[float, Array]:
    errors = answers - targets.reshape(answers.shape)
    return float(np.square(errors, dtype=np.float64).mean()), errors * (2 / errors.size)


def _mean(losses: Array, gradient: Array, weights: Array | None) -> tuple[float, Array]:
    """`weights` has one for each sample."""
    if weights is not None:
        losses, gradient = losses * weights, gradient * weights[:, None]
    gradient /= len(losses)
    return float(losses.sum()) / len(losses), gradient
