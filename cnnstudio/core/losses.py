"""How wrong a batch of answers is. Each gives the mean loss, and its gradient for the answers."""

import numpy as np

from cnnstudio.core.arrays import Array

# A probability below exp of this changes nothing, and its subnormal gradients would be slow.
_NEGLIGIBLE = -30


def cross_entropy(logits: Array, targets: Array) -> tuple[float, Array]:
    """Softmax, then −log of the right class's probability. The gradient is p − y."""
    right = np.arange(len(logits)), targets
    lowered = logits - logits.max(1, keepdims=True)
    probabilities = np.exp(np.maximum(lowered, _NEGLIGIBLE))
    totals = probabilities.sum(1)
    probabilities /= totals[:, None]
    probabilities[right] -= 1
    probabilities /= len(logits)
    return float((np.log(totals) - lowered[right]).sum()) / len(logits), probabilities


def binary_cross_entropy(logits: Array, targets: Array) -> tuple[float, Array]:
    """Each logit answers yes or no: to class 1 if it is alone, or else to its own class."""
    yes = targets[:, None] == (np.arange(logits.shape[1]) if logits.shape[1] > 1 else 1)
    small = np.exp(np.maximum(-np.abs(logits), _NEGLIGIBLE))
    losses = np.maximum(logits, 0) - logits * yes + np.log1p(small)
    probabilities = np.where(logits < 0, small, 1) / (1 + small)
    return float(losses.sum()) / len(logits), (probabilities - yes) / len(logits)


def squared_error(answers: Array, targets: Array) -> tuple[float, Array]:
    errors = answers - targets.reshape(answers.shape)
    return float(np.square(errors, dtype=np.float64).mean()), errors * (2 / errors.size)
