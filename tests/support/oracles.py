"""What each built-in layer should give, worked out without the product's kernels or geometry."""

import itertools
import math

import numpy as np


def each_axis(value, rank):
    return value if isinstance(value, tuple) else (value,) * rank


def margins(padding, space, spans, strides):
    """(before, after) for each axis."""
    if padding != "same":
        given = each_axis(0 if padding == "valid" else padding, len(space))
        return [each_axis(margin, 2) for margin in given]
    pairs = []
    for n, span, stride in zip(space, spans, strides, strict=True):
        last_start = range(0, n, stride)[-1]
        total = max(0, last_start + span - n)
        pairs.append((total // 2, (total + 1) // 2))
    return pairs


def geometry(layer, space):
    """A convolution's or a pool's sizes, strides, dilations and margins."""
    rank = len(space)
    sizes = each_axis(layer.kernel if hasattr(layer, "kernel") else layer.size, rank)
    strides = each_axis(layer.stride or sizes, rank)
    dilations = each_axis(getattr(layer, "dilation", 1), rank)
    spans = [(k - 1) * d + 1 for k, d in zip(sizes, dilations, strict=True)]
    return sizes, strides, dilations, margins(layer.padding, space, spans, strides)


def _windows(layer, space):
    """For each axis, the input positions under each stop of the window."""
    axes = []
    for n, size, stride, dilation, (before, after) in zip(
        space, *geometry(layer, space), strict=True
    ):
        stops, start = [], -before
        while start + (size - 1) * dilation < n + after:
            stops.append([start + k * dilation for k in range(size)])
            start += stride
        if getattr(layer, "ceil_mode", False) and stops[-1][-1] < n + after - 1 and start < n:
            stops.append(list(range(start, n + after)))
        axes.append(stops)
    return axes


def _patches(layer, space):
    """Each output cell, with the input position under each offset of its window."""
    axes = _windows(layer, space)
    for cell in np.ndindex(*map(len, axes)):
        rows = [axis[i] for axis, i in zip(axes, cell, strict=True)]
        yield cell, list(zip(np.ndindex(*map(len, rows)), itertools.product(*rows), strict=True))


def _is_inside(position, space):
    return all(0 <= i < n for i, n in zip(position, space, strict=True))


def _conv(layer, x, kernel, bias=None):
    space, each = x.shape[2:], kernel.shape[1]
    y = np.zeros((len(x), len(kernel), *map(len, _windows(layer, space))))
    for cell, patch in _patches(layer, space):
        for offset, position in patch:
            if _is_inside(position, space):
                for f in range(len(kernel)):
                    first = f // (len(kernel) // layer.groups) * each
                    y[:, f, *cell] += x[:, first : first + each, *position] @ kernel[f, :, *offset]
    return y if bias is None else y + _by_channel(bias, y)


def _pool(layer, x):
    space = x.shape[2:]
    y = np.zeros((*x.shape[:2], *map(len, _windows(layer, space))))
    for cell, patch in _patches(layer, space):
        real = [x[:, :, *position] for _, position in patch if _is_inside(position, space)]
        if hasattr(layer, "count_padding"):
            y[:, :, *cell] = sum(real) / len(patch if layer.count_padding else real)
        else:
            y[:, :, *cell] = np.max(real, 0)
    return y


def _dense(layer, x, matrix, bias=None):
    y = np.array([[math.fsum(sample * row) for row in matrix] for sample in x])
    return y if bias is None else y + bias


def _upsample(layer, x):
    factors = each_axis(layer.factor, x.ndim - 2)
    y = np.zeros((*x.shape[:2], *np.multiply(x.shape[2:], factors)))
    for cell in np.ndindex(y.shape[2:]):
        y[:, :, *cell] = x[:, :, *np.floor_divide(cell, factors)]
    return y


def _pad(layer, x):
    widths = [(0, 0), (0, 0), *margins(layer.padding, x.shape[2:], (), ())]
    return np.pad(x, widths, constant_values=layer.value)


def _batch_norm(layer, x, scale, shift, mean, variance):
    y = np.zeros(x.shape)
    for c in range(x.shape[1]):
        y[:, c] = scale[c] * (x[:, c] - mean[c]) / math.sqrt(variance[c] + layer.epsilon) + shift[c]
    return y


def _softmax(layer, x):
    shares = [1 / np.exp(x - x[:, c : c + 1]).sum(1) for c in range(x.shape[1])]
    return np.stack(shares, 1)


def _by_channel(values, like):
    return values.reshape(-1, *[1] * (like.ndim - 2))


def _per_map(reduce):
    return lambda _, x: np.array([[reduce(one.ravel()) for one in sample] for sample in x])


def _per_value(function):
    return lambda layer, x: np.array([function(layer, v) for v in x.flat], float).reshape(x.shape)


def aligned(xs):
    rank = max(x.ndim for x in xs)
    return [x.reshape(*x.shape, *[1] * (rank - x.ndim)) for x in xs]


_LOOPS = {
    "Conv": _conv,
    "Dense": _dense,
    "MaxPool": _pool,
    "AveragePool": _pool,
    "GlobalAveragePool": _per_map(lambda cells: sum(cells) / len(cells)),
    "GlobalMaxPool": _per_map(max),
    "ReLU": _per_value(lambda _, v: max(v, 0)),
    "LeakyReLU": _per_value(lambda layer, v: v if v > 0 else v * layer.slope),
    "Clip": _per_value(lambda layer, v: sorted([layer.low, v, layer.high])[1]),
    "Sigmoid": _per_value(lambda _, v: (1 + math.tanh(v / 2)) / 2),
    "Tanh": _per_value(lambda _, v: math.tanh(v)),
    "Softmax": _softmax,
    "Flatten": lambda _, x: np.array([list(sample.flat) for sample in x]),
    "Pad": _pad,
    "Upsample": _upsample,
    "BatchNorm": _batch_norm,
    "Dropout": lambda _, x: x,
    "Add": lambda _, xs: sum(aligned(xs)),
    "Multiply": lambda _, xs: math.prod(aligned(xs)),
    "Concat": lambda _, xs: np.array([[c for x in xs for c in x[n]] for n in range(len(xs[0]))]),
}


def loop_forward(layer, x, weights):
    """A layer's output in float64, by plain loops."""
    x = tuple(np.asarray(each, float) for each in x) if layer.many else np.asarray(x, float)
    with np.errstate(over="ignore"):
        return _LOOPS[type(layer).__name__](layer, x, **weights)


def loop_trace(network, batch):
    """Each block's output by name, by plain loops, for an input with no mean or deviation."""
    outputs = {0: batch}
    for block in network.blocks:
        xs = tuple(outputs[source] for source in network.steps[block.id].sources)
        x = xs if block.layer.many else xs[0]
        outputs[block.id] = loop_forward(block.layer, x, block.weights)
    return {block.name: outputs[block.id] for block in network.blocks}


def numeric_gradient(loss, values, cells, step=1e-6):
    """Central differences of `loss()` at some flat `cells` of `values`, an array that it reads."""
    slopes = []
    for cell in cells:
        kept = values.flat[cell]
        values.flat[cell] = kept + step
        above = loss()
        values.flat[cell] = kept - step
        slopes.append((above - loss()) / (2 * step))
        values.flat[cell] = kept
    return np.array(slopes)
