"""Seeded random layers and networks, over every built-in block."""

import math

import numpy as np

import cnnstudio_layers as layers
from cnnstudio import Network
from cnnstudio.core.forward import batch_shape

FOR_SOUND = ("Spectrogram", "LogMel", "MFCC")  # they need long signals: see test_spectra.py
KINDS = tuple(kind for kind in layers.__all__ if kind not in FOR_SOUND)
MERGES = ("Add", "Multiply", "Concat", "Subtract")
TO_VECTOR = ("Flatten", "GlobalAveragePool", "GlobalMaxPool")
ON_MAPS = ("Conv", "MaxPool", "AveragePool", "Pad", "Upsample")
ON_ANY = ("ReLU", "LeakyReLU", "Clip", "Sigmoid", "Tanh", "Softmax", "BatchNorm", "Dropout")
ON_ANY += ("LogSoftmax", "SiLU", "GELU", "HardSwish", "HardSigmoid", "ELU", "PReLU", "Softplus")
ON_ANY += ("Mish", "Function", "LayerNorm", "Scale")
RARE_ON_MAPS = ("ConvTranspose", "ChannelPool", "Resize", "MirrorPad", "Slice", "Reshape")
RARE_ON_MAPS += ("Transpose", "ChannelShuffle", "PixelShuffle", "GroupNorm", "LocalResponseNorm")


def pick(rng, choices):
    return choices[rng.integers(len(choices))]


def random_layer(rng, kind, shape):
    """A layer of this kind, with random options, that fits an input of `shape`."""
    for _ in range(1000):
        layer = getattr(layers, kind)(**_options(rng, kind, shape))
        if layer.many or Network(shape, [layer]).output_shape:
            return layer
    raise ValueError(f"No {kind} fits {shape}.")


def random_weights(rng, specs):
    """None is 0 or 1, so that a forgotten bias or scale shows. Outputs stay near 1 in size."""
    return {
        name: rng.uniform(0.5, 2, spec.shape)
        if name == "variance"
        else rng.normal(size=spec.shape) / math.sqrt(math.prod(spec.shape[1:]))
        for name, spec in specs.items()
    }


def random_network(rng, *, rank=None, sizes=(6, 13), depth=(2, 8), head=None):
    """A valid 1D or 2D network with skip arcs. With `head`, it ends in a vector."""
    rank = rank or pick(rng, (1, 2))
    shape = (rng.integers(1, 4), *rng.integers(*sizes, rank))
    network = Network(shape, seed=int(rng.integers(1000)))
    for _ in range(rng.integers(*depth)):
        others = (pick(rng, kinds) for kinds in (ON_ANY, RARE_ON_MAPS) * 3)
        network = grown(rng, network, (*ON_MAPS, "Conv", "Conv", "skip", "skip", *others))
    if head or (head is None and rng.random() < 0.6):
        network = _appended(rng, network, pick(rng, TO_VECTOR))
        for _ in range(rng.integers(1, 4)):
            network = grown(rng, network, ("Dense", "Dense", pick(rng, ON_ANY), "skip"))
    network.check()
    return network


def random_batch(rng, network, count=2):
    return rng.normal(size=(count, *network.input.shape)).astype(np.float32)


def random_edit(rng, network):
    """One edit such as a person makes. The result need not be valid."""
    gap = int(rng.integers(len(network.ids)))
    edit = pick(rng, ("insert", "remove", "move", "wire", "options", "weights", "fix", "input"))
    if edit == "insert" or not network.blocks:
        return network.insert(gap, getattr(layers, pick(rng, KINDS))())
    block = pick(rng, network.blocks)
    if edit == "remove":
        return network.remove(block.id)
    if edit == "move":
        return network.move(block.id, gap)
    if edit == "wire":
        earlier = network.ids[: network.ids.index(block.id)]
        return network.wire(block.id, *(pick(rng, earlier) for _ in range(1 + block.layer.many)))
    if edit == "options":
        shape = (2, *network.input.shape[1:])
        return network.with_options(block.id, **_options(rng, type(block.layer).__name__, shape))
    if edit == "weights":
        return network.with_weights(block.id, **random_weights(rng, network.steps[block.id].specs))
    if edit == "fix":
        for block_id, step in network.steps.items():
            if step.fault and step.fault.fix:
                return network.apply_fix(block_id, step.fault.fix)
    return network.with_input(mean=rng.normal())


