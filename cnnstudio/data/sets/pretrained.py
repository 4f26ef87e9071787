"""A trained network whose frozen blocks serve a new data set."""

from dataclasses import replace

import numpy as np

from cnnstudio.core.block import Block
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sets.dataset import DataSet

OUTPUT_OPTIONS = {"cnnstudio.dense": "units", "cnnstudio.conv": "filters"}

# Measured on public models: rightly scaled pictures give 0.2 to 0.8, and too faint ones under 0.1.
_TOO_ALIKE = 0.12
_TRIED = 8


def head_of(network: Network) -> Block | None:
    """The last block that sets how many outputs there are."""
    return next((b for b in reversed(network.blocks) if b.layer.id in OUTPUT_OPTIONS), None)


def is_pretrained(network: Network) -> bool:
    return any(block.frozen and block.weights for block in network.blocks)


def frozen_but_head(network: Network) -> Network:
    if (head := head_of(network)) is None:
        raise StudioError("Fine-tuning needs a last Dense or Conv to train.")
    return replace(network, blocks=tuple(replace(b, frozen=b is not head) for b in network.blocks))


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
