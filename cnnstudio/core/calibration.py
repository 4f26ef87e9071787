"""The scales by which a network's floats stand for int8 values: real = scale · (int − zero)."""

import json
from collections.abc import Iterable
from typing import Annotated

import numpy as np

from cnnstudio.core.block import Block
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.options import Options, Range


class Calibration(Options):
    """It is kept beside the float weights. A block that it leaves out computes in floats."""

    # For the input and each block's output: its id, scale and zero point.
    activations: tuple[tuple[int, float, int], ...] = ()
    # For each weight: its block's id, its name, an axis, and a scale for each place along that.
    weights: Annotated[tuple[tuple[int, str, int, tuple[float, ...]], ...], Range(0)] = ()
    # For each weight whose zero points are not all 0: its block's id, its name, and one a scale.
    weight_zeros: tuple[tuple[int, str, tuple[int, ...]], ...] = ()
    # Of the blocks and weights that were calibrated, so that a later edit shows.
    checksum: str = ""


def checksum_of(spec: InputSpec, blocks: Iterable[Block]) -> str:
    """Of what the input's scaling and the blocks compute. Names, notes and groups are left out."""
    import xxhash

    digest = xxhash.xxh3_64()
    scaling = [np.ravel(each).astype(float).tolist() for each in (spec.mean, spec.deviation)]
    digest.update(json.dumps([spec.normalise, *scaling]).encode())
    for block in blocks:
        design = [block.id, block.layer.id, block.layer.option_values(), block.inputs]
        digest.update(json.dumps(design, sort_keys=True).encode())
        for name in sorted(block.weights):
            digest.update(np.ascontiguousarray(block.weights[name]).data)
    return digest.hexdigest()
