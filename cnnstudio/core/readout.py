"""A trace's values in words."""

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.trace import Trace

_AXES = {1: ("value",), 2: ("channel", "position"), 3: ("channel", "row", "column")}


def are_probabilities(scores: Array) -> bool:
    return bool(scores.min() >= 0 and np.allclose(scores.sum(-1), 1, atol=1e-3))


def verdict(trace: Trace) -> str:
    """The first sample's class, such as '7 (99%)'; empty if the network names none."""
    return "".join(leading_classes(trace, 1))


def leading_classes(trace: Trace, count: int) -> list[str]:
    network = trace.network
    scores = trace.outputs.get(network.ids[-1])
    if scores is None or network.ids[-1] == INPUT or len(network.class_names) < 2:
        return []
    if not np.isfinite(scores).all():
        return []
    has_shares = are_probabilities(scores)
    return [
        network.class_names[i] + (f" ({scores[0, i]:.0%})" if has_shares else "")
        for i in np.argsort(-scores[0], kind="stable")[:count]
    ]


def cell_name(cell: tuple[int, ...]) -> str:
    return ", ".join(f"{axis} {i}" for axis, i in zip(_AXES[len(cell)], cell, strict=True))