def grown(rng, network, kinds):
    while True:
        kind = pick(rng, kinds)
        larger = _with_skip(rng, network) if kind == "skip" else _appended(rng, network, kind)
        if math.prod(larger.output_shape) <= max(1000, 8 * math.prod(network.input.shape)):
            return larger


def _appended(rng, network, kind):
    return with_layer(rng, network, random_layer(rng, kind, network.output_shape))


def with_layer(rng, network, layer):
    network = network.insert(len(network.blocks), layer)
    last = network.ids[-1]
    return network.with_weights(last, **random_weights(rng, network.steps[last].specs))


def _with_skip(rng, network):
    """A branch that keeps the shape, joined to where it started."""
    start, shape = network.ids[-1], network.output_shape
    if len(shape) == 1:
        network = with_layer(rng, network, layers.Dense(units=shape[0]))
    else:
        kernel = _per_axis(rng, len(shape) - 1, 1, 4)
        conv = layers.Conv(filters=shape[0], kernel=kernel, padding="same")
        network = with_layer(rng, network, conv)
    network = _appended(rng, network, pick(rng, ON_ANY))
    sources = [network.ids[-1], start]
    if rng.random() < 0.25:
        sources.append(network.ids[-2])
    network = network.insert(len(network.blocks), getattr(layers, pick(rng, MERGES))())
    return network.wire(network.ids[-1], *rng.permutation(sources).tolist())


def _per_axis(rng, rank, low, high):
    values = rng.integers(low, high + 1, rank).tolist()
    return pick(rng, (values[0], tuple(values)))


def _margins(rng, rank):
    return pick(rng, (_per_axis(rng, rank, 0, 2), rng.integers(0, 4, (rank, 2))))


