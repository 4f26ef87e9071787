"""Shapes, counts and faults of a chain, found without computing or allocating anything."""

from __future__ import annotations

import math
import operator
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from cnnstudio.core.arrays import BYTES_PER_VALUE, Shape, compact, shape_text
from cnnstudio.core.axis import Axis
from cnnstudio.core.block import INPUT, INPUT_NAME, Block
from cnnstudio.core.errors import PLUGIN_FAILURES, Fault, Fix, ShapeError
from cnnstudio.core.layer import Layer
from cnnstudio.core.limits import MAX_ACTIVATIONS, MAX_MACS, MAX_READS, MAX_WEIGHTS
from cnnstudio.core.weights import Weight
from cnnstudio.core.window import Window, axes_of

_WORK_A_VALUE = 20


@dataclass(frozen=True)
class Step:
    """What is known of a block in its place. `shape` is None after a fault here or upstream."""

    sources: tuple[int, ...] = ()
    shape: Shape | None = None
    input_shape: Any = None  # as the layer's methods take it: a tuple of shapes for `many`
    specs: dict[str, Weight] = field(default_factory=dict)
    window: Window | None = None
    macs: int = 0
    fault: Fault | None = None
    transposed_window: Window | None = None  # only where there is no `window`
    axes: tuple[Axis, ...] = ()
    layer: Layer | None = None  # in place of the block's, which was for another sample rate
    parameters: int = field(init=False)
    stored: int = field(init=False)  # weights that are not trained, such as batch norm's statistics
    values: int = field(init=False)
    # The cells under every position of the window. With few filters, they set the time.
    reads: int = field(init=False)

    def __post_init__(self) -> None:
        sizes, reads = {True: 0, False: 0}, 0
        for spec in self.specs.values():
            sizes[bool(spec.trainable)] += spec.size
        if self.window and len(self.sources) == 1:
            stops = self.window.positions(axes_of(self.input_shape))
            channels = self.input_shape[0] if len(self.input_shape) > 1 else 1
            reads = channels * math.prod(self.window.size) * math.prod(stops)
        values = math.prod(self.shape) if self.shape else 0
        vars(self).update(parameters=sizes[True], stored=sizes[False], values=values, reads=reads)

    @property
    def work(self) -> int:
        """About how long a sample takes, counted in multiply-accumulates."""
        return self.macs + _WORK_A_VALUE * self.values

    @property
    def memory(self) -> int:
        return self.values * BYTES_PER_VALUE


def plan_chain(
    input_shape: Shape, blocks: Iterable[Block], known: Mapping[int, Step], rate: float | None
) -> dict[int, Step]:
    """A step for the input and for each block, by id and in order.

    `known` holds earlier steps of blocks whose layer is the same. They serve if the input is too.
    """
    steps = {INPUT: Step(shape=input_shape)}
    names, rates = {INPUT: INPUT_NAME}, {INPUT: rate} if rate else {}
    previous, weights, activations, macs, reads = INPUT, 0, 0, 0, 0
    for block in blocks:
        sources, layer = block.sources(previous), block.layer
        shapes = [shape for source in sources if (shape := steps[source].shape)]
        if len(shapes) < len(sources):
            step = Step(sources)
        else:
            try:
                if block.layer.many and len(sources) < 2:
                    raise _needs_second_input(block.layer, sources[0], steps, names)
                if rate := rates.get(sources[0]):
                    layer = _at_rate(layer, rate)
                given, old = tuple(shapes) if block.layer.many else shapes[0], known.get(block.id)
                is_known = old and old.sources == sources and old.input_shape == given
                if is_known and layer is block.layer:
                    step = known[block.id]
                else:
                    step = plan_layer(layer, shapes, sources)
                if rate and (rate := _rate_after(step, shapes[0], rate)):
                    rates[block.id] = rate
                _check_limits(step, weights, activations)
                macs, reads = _within_work(macs + step.macs, reads + step.reads)
            except PLUGIN_FAILURES as error:
                step = Step(sources, fault=Fault.of(error, block.layer))
        if layer is not block.layer:
            step = replace(step, layer=layer)
        weights += step.parameters + step.stored
        activations += step.values
        steps[block.id], names[block.id], previous = step, block.name, block.id
    return steps


