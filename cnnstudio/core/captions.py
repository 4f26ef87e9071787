"""What a card says that a block or a group does. Works for any layer.

A caption's parts are joined by commas, the most telling first, so a narrow card can drop the last.
"""

import math
from collections.abc import Iterable
from itertools import groupby

from cnnstudio.core.arrays import Shape, shape_text
from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.groups import Group
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.option_text import value_text
from cnnstudio.core.plan import Step
from cnnstudio.core.window import Window

_MOST_LISTED = 4  # blocks in a group's caption


def caption_of(network: Network, block_id: int) -> str:
    """Such as '16 × 5×5, stride 2'. Empty where the block's name says it all."""
    if block_id == INPUT:
        return ""
    return ", ".join(_parts(network.block(block_id).layer, network.steps[block_id]))


def group_caption(network: Network, group: Group) -> str:
    """Such as '2 residual blocks', 'Conv 7×7, ReLU, MaxPool' or '12 blocks'."""
    blocks, depth = [network.block(i) for i in group.ids], len(group.path)
    runs = [
        (inner, sum(_is_residual_sum(block.layer, network.steps[block.id]) for block in run))
        for inner, run in groupby(blocks, lambda block: block.group[depth : depth + 1])
    ]
    if len(runs) > 1 and all(inner and sums == 1 for inner, sums in runs):
        return f"{len(runs)} residual blocks"
    if len(blocks) <= _MOST_LISTED:
        return ", ".join(_kind(block, network.steps[block.id]) for block in blocks)
    # The skip leaves from the group's input, and the sum comes last or just before an activation.
    first, *later = (network.steps[block.id] for block in blocks)
    is_skipped = any(first.sources[0] in step.sources for step in later)
    ends_in_sum = any(_is_residual_sum(b.layer, network.steps[b.id]) for b in blocks[-2:])
    if is_skipped and ends_in_sum and sum(sums for _, sums in runs) == 1:
        return "residual block"
    return f"{len(blocks)} blocks"


def _is_residual_sum(layer: Layer, step: Step) -> bool:
    """A gate is not linear, and stacking channels changes the shape."""
    is_linear_join = layer.many and layer.piecewise_linear
    return bool(is_linear_join and step.shape and set(step.input_shape) == {step.shape})


def _kind(block: Block, step: Step) -> str:
    kernel = None if block.layer.many else _kernel(step)
    return f"{type(block.layer).__name__} {shape_text(kernel[2:]) if kernel else ''}".strip()


def _parts(layer: Layer, step: Step) -> list[str]:
    if step.shape is None or layer.many:
        return _options(layer)
    given, output = step.input_shape, step.shape
    if kernel := _kernel(step):
        return _convolution(kernel, given, output, step.window)
    if len(step.axes) > 1:
        return [" by ".join(axis.name for axis in step.axes)]
    if len(output) == 1 and any(s.shape[:1] == output != s.shape for s in step.specs.values()):
        return [_counted(output[0], "unit")]
    if len(given) > 1 and step.window and (parts := _pooling(step.window, given, output)):
        return parts
    if len(given) == len(output) and given[0] == output[0] and given != output:
        return [_resizing(given, output), *_options(layer, str)]
    # Beside weights, fractions such as an epsilon are fine print.
    return _options(layer, (int, str)) if step.specs else _options(layer)


def _kernel(step: Step) -> Shape | None:
    """The shape of a weight with two axes of channels, then one for each axis of the maps."""
    if step.shape is None or len(step.input_shape) < 2:
        return None
    shapes = (spec.shape for spec in step.specs.values())
    return next((shape for shape in shapes if len(shape) == len(step.input_shape) + 1), None)


def _convolution(kernel: Shape, given: Shape, output: Shape, window: Window | None) -> list[str]:
    size = shape_text(kernel[2:])
    is_signal = len(given) == 2
    parts = [f"{_counted(output[0], 'kernel')} of {size}" if is_signal else f"{output[0]} × {size}"]
    groups, rest = divmod(given[0] * output[0], kernel[0] * kernel[1])
    if groups > 1 and not rest:
        parts.append("depthwise" if groups == given[0] else f"{groups} groups")
    if window and max(window.repeat) == 1:
        return parts + _sliding(window, usual_stride=(1,) * len(window.size))
    return parts if given[1:] == output[1:] else [*parts, _resizing(given, output)]


def _pooling(window: Window, given: Shape, output: Shape) -> list[str]:
    if max(window.repeat) > 1:
        return []
    if max(window.size + window.stride) == 1:
        return _sliding(window, window.stride)
    if window.size == given[1:] and math.prod(output[1:]) == 1:
        return [f"all {shape_text(window.size)}"]
    size = shape_text(window.size) if len(window.size) > 1 else f"{window.size[0]} wide"
    return [size, *_sliding(window, usual_stride=window.size)]


def _sliding(window: Window, usual_stride: Shape) -> list[str]:
    parts = []
    if window.stride != usual_stride:
        parts.append(f"stride {_per_axis(window.stride)}")
    if max(window.dilation) > 1:
        parts.append(f"dilation {_per_axis(window.dilation)}")
    if any(window.before + window.after):
        sides = zip(window.before, window.after, strict=True)
        parts.append(f"pad {_per_axis(b if b == a else f'{b}+{a}' for b, a in sides)}")
    return parts


def _resizing(given: Shape, output: Shape) -> str:
    factors = {new / old for old, new in zip(given[1:], output[1:], strict=False)}
    if len(factors) == 1 and (factor := factors.pop()).is_integer():
        return f"{factor:.0f}× larger"
    return f"to {shape_text(output[1:])}"


def _options(layer: Layer, kinds: type | tuple[type, ...] = object) -> list[str]:
    parts = []
    for name, value in layer.option_values().items():
        if isinstance(value, kinds) and value is not None and value is not False and value != "":
            words = name.replace("_", " ")
            parts.append(words if value is True else f"{words} {_value(value)}")
    return parts


def _value(value: object) -> str:
    text = f"{value:.3g}" if isinstance(value, float) else value_text(value)
    return text.replace(", ", "×")  # a comma would start another part


def _per_axis(values: Iterable[object]) -> str:
    texts = list(map(str, values))
    return texts[0] if len(set(texts)) == 1 else " × ".join(texts)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count > 1)}"