def _options(rng, kind, shape):
    rank, coin = len(shape) - 1, lambda: bool(rng.integers(2))
    if kind == "Conv":
        groups = pick(rng, [n for n in range(1, shape[0] + 1) if shape[0] % n == 0])
        return {
            "filters": groups * rng.integers(1, 4),
            "kernel": _per_axis(rng, rank, 1, 4),
            "stride": pick(rng, (1, _per_axis(rng, rank, 1, 3))),
            "dilation": pick(rng, (1, _per_axis(rng, rank, 1, 3))),
            "padding": pick(rng, ("valid", "same", _margins(rng, rank), _margins(rng, rank))),
            "groups": groups,
            "bias": coin(),
        }
    if kind == "ConvTranspose":
        options = _options(rng, "Conv", shape) | {"padding": _margins(rng, rank)}
        return options | {"extra": rng.integers(np.resize(options["stride"], rank))}
    if kind in ("MaxPool", "AveragePool"):
        return {
            "size": _per_axis(rng, rank, 1, 4),
            "stride": pick(rng, (None, _per_axis(rng, rank, 1, 3))),
            "padding": pick(rng, ("valid", "same", *(_margins(rng, rank) for _ in range(4)))),
            "ceil_mode": coin(),
        } | ({"count_padding": coin()} if kind == "AveragePool" else {})
    makers = {
        "Dense": lambda: {"units": rng.integers(1, 7), "bias": coin()},
        "LeakyReLU": lambda: {"slope": rng.uniform(-0.5, 1.5)},
        "Clip": lambda: {"low": rng.uniform(-1, 0), "high": rng.uniform(0.1, 1)},
        "Pad": lambda: {"padding": _margins(rng, rank), "value": pick(rng, (0, -0.5))},
        "Upsample": lambda: {"factor": _per_axis(rng, rank, 1, 3)},
        "BatchNorm": lambda: {"momentum": rng.random(), "epsilon": pick(rng, (1e-5, 0.1))},
        "Dropout": lambda: {"rate": rng.uniform(0, 0.9)},
        "GELU": lambda: {"approximate": coin()},
        "HardSigmoid": lambda: {"slope": rng.uniform(0.1, 1), "offset": rng.random()},
        "ELU": lambda: {"alpha": rng.uniform(0.5, 2), "gain": pick(rng, (1, 1.05))},
        "PReLU": lambda: {"per": pick(rng, ("channel", "cell", "block"))},
        # The other functions magnify rounding errors without bound, and have a test of their own.
        "Function": lambda: {"function": pick(rng, ("abs", "square"))},
        "Scale": lambda: {"per": pick(rng, ("channel", "cell", "block")), "learned": coin()},
        "LayerNorm": lambda: {"over": pick(rng, ("sample", "channels")), "epsilon": 0.1},
        "GroupNorm": lambda: {"groups": pick(rng, (None, 1, 2, 3)), "epsilon": 0.1},
        "LocalResponseNorm": lambda: {"channels": rng.integers(1, 6), "alpha": rng.random()},
        "ChannelPool": lambda: {"keep": pick(rng, ("mean", "max"))},
        "Resize": lambda: {
            "factor": pick(rng, (2, 1.5, 0.75, rng.uniform(0.5, 2, rank))),
            "size": pick(rng, (None, _per_axis(rng, rank, 1, 9))),
            "method": pick(rng, ("linear", "mean", "nearest")),
            "align": pick(rng, ("edges", "corners", "start")),
        },
        "MirrorPad": lambda: {
            "padding": _margins(rng, rank),
            "mode": pick(rng, ("reflect", "edge", "wrap")),
        },
        "Slice": lambda: {
            "axis": rng.integers(rank + 1),
            "start": rng.integers(-2, 3),
            "stop": pick(rng, (None, -1, 4)),
            "step": rng.integers(1, 3),
        },
        "Reshape": lambda: {"shape": (*rng.integers(1, 5, rank), -1)},
        "Transpose": lambda: {"order": pick(rng, (None, rng.permutation(rank + 1)))},
        "ChannelShuffle": lambda: {"groups": pick(rng, (1, 2, 2, 3, 3))},
        "PixelShuffle": lambda: {"factor": pick(rng, (1, 2, 2, 2, 3))},
    }
    return makers.get(kind, dict)()


def random_case(rng, kind, rank):
    """A layer, a float64 input in a random memory order, weights, and the shape that it takes.

    `rank` is the number of space axes. A layer that takes vectors gets one now and then.
    """
    batch = pick(rng, (1, 2, 3, 40))  # Conv takes another path for wide batches
    shape = tuple(map(int, (pick(rng, (1, 2, 4, 6)), *rng.integers(1, 9, rank))))
    if kind == "Dense" or (kind in (*ON_ANY, *MERGES, "Flatten") and rng.random() < 0.25):
        shape = shape[:1]
    layer = random_layer(rng, kind, shape)

    def values(shape):
        x = rng.normal(size=(batch, *shape))
        return pick(rng, (x, np.asfortranarray(x), x[..., ::-1]))

    if not layer.many:
        return layer, values(shape), random_weights(rng, layer.weights(shape)), shape
    others = [shape, (3, *shape[1:])]
    if kind != "Concat":
        others = [shape, shape[:1], (1, *shape[1:]), (*shape[:-1], 1)]
    shapes = [shape, *(pick(rng, others) for _ in range(rng.integers(1, 3)))]
    shapes = tuple(shapes[i] for i in rng.permutation(len(shapes)))
    return layer, tuple(map(values, shapes)), {}, shapes


class Fast:
    """A layer whose plain methods go by its fast paths, as they do in a network."""

    def __init__(self, layer):
        self.layer = layer

    def __getattr__(self, name):
        return getattr(self.layer, name)

    def __repr__(self):
        return f"Fast({self.layer!r})"

    def forward(self, x, *given, **weights):
        return self.layer.forward_for(batch_shape(x), *given, **weights)(x)

    def backward(self, dy, x, y, **weights):
        return self.layer.backward_for(batch_shape(x), **weights)(dy, x, y)

    def gradients(self, dy, x, y, **weights):
        return self.layer.gradients_for(batch_shape(x), **weights)(dy, x, y)
