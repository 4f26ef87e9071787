"""Backpropagation: the chain rule, from one block's output towards the input."""

from collections.abc import Iterator, Mapping, Sequence, Set
from typing import Any, NamedTuple

from cnnstudio.core.arrays import Array, Shape, sealed, shape_text
from cnnstudio.core.errors import PLUGIN_FAILURES, Fault, StudioError
from cnnstudio.core.forward import batch_shape
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network


class Call(NamedTuple):
    """A block as it ran. While training, `layer` may be a stand-in for `owner`."""

    id: int
    name: str
    owner: Layer
    layer: Layer
    sources: tuple[int, ...]
    weights: Mapping[str, Array]
    shape: Shape
    work: int  # a sample's, as in `Step.work`

    def inputs(self, outputs: Mapping[int, Array]) -> Any:
        if self.owner.many:
            return tuple(outputs[source] for source in self.sources)
        return outputs[self.sources[0]]

    def failure(self, error: BaseException) -> StudioError:
        return StudioError(f"{self.name}: {Fault.of(error, self.owner).message}")


def calls_of(network: Network) -> list[Call]:
    return [
        Call(
            b.id,
            b.name,
            b.layer,
            b.layer,
            step.sources,
            b.weights.arrays,
            step.shape or (),
            step.work,
        )
        for b in network.blocks
        for step in [network.steps[b.id]]
    ]


def walk_back(
    calls: Sequence[Call],
    outputs: Mapping[int, Array],
    waiting: dict[int, Array],
    wanted: Set[int],
) -> Iterator[tuple[Call, Array, bool]]:
    """Each call that a gradient reaches, last first, with that gradient and whether it stops there.

    `waiting` holds the gradients not yet passed on, so the input's is left in it. No work is
    done for outputs that are not `wanted`.
    """
    for call in reversed(calls):
        if (dy := waiting.pop(call.id, None)) is None:
            continue
        dxs = [] if wanted.isdisjoint(call.sources) else input_gradients(call, dy, outputs)
        yield call, dy, pass_on(call, dxs, waiting, wanted)


def pass_on(
    call: Call, dxs: Sequence[Array | None], waiting: dict[int, Array], wanted: Set[int]
) -> bool:
    """Hands the gradients of a call's inputs to their sources. Says whether one is missing."""
    stops = False
    for source, dx in zip(call.sources, dxs, strict=False):
        if source not in wanted:
            continue
        if dx is None:
            stops = True
        else:
            # An output that several blocks read collects the gradient of each.
            waiting[source] = sealed(waiting[source] + dx) if source in waiting else dx
    return stops


def input_gradients(call: Call, dy: Array, outputs: Mapping[int, Array]) -> list[Array | None]:
    try:
        x = call.inputs(outputs)
        found = call.layer.backward_for(batch_shape(x), **call.weights)(dy, x, outputs[call.id])
        return checked_inputs(call, found, x)
    except PLUGIN_FAILURES as error:
        raise call.failure(error) from error


def weight_gradients(
    call: Call, names: Sequence[str], dy: Array, outputs: Mapping[int, Array]
) -> dict[str, Array]:
    """The gradients that the layer gives, of the weights with these names."""
    try:
        x = call.inputs(outputs)
        given = call.layer.gradients_for(batch_shape(x), **call.weights)(dy, x, outputs[call.id])
        return checked_weights(call, names, given)
    except PLUGIN_FAILURES as error:
        raise call.failure(error) from error


def checked(gradient: Any, shape: Shape, method: str) -> Array:
    """Broadcasting would hide a gradient of the wrong shape, and train on it."""
    values = sealed(gradient)
    if values.shape != shape:
        raise ValueError(
            f"{method} returned the shape {shape_text(values.shape) or '()'}, "
            f"but {shape_text(shape)} is needed"
        )
    return values


def checked_inputs(call: Call, found: Any, x: Any) -> list[Array | None]:
    if found is None:
        return [None] * len(call.sources)
    if not call.owner.many:
        return [checked(found, x.shape, "backward")]
    if len(found) != len(x):
        raise ValueError("backward must return one gradient for each input")
    return [
        None if dx is None else checked(dx, each.shape, "backward")
        for each, dx in zip(x, found, strict=True)
    ]


def checked_weights(call: Call, names: Sequence[str], given: Any) -> dict[str, Array]:
    return {
        name: checked(given[name], call.weights[name].shape, "gradients")
        for name in names
        if name in given
    }
