"""Every block's output for one batch."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from cnnstudio.core.arrays import Array, sealed, shorten_buffers, with_batch_last
from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.forward import batch_shape, checked_output, forward_pass

if TYPE_CHECKING:
    from cnnstudio.core.network import Network

_FEW_VALUES = 2000
_FLOAT = np.dtype(np.float32)


class Trace(Mapping[str, Array]):
    """Outputs by block name. A faulty block and those that depend on it have none.

    Given an `earlier` trace, only the blocks downstream of a change are computed. For an int8
    network, `integers` has the rounded outputs by block id, and `outputs` what they stand for.
    """

    @np.errstate(all="ignore")
    def __init__(self, network: Network, batch: Array, earlier: Trace | None = None) -> None:
        self.network, self.batch = network, batch
        self._integers: dict[int, Array] = {}
        self.integers: Mapping[int, Array] = self._integers
        if earlier and not (earlier.batch is batch and earlier.network.input == network.input):
            earlier = None
        if earlier and (network.is_int8 or earlier.integers):
            earlier = None
        if batch.size > _FEW_VALUES:
            shorten_buffers()
        kept = earlier._kept_for(network) if earlier else {INPUT: first_output(network, batch)}
        self.outputs: Mapping[int, Array] = kept
        compute = self._compute
        if network.is_int8:
            kept[INPUT], compute = self._rounded(INPUT, kept[INPUT]), self._compute_int8
        self.faults = forward_pass(network, kept, compute)

    def _compute_int8(self, block: Block, x: Any) -> Array:
        """A block that is fused into a later one is computed in floats, only to be looked at."""
        plan = self.network.int8_plan
        if (integers := plan.integers_of(block.id, self._integers)) is None:
            return self._rounded(block.id, self._compute(block, x))
        self._integers[block.id] = integers
        return sealed(plan.grids[block.id].real(integers))

    def _rounded(self, block_id: int, real: Array) -> Array:
        if (grid := self.network.int8_plan.grids.get(block_id)) is None:
            return real
        self._integers[block_id] = grid.integers(real)
        return sealed(grid.real(self.integers[block_id]))

    def _compute(self, block: Block, x: Any) -> Array:
        """For one sample, setting a kernel up takes longer than running it, so is done once."""
        shape = x.shape if type(x) is not tuple else batch_shape(x)
        if (ready := block.prepared.get(shape)) is None:
            expected = (len(self.batch), *(self.network.steps[block.id].shape or ()))
            ready = block.layer.forward_for(shape, **block.weights.arrays), expected
            if len(self.batch) == 1:
                block.prepared.clear()
                block.prepared[shape] = ready
        run, expected = ready
        y = run(x)
        if type(y) is not np.ndarray or y.dtype is not _FLOAT or y.shape != expected:
            return checked_output(y, expected)
        y.setflags(False)  # type: ignore[call-arg]  # `write=False` takes thrice as long
        return y

    def _kept_for(self, network: Network) -> dict[int, Array]:
        """The outputs that an edit has left as they are."""
        kept = {INPUT: self.outputs[INPUT]}
        for block in network.blocks:
            step = network.steps[block.id]
            if step.shape and block.id in self.outputs and kept.keys() >= {*step.sources}:
                then = self.network.block(block.id)
                is_same = then.weights is block.weights and then.layer == block.layer
                if is_same and self.network.steps[block.id].sources == step.sources:
                    kept[block.id] = self.outputs[block.id]
        return kept

    def as_float(self) -> Trace:
        """The same input without int8's rounding, under which sums and slopes would not add up."""
        return self._in_floats if self.network.is_int8 else self

    @cached_property
    def _in_floats(self) -> Trace:
        return Trace(self.network.as_float(), self.batch)

    def check(self) -> None:
        """Raise the first fault, if there is one."""
        if self.faults:
            self.network.raise_first(self.faults)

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


def first_output(network: Network, batch: Array) -> Array:
    """What the first block gets."""
    values = network.input.standardise(batch)
    if len(values) > 1:
        return sealed(with_batch_last(values))
    return values if values.dtype is _FLOAT and not values.flags.writeable else sealed(values)
