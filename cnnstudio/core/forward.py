"""The forward pass: each block in turn, on the outputs of the blocks that it reads."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed, shape_text
from cnnstudio.core.block import Block
from cnnstudio.core.errors import PLUGIN_FAILURES, Fault
from cnnstudio.core.layer import Layer

if TYPE_CHECKING:
    from cnnstudio.core.network import Network

Compute = Callable[[Block, Any], Array]  # gives a block's output for its input


def forward_pass(network: Network, outputs: dict[int, Array], compute: Compute) -> dict[int, Fault]:
    """Adds the outputs that `outputs` lacks, and gives the faults. A fault stops its readers."""
    faults: dict[int, Fault] = {}
    steps = network.steps
    for block in network.blocks:
        if (block_id := block.id) in outputs:
            continue
        step = steps[block_id]
        sources = step.sources
        if step.fault:
            faults[block_id] = step.fault
        elif not faults or outputs.keys() >= {*sources}:
            x = outputs[sources[0]] if len(sources) == 1 else tuple([outputs[i] for i in sources])
            try:
                outputs[block_id] = compute(block, x)
            except PLUGIN_FAILURES as error:
                faults[block_id] = Fault.of(error, block.layer)
    return faults


def forward(layer: Layer, x: Any, weights: Mapping[str, Array], expected: Shape) -> Array:
    """A layer's output by its fast path, held to the shape that it promised."""
    return checked_output(layer.forward_for(batch_shape(x), **weights)(x), expected)


def batch_shape(x: Any) -> Any:
    """The shape that a fast path takes: for several inputs, one shape each."""
    return tuple([each.shape for each in x]) if type(x) is tuple else x.shape


def checked_output(y: Any, expected: Shape) -> Array:
    """What a layer returned, as read-only float32."""
    if not isinstance(y, np.ndarray) or y.dtype.kind not in "fiub":
        found = f"{y.dtype} values" if isinstance(y, np.ndarray) else type(y).__name__
        raise TypeError(f"forward must return an array of real numbers, not {found}")
    if y.shape != expected:
        raise ValueError(
            f"forward returned the shape {shape_text(y.shape)}, but output_shape promises "
            f"{shape_text(expected)} (batch first)"
        )
    return sealed(y)
