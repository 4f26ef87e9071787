"""A block's size and count formulas with its own numbers in them. Works for any layer."""

from cnnstudio.core.arrays import Shape, shape_text
from cnnstudio.core.errors import PLUGIN_FAILURES, describe
from cnnstudio.core.layer import Layer
from cnnstudio.core.plan import Step
from cnnstudio.core.window import Window

AXIS_NAMES = {1: ("length",), 2: ("height", "width")}


def formulas(layer: Layer, step: Step) -> list[tuple[str, list[str]]]:
    """Headings, each with its lines. Empty for a block that does not fit."""
    if step.shape is None:
        return []
    try:
        computes = str(layer.formula(step.input_shape))
    except PLUGIN_FAILURES as error:
        computes = describe(error)
    sections = [
        ("Computes", [computes] if computes else []),
        ("Size", _size(layer, step, step.shape)),
        ("Parameters", _count(step, trainable=True) or ["none"]),
        ("Stored, not trained", _count(step, trainable=False)),
        ("MACs", _macs(step)),
    ]
    return [(heading, lines) for heading, lines in sections if lines]


def size_sum(step: Step) -> str:
    """How a window gives the output's last axis, such as '⌊(14 − 5 + 0) / 1⌋ + 1 = 10'."""
    if not (step.window and step.shape and len(step.shape) == len(step.input_shape) > 1):
        return ""
    return _axis(step.window, -1, step.input_shape[-1], step.shape[-1])


def _size(layer: Layer, step: Step, output: Shape) -> list[str]:
    inputs = step.input_shape if layer.many else (step.input_shape,)
    lines = [f"{', '.join(map(shape_text, inputs))} → {shape_text(output)}"]
    window, shape = step.window, inputs[0]
    slides = window and len(output) == len(shape) > 1 and not layer.many
    if window and slides and window != Window.over(shape):
        sums = [_axis(window, i, n, output[1 + i]) for i, n in enumerate(shape[1:])]
        if max(window.size + window.stride) > 1:
            low, high = "⌈⌉" if window.ceil else "⌊⌋"
            lines.append(f"{low}(in − window + padding) / stride{high} + 1")
        if len(set(sums)) == 1:
            return [*lines, sums[0]]
        lines += [f"{name}: {text}" for name, text in zip(AXIS_NAMES[2], sums, strict=True)]
    return lines


def _axis(window: Window, axis: int, size: int, result: int) -> str:
    before, after = window.before[axis], window.after[axis]
    span, stride, repeat = window.span[axis], window.stride[axis], window.repeat[axis]
    if max(window.size + window.stride) == 1:
        text = f"{before} + {size} + {after}" if before or after else str(size)
    else:
        low, high = "⌈⌉" if window.ceil else "⌊⌋"
        dilated = f"({window.dilation[axis]}·{window.size[axis] - 1} + 1)"
        reach = dilated if span != window.size[axis] else span
        text = f"{low}({size} − {reach} + {before + after}) / {stride}{high} + 1"
        if window.ceil and -(-(size - span + before + after) // stride) + 1 > result // repeat:
            text += " − 1 (all padding)"
    if repeat > 1:
        text = f"({text}) × {repeat}" if " " in text else f"{text} × {repeat}"
    return f"{text} = {result}"


def _count(step: Step, trainable: bool) -> list[str]:
    specs = {name: spec for name, spec in step.specs.items() if spec.trainable == trainable}
    if not specs:
        return []
    terms = " + ".join(shape_text(spec.shape) or "1" for spec in specs.values())
    return [" + ".join(specs), f"{terms} = {sum(spec.size for spec in specs.values()):,}"]


def _macs(step: Step) -> list[str]:
    if not step.macs:
        return []
    each, rest = divmod(step.macs, step.values)
    return [f"{step.macs:,}" if rest else f"{step.values:,} cells × {each:,} = {step.macs:,}"]
