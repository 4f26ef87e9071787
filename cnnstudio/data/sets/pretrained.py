"""A trained network whose frozen blocks serve a new data set."""

import numpy as np

from cnnstudio.core.head import head_of
from cnnstudio.core.network import Network
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sets.dataset import DataSet

# Measured on public models: rightly scaled pictures give 0.2 to 0.8, and too faint ones under 0.1.
_TOO_ALIKE = 0.12
_TRIED = 8


def wants_bytes(network: Network, data: DataSet) -> bool:
    """Whether it was trained on pixels from 0 to 255, which a file seldom says.

    From 0 to 1, every picture then looks black to it.
    """
    spec = network.input
    is_unscaled = (spec.black, spec.white, spec.mean, spec.deviation) == (0, 1, 0, 1)
    if data.kind == "values" or not is_unscaled or spec.normalise != "no":
        return False
    spread = _spread_of_features(network, data)
    if not spread < _TOO_ALIKE:
        return False
    return _spread_of_features(network.with_input(white=255.0), data) > max(4 * spread, _TOO_ALIKE)


def _spread_of_features(network: Network, data: DataSet) -> float:
    """How much what the head gets differs between samples, as a share of its size."""
    head = head_of(network) or network.blocks[-1]
    source = network.steps[head.id].sources[0]
    batch = np.stack([prepare(sample, network.input) for sample in data.some(_TRIED)])
    parts = [trace.outputs.get(source) for trace in network.traces(batch)]
    features = np.concatenate([part for part in parts if part is not None] or [np.zeros(1)])
    size = np.square(features, dtype=np.float64).mean()
    return float(np.sqrt(features.var(0, np.float64).mean() / size)) if size else 0.0
