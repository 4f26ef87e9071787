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


def _conv_transpose(layer, x, kernel, bias=None):
    space = x.shape[2:]
    sizes, strides, dilations, pairs = geometry(layer, space)
    before, after = np.transpose(pairs)
    full = (np.array(space) - 1) * strides + (np.array(sizes) - 1) * dilations + 1 + layer.extra
    y = np.zeros((len(x), layer.filters, *full))
    for c, cell, offset in itertools.product(
        range(x.shape[1]), np.ndindex(space), np.ndindex(sizes)
    ):
        first = c // (x.shape[1] // layer.groups) * kernel.shape[1]
        at = np.multiply(cell, strides) + np.multiply(offset, dilations)
        y[:, first : first + kernel.shape[1], *at] += np.outer(
            x[:, c, *cell], kernel[c, :, *offset]
        )
    y = y[..., *map(slice, before, full - after)]
    return y if bias is None else y + _by_channel(bias, y)


def _resize(layer, x):
    rank = x.ndim - 2
    for axis, size, factor in zip(
        (2, 3), each_axis(layer.size, rank), each_axis(layer.factor, rank), strict=False
    ):
        n = x.shape[axis]
        count, factor = (size, size / n) if size else (int(n * factor), factor)
        if layer.method == "mean":
            bins = [range(i * n // count, math.ceil((i + 1) * n / count)) for i in range(count)]
            x = np.stack([x.take(cells, axis).mean(axis) for cells in bins], axis)
            continue
        places = {
            "edges": [(i + 0.5) / factor - 0.5 for i in range(count)],
            "corners": np.linspace(0, n - 1, count),
            "start": [i / factor for i in range(count)],
        }[layer.align]
        if layer.method == "nearest":
            places = [int(round(p, 6) + (0 if layer.align == "start" else 0.5)) for p in places]
        x = np.apply_along_axis(lambda v, at: np.interp(at, range(len(v)), v), axis, x, places)
    return x


def _each_cell(weight, like):
    return np.broadcast_to(weight.T, like.shape[:0:-1]).T


def _scale(layer, x, scale, shift):
    return x * _each_cell(scale, x) + _each_cell(shift, x)


def _sample_norm(layer, x, scale, shift):
    y = np.zeros(x.shape)
    if getattr(layer, "over", "") == "channels":
        sets = [(slice(None), *cell) for cell in np.ndindex(x.shape[2:])]
    else:
        groups = getattr(layer, "groups", 1) or x.shape[1]
        sets = [(channels,) for channels in np.split(np.arange(x.shape[1]), groups)]
    for n, cells in itertools.product(range(len(x)), sets):
        values = x[n][cells]
        y[n][cells] = (values - values.mean()) / math.sqrt(values.var() + layer.epsilon)
    return _scale(layer, y, scale, shift)


def _local_response_norm(layer, x):
    y, size = np.zeros(x.shape), layer.channels
    for c in range(x.shape[1]):
        squares = (x[:, max(0, c - (size - 1) // 2) : c + size // 2 + 1] ** 2).sum(1)
        y[:, c] = x[:, c] / (layer.offset + layer.alpha * squares / size) ** layer.beta
    return y


def _pixel_shuffle(layer, x):
    tile = (layer.factor,) * (x.ndim - 2)
    y = np.zeros((len(x), x.shape[1] // math.prod(tile), *np.multiply(x.shape[2:], tile)))
    for number, corner in enumerate(np.ndindex(tile)):
        y[..., *(slice(i, None, layer.factor) for i in corner)] = x[:, number :: math.prod(tile)]
    return y


def _channel_shuffle(layer, x):
    each = x.shape[1] // layer.groups
    return np.stack([x[:, g * each + i] for i in range(each) for g in range(layer.groups)], 1)


def _gelu(layer, v):
    if layer.approximate:
        return v * (1 + math.tanh(math.sqrt(2 / math.pi) * (v + 0.044715 * v**3))) / 2
    return v * (1 + math.erf(v / math.sqrt(2))) / 2


_FUNCTIONS = {
    "abs": abs,
    "square": lambda v: v * v,
    "sqrt": math.sqrt,
    "exp": math.exp,
    "log": math.log,
    "reciprocal": lambda v: 1 / v,
}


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
    "Subtract": lambda _, xs: aligned(xs)[0] - sum(aligned(xs)[1:]),
    "ConvTranspose": _conv_transpose,
    "ChannelPool": lambda layer, x: np.apply_along_axis(
        lambda v: [max(v) if layer.keep == "max" else sum(v) / len(v)], 1, x
    ),
    "LogSoftmax": lambda _, x: x - np.logaddexp.reduce(x, 1, keepdims=True),
    "SiLU": _per_value(lambda _, v: v * (1 + math.tanh(v / 2)) / 2),
    "GELU": _per_value(_gelu),
    "HardSwish": _per_value(lambda _, v: v * sorted([0, v + 3, 6])[1] / 6),
    "HardSigmoid": _per_value(lambda layer, v: sorted([0, v * layer.slope + layer.offset, 1])[1]),
    "ELU": _per_value(lambda layer, v: layer.gain * (v if v > 0 else layer.alpha * math.expm1(v))),
    "PReLU": lambda _, x, slope: np.maximum(x, 0) + _each_cell(slope, x) * np.minimum(x, 0),
    "Softplus": lambda _, x: np.logaddexp(0, x),
    "Mish": lambda _, x: x * np.tanh(np.logaddexp(0, x)),
    "Function": _per_value(lambda layer, v: _FUNCTIONS[layer.function](v)),
    "Resize": _resize,
    "MirrorPad": lambda layer, x: np.pad(
        x, [(0, 0), (0, 0), *margins(layer.padding, x.shape[2:], (), ())], layer.mode
    ),
    "Slice": lambda layer, x: x.take(
        range(x.shape[layer.axis + 1])[layer.start : layer.stop : layer.step], layer.axis + 1
    ),
    "Reshape": lambda layer, x: np.array([np.reshape(list(s.flat), layer.shape) for s in x]),
    "Transpose": lambda layer, x: np.array(
        [s.transpose(layer.order) if layer.order else np.moveaxis(s, 0, -1) for s in x]
    ),
    "ChannelShuffle": _channel_shuffle,
    "PixelShuffle": _pixel_shuffle,
    "LayerNorm": _sample_norm,
    "GroupNorm": _sample_norm,
    "LocalResponseNorm": _local_response_norm,
    "Scale": _scale,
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
