"""Every block's output for one batch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, batch_last, sealed, shape_text, shorten_buffers
from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.errors import PLUGIN_FAILURES, Fault, StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.plan import Step

if TYPE_CHECKING:
    from cnnstudio.core.network import Network

_FEW_VALUES = 2000


class Trace(Mapping[str, Array]):
    """Outputs by block name. A faulty block and those that depend on it have none.

    Given an `earlier` trace, only the blocks downstream of a change are computed.
    """

    @np.errstate(all="ignore")
    def __init__(self, network: Network, batch: Array, earlier: Trace | None = None) -> None:
        self.network, self.batch = network, batch
        if earlier and not (earlier.batch is batch and earlier.network.input == network.input):
            earlier = None
        if batch.size > _FEW_VALUES:
            shorten_buffers()
        first = earlier.outputs[INPUT] if earlier else _first_output(network, batch)
        self.outputs: dict[int, Array] = {INPUT: first}
        self.faults: dict[int, Fault] = {}
        steps, outputs, faults = network.steps, self.outputs, self.faults
        for block in network.blocks:
            step = steps[block.id]
            if step.fault:
                faults[block.id] = step.fault
            if faults and (step.fault or not all(source in outputs for source in step.sources)):
                continue
            if earlier and earlier._has_computed(block, [outputs[i] for i in step.sources]):
                outputs[block.id] = earlier.outputs[block.id]
                continue
            try:
                x = outputs[step.sources[0]]
                if run := block.prepared.get(x.shape):
                    outputs[block.id] = y = run(x)
                    y.setflags(False)  # type: ignore[call-arg]
                else:
                    outputs[block.id] = self._compute(block, step)
            except PLUGIN_FAILURES as error:
                faults[block.id] = Fault.of(error, block.layer)

    def _compute(self, block: Block, step: Step) -> Array:
        inputs = tuple([self.outputs[source] for source in step.sources])
        layer, weights, x = block.layer, block.weights.arrays, inputs[0]
        # For one sample, a built-in kernel is quicker than the Python round it. So such a layer
        # has `forward_for(shape, **weights)`: its `forward` with all that needs no input done
        # already. An inherited one is not used, since a subclass may have changed `forward`.
        if len(x) == 1 and not layer.many and (prepare := vars(type(layer)).get("forward_for")):
            block.prepared.clear()
            block.prepared[x.shape] = run = prepare(layer, x.shape, **weights)
            return sealed(run(x))
        return forward(layer, inputs if layer.many else x, weights, (len(x), *(step.shape or ())))

    def _has_computed(self, block: Block, inputs: list[Array]) -> bool:
        if block.id not in self.outputs:
            return False
        then = self.network.block(block.id)
        sources = self.network.steps[block.id].sources
        return (
            then.layer == block.layer
            and then.weights is block.weights
            and [id(self.outputs[source]) for source in sources] == [id(x) for x in inputs]
        )

    def check(self) -> None:
        """Raise the first fault, if there is one."""
        for block_id, fault in self.faults.items():
            raise StudioError(f"{self.network.name_of(block_id)}: {fault.message}")

    @property
    def output(self) -> Array:
        """The last block's output."""
        self.check()
        return self.outputs[self.network.ids[-1]]

    def __getitem__(self, name: str) -> Array:
        block_id = self.network.ids_by_name[name]
        if block_id not in self.outputs:
            self.check()
        return self.outputs[block_id]

    def __contains__(self, name: object) -> bool:
        return any(name == computed for computed in self)

    def __iter__(self) -> Iterator[str]:
        return (block.name for block in self.network.blocks if block.id in self.outputs)

    def __len__(self) -> int:
        return len(self.outputs) - 1

    def __bool__(self) -> bool:
        return True


def _first_output(network: Network, batch: Array) -> Array:
    values = network.input.standardise(batch)
    return sealed(batch_last(values) if len(values) > 1 else values)


def forward(layer: Layer, x: Any, weights: Mapping[str, Array], expected: Shape) -> Array:
    """A layer's output as read-only float32, held to the shape that it promised."""
    y = layer.forward(x, **weights)
    if not isinstance(y, np.ndarray) or y.dtype.kind not in "fiub":
        found = f"{y.dtype} values" if isinstance(y, np.ndarray) else type(y).__name__
        raise TypeError(f"forward must return an array of real numbers, not {found}")
    if y.shape != expected:
        raise ValueError(
            f"forward returned the shape {shape_text(y.shape)}, but output_shape promises "
            f"{shape_text(expected)} (batch first)"
        )
    return sealed(y)