def plan_layer(layer: Layer, shapes: list[Shape], sources: tuple[int, ...] = ()) -> Step:
    if not layer.many and len(shapes) > 1:
        raise ShapeError(f"This block takes one input, but {len(shapes)} are wired to it.")
    given = tuple(shapes) if layer.many else shapes[0]
    shape = tuple(map(operator.index, layer.output_shape(given)))
    if not 1 <= len(shape) <= 3 or min(shape) < 1:
        raise ValueError(f"output_shape gave {shape}; it must give one to three positive sizes")
    specs, window = dict(layer.weights(given)), layer.window(given)
    if not all(isinstance(spec, Weight) for spec in specs.values()):
        raise TypeError("weights must give a Weight for each name, not an array")
    rank = max(len(axes_of(each)) for each in shapes)
    transposed = None if window else layer.transposed_window(given)
    for name, each in (("window", window), ("transposed_window", transposed)):
        if each is not None and not (isinstance(each, Window) and len(each.size) == rank):
            raise TypeError(f"{name} must give Window.over(shape, ...) or None")
    if (axes := tuple(layer.labelled_axes(given))) and shape[1:] != tuple(
        len(axis.values) if isinstance(axis, Axis) else None for axis in axes
    ):
        raise TypeError("labelled_axes must give an Axis for each axis, with one value a cell")
    macs = int(layer.macs(given))
    return Step(sources, shape, given, specs, window, macs, None, transposed, axes)


def _at_rate(layer: Layer, rate: float) -> Layer:
    found = layer.at_sample_rate(rate)
    if type(found) is not type(layer):
        raise TypeError("at_sample_rate must give a layer of the same class")
    return layer if found is layer or found == layer else found


def _rate_after(step: Step, before: Shape, rate: float) -> float | None:
    """A signal's rate after a block, as far as its window tells."""
    if len(before) != 2 or len(shape := step.shape or ()) != 2:
        return None
    if step.window:
        return rate * step.window.repeat[0] / step.window.stride[0]
    if step.transposed_window:
        return rate * step.transposed_window.stride[0]
    # Without a window, a block that does no sums has cut or padded, and one that does has resized.
    return rate * shape[1] / before[1] if step.macs else rate


def _check_limits(step: Step, weights_before: int, activations_before: int) -> None:
    weights = step.parameters + step.stored
    if weights_before + weights > MAX_WEIGHTS:
        raise ShapeError(
            f"This block needs {weights:,} weights, which takes the network past the limit of "
            f"{MAX_WEIGHTS:,}."
        )
    if activations_before + step.values > MAX_ACTIVATIONS:
        raise ShapeError(
            f"This block's output of {shape_text(step.shape or ())} takes the network's maps past "
            f"the limit of {MAX_ACTIVATIONS:,} values."
        )
    if step.window and any(step.window.before + step.window.after):
        # With a long stride, a small output can come from a vast padded copy of the input.
        shape = max(step.input_shape, key=len) if len(step.sources) > 1 else step.input_shape
        padded = (shape[0], *step.window.padded(shape[1:])) if len(shape) > 1 else shape
        if math.prod(padded) > MAX_ACTIVATIONS:
            raise ShapeError(
                f"With its padding the input is {shape_text(padded)}, which is past the limit of "
                f"{MAX_ACTIVATIONS:,} values."
            )


def _within_work(macs: int, reads: int) -> tuple[int, int]:
    if macs > MAX_MACS:
        raise ShapeError(
            f"This block takes the network to {compact(macs)} MACs a sample, past the limit of "
            f"{compact(MAX_MACS)}. Is a size mistyped?"
        )
    if reads > MAX_READS:
        raise ShapeError(
            f"With this block the network's windows read {compact(reads)} cells a sample, past "
            f"the limit of {compact(MAX_READS)}. Is a size mistyped?"
        )
    return macs, reads


def _needs_second_input(
    layer: Layer, first: int, steps: dict[int, Step], names: dict[int, str]
) -> ShapeError:
    message = "This block joins two or more inputs. Drag an arc to it from an earlier block."
    fitting = []
    for source, step in reversed(steps.items()):
        if source != first and step.shape:
            try:
                layer.output_shape((steps[first].shape, step.shape))
            except ShapeError:
                continue
            fitting.append(source)
    if not fitting:
        return ShapeError(message)
    # The usual skip goes round the last block that has weights.
    learned = [step.sources[0] for step in steps.values() if step.parameters]
    source = next((s for s in reversed(learned) if s in fitting), fitting[0])
    return ShapeError(message, Fix(f"Wire an arc from {names[source]}", source=source))
