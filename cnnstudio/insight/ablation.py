"""What a network does without a channel or a block. The variants are for viewing, not saving."""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.axis import Axis
from cnnstudio.core.block import Block
from cnnstudio.core.errors import StudioError
from cnnstudio.core.forward import batch_shape
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.weights import Weight, Weights
from cnnstudio.core.window import Window

# One object for every bypassed block, since a trace tells weights apart by identity.
_NO_WEIGHTS = Weights()


@dataclass(frozen=True)
class Ablation:
    muted: frozenset[tuple[int, int]] = frozenset()  # (block id, channel)
    bypassed: frozenset[int] = frozenset()

    def __bool__(self) -> bool:
        return bool(self.muted or self.bypassed)


class Bypassed(Layer, piecewise_linear=True):
    """Passes its input on."""

    def window(self, shape: Shape) -> Window:
        return Window.over(shape)

    def formula(self, shape: Shape) -> str:
        return "y = x (bypassed)"

    def forward(self, x: Array) -> Array:
        return x

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return dy


class Muted(Layer):
    """The `inner` layer, with zeros in some channels of its output."""

    inner: Layer
    channels: tuple[int, ...]

    def output_shape(self, shape: Any, /) -> Shape:
        return self.inner.output_shape(shape)

    def weights(self, shape: Any, /) -> dict[str, Weight]:
        return self.inner.weights(shape)

    def window(self, shape: Any, /) -> Window | None:
        return self.inner.window(shape)

    def transposed_window(self, shape: Any, /) -> Window | None:
        return self.inner.transposed_window(shape)

    def labelled_axes(self, shape: Any, /) -> tuple[Axis, ...]:
        return self.inner.labelled_axes(shape)

    def macs(self, shape: Any, /) -> int:
        return self.inner.macs(shape)

    def formula(self, shape: Any, /) -> str:
        return self.inner.formula(shape)

    def forward(self, x: Any, /, **weights: Array) -> Array:
        return self._silenced(self._unmuted(x, weights))

    # The inner layer's gradients need the output that it really gave.
    def backward(self, dy: Array, x: Any, y: Array, /, **weights: Array) -> Any:
        backward = self.inner.backward_for(batch_shape(x), **weights)
        return backward(self._silenced(dy), x, self._unmuted(x, weights))

    def gradients(self, dy: Array, x: Any, y: Array, /, **weights: Array) -> dict[str, Array]:
        gradients = self.inner.gradients_for(batch_shape(x), **weights)
        return gradients(self._silenced(dy), x, self._unmuted(x, weights))

    def _unmuted(self, x: Any, weights: dict[str, Array]) -> Array:
        return self.inner.forward_for(batch_shape(x), **weights)(x)

    def _silenced(self, values: Array) -> Array:
        values = np.array(values)
        values[:, list(self.channels)] = 0
        return values


@cache
def _muted_kind(kind: type[Layer]) -> type[Muted]:
    """What a layer declares belongs to its class, so each kind needs a stand-in class."""

    class StandIn(
        Muted, category=kind.category, many=kind.many, piecewise_linear=kind.piecewise_linear
    ):
        pass

    StandIn.id, StandIn.__name__ = f"{kind.id} (muted)", kind.__name__
    return StandIn


def unmuted(layer: Layer) -> tuple[Layer, tuple[int, ...]]:
    """The layer that does the work, and its muted channels."""
    return (layer.inner, layer.channels) if isinstance(layer, Muted) else (layer, ())


def ablated(network: Network, ablation: Ablation) -> Network:
    """The network with stand-ins. Blocks and channels that are gone are passed over."""
    if not ablation:
        return network
    variant = _with_bypasses(network, ablation.bypassed)
    channels = defaultdict(list)
    for block_id, channel in sorted(ablation.muted):
        step = variant.steps.get(block_id)
        if step and step.sources and step.shape and 0 <= channel < step.shape[0]:
            channels[block_id].append(channel)

    def muted(block: Block) -> Block:
        if block.id not in channels:
            return block
        inner: type = type(block.layer)
        kind = _muted_kind(inner)
        return replace(block, layer=kind(inner=block.layer, channels=tuple(channels[block.id])))

    return replace(variant, blocks=tuple(map(muted, variant.blocks))) if channels else variant


def _with_bypasses(network: Network, ids: frozenset[int]) -> Network:
    names = ", ".join(block.name for block in network.blocks if block.id in ids)
    if not names:
        return network
    blocks = tuple(
        replace(block, layer=Bypassed(), weights=_NO_WEIGHTS, inputs=block.inputs[:1])
        if block.id in ids
        else block
        for block in network.blocks
    )
    variant = replace(network, blocks=blocks)
    for block in blocks:
        step = variant.steps[block.id]
        if network.steps[block.id].shape is None:
            continue
        if step.fault:
            raise StudioError(f"{names} cannot be bypassed. {block.name}: {step.fault.message}")
        for name, spec in step.specs.items():
            if (held := block.weights.shapes.get(name, ())) != spec.shape:
                raise StudioError(
                    f"{names} cannot be bypassed: the {name} of {block.name} is "
                    f"{shape_text(held)}, and would have to be {shape_text(spec.shape)}."
                )
    return variant
