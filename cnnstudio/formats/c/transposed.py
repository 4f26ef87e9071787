"""A transposed convolution, as one ordinary convolution for each phase of its stride."""

import math
from collections.abc import Iterator
from functools import partial
from itertools import product
from typing import NamedTuple

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.window import Window
from cnnstudio.formats.c.call import Call, Names
from cnnstudio.formats.c.convolution import Convolution
from cnnstudio.formats.c.text import Lines
from cnnstudio.formats.c.weighted import Linear


class _Phase(NamedTuple):
    """Along one axis: the outputs that read the same steps of the kernel, and their window."""

    outputs: range
    steps: list[int]  # in the order of the inputs that they meet; none if only the bias is there
    dilation: int
    before: int
    after: int


def transposed(layer: Linear) -> Call:
    calls = []
    for phases in product(*(_phases(layer, axis) for axis in range(layer.x.ndim - 2))):
        outputs, steps, dilation, before, after = zip(*phases, strict=True)
        size, ones = tuple(max(len(each), 1) for each in steps), (1,) * len(phases)
        window = Window(size, ones, dilation, before, after, ones)
        part = layer.part(window, partial(_picked, steps=steps))
        calls.append(Convolution(part, places=outputs).call)

    def body(names: Names) -> Lines:
        first, *others = (call.body(names) for call in calls if call.body)
        return first + [line for lines in others for line in lines[1:]]  # `patches` is declared

    return Call(
        layer.blocks,
        layer.operators,
        {value: role for call in calls for value, role in call.reads.items()},
        layer.y,
        body,
        sum(call.instructions for call in calls),
        sum(call.code_bytes for call in calls),
        max(call.scratch_bytes for call in calls),
    )


def _phases(layer: Linear, axis: int) -> Iterator[_Phase]:
    """Input i and step k meet in the output i · stride + k · dilation − before."""
    window = layer.window
    assert window
    stride, gap, before = window.stride[axis], window.dilation[axis], window.before[axis]
    inputs, outputs = layer.x.shape[2 + axis], range(layer.y.shape[2 + axis])
    for first in outputs[:stride]:
        backwards = reversed(range(window.size[axis]))
        steps = [k for k in backwards if (first + before - k * gap) % stride == 0]
        start = (first + before - steps[0] * gap) // stride if steps else 0
        own, dilation = outputs[first::stride], gap // math.gcd(stride, gap)
        end = start + len(own) + max(len(steps) - 1, 0) * dilation
        yield _Phase(own, steps, dilation, -start, end - inputs)


def _picked(kernel: Array, steps: tuple[list[int], ...]) -> Array:
    for axis, own in enumerate(steps, 2):
        kernel = kernel.take(own or [0], axis)
    return kernel if all(steps) else np.zeros_like(kernel)
