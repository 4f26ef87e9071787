"""A convolution taken apart: one partial map for each input map. For any layer that is one."""

from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.plan import Step
from cnnstudio.core.trace import Trace
from cnnstudio.core.window import Window
from cnnstudio.insight.dependencies import slides

_ROUNDING = 1e-4  # of a float32 sum, as a share of its terms' sizes


def kernel_name(step: Step) -> str | None:
    """The weight that has a kernel for each output map and each input map that it reads."""
    window, output = step.window, step.shape
    if not (window and output and len(step.sources) == 1 and len(output) > 1):
        return None
    for name, spec in step.specs.items():
        is_shaped = spec.shape[:1] == output[:1] and spec.shape[2:] == window.size
        if is_shaped and step.input_shape[0] % spec.shape[1] == 0:
            return name if slides(window, step.input_shape, output) else None
    return None


@dataclass(frozen=True)
class Convolution:
    """One output map. The partial maps and the bias add up to it."""

    window: Window
    weight: str  # the name of the kernels
    first: int  # of the input channels that it reads
    padded: Array  # those input maps
    kernels: Array
    partials: Array
    bias: float | None
    output: Array

    @property
    def strengths(self) -> Array:
        return np.asarray(np.abs(self.partials).reshape(len(self.partials), -1).sum(1))

    def under(self, place: Shape) -> tuple[slice, ...]:
        """The cells of a padded map that lie under the kernel, for this place in the output."""
        axes = zip(place, self.window.stride, self.window.span, self.window.dilation, strict=True)
        return tuple(slice(i * stride, i * stride + span, step) for i, stride, span, step in axes)


def convolution_of(trace: Trace, block_id: int, channel: int) -> Convolution | None:
    """None unless the block's own output bears it out."""
    step = trace.network.steps[block_id]
    if (name := kernel_name(step)) is None or step.window is None or max(step.window.repeat) > 1:
        return None
    weights, window = trace.network.block(block_id).weights, step.window
    x, y = trace.outputs[step.sources[0]][0], trace.outputs[block_id][0]
    kernels, groups = weights[name][channel], len(x) // weights[name].shape[1]
    first = channel * groups // len(y) * len(kernels)
    padded = window.pad(x[None, first : first + len(kernels)])[0]
    partials = np.zeros((len(kernels), *y.shape[1:]), np.float32)
    factors = kernels.reshape(len(kernels), -1, *[1] * (y.ndim - 1)).swapaxes(0, 1)
    with np.errstate(all="ignore"):
        for tap, factor in zip(window.taps(x.shape[1:]), factors, strict=True):
            partials += padded[tap] * factor
        left = y[channel] - partials.sum(0)
        noise = _ROUNDING * (np.abs(partials).sum(0).max() + np.abs(y[channel]).max())
    biases = [float(each[channel]) for each in weights.values() if each.shape == y.shape[:1]]
    for bias in [*biases, None]:
        if np.abs(left - (bias or 0)).max() <= noise:
            return Convolution(window, name, first, padded, kernels, partials, bias, y[channel])
    return None
