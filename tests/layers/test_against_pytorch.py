"""Outputs and gradients of every built-in layer against PyTorch's."""

import math

import numpy as np
import pytest
from numpy.testing import assert_allclose

import cnnstudio_layers as layers
from cnnstudio import Network
from support.networks import KINDS, Fast, random_case
from support.oracles import aligned, each_axis, geometry, margins

pytestmark = pytest.mark.peers

# PyTorch has these with fewer options. They meet it in the tests of imported networks.
WIDER = {"ConvTranspose", "GELU", "HardSigmoid", "PReLU", "Resize", "MirrorPad", "Slice", "Scale"}
WIDER |= {"Reshape", "Transpose", "PixelShuffle", "LayerNorm", "LocalResponseNorm"}


def padded(x, pairs, value=0.0):
    from torch.nn import functional

    return functional.pad(x, [n for pair in reversed(pairs) for n in pair], value=value)


def torch_pool(layer, x):
    from torch.nn import functional

    rank, is_max = x.ndim - 2, isinstance(layer, layers.MaxPool)
    sizes, strides, _, pairs = geometry(layer, x.shape[2:])
    pool = getattr(functional, f"{'max' if is_max else 'avg'}_pool{rank}d")
    if all(b == a <= k // 2 for (b, a), k in zip(pairs, sizes, strict=True)):
        extra = {} if is_max else {"count_include_pad": layer.count_padding}
        return pool(x, sizes, strides, [b for b, _ in pairs], ceil_mode=layer.ceil_mode, **extra)

    # PyTorch's pools cannot pad like this, so the padding goes on first.
    def pooled(values, fill):
        y = pool(padded(values, pairs, fill), sizes, strides, ceil_mode=layer.ceil_mode)
        axes = zip(x.shape[2:], pairs, strides, strict=True)
        return y[..., *(slice(math.ceil((n + b) / s)) for n, (b, _), s in axes)]

    if is_max:
        return pooled(x, -math.inf)
    return pooled(x, 0) / (1 if layer.count_padding else pooled(x.new_ones(x.shape), 0))


def torch_forward(layer, x, w, training=False):
    import torch
    from torch.nn import functional

    def conv():
        _, strides, dilations, pairs = geometry(layer, x.shape[2:])
        function = getattr(functional, f"conv{x.ndim - 2}d")
        arguments = w["kernel"], w.get("bias"), strides, 0, dilations, layer.groups
        return function(padded(x, pairs), *arguments)

    def batch_norm():
        weights = (w[name] for name in ("mean", "variance", "scale", "shift"))
        return functional.batch_norm(x, *weights, training, layer.momentum, layer.epsilon)

    return {
        "Conv": conv,
        "Dense": lambda: functional.linear(x, w["matrix"], w.get("bias")),
        "MaxPool": lambda: torch_pool(layer, x),
        "AveragePool": lambda: torch_pool(layer, x),
        "GlobalAveragePool": lambda: x.flatten(2).mean(2),
        "GlobalMaxPool": lambda: x.flatten(2).max(2).values,
        "ReLU": lambda: x.relu(),
        "LeakyReLU": lambda: functional.leaky_relu(x, layer.slope),
        "Clip": lambda: functional.hardtanh(x, layer.low, layer.high),
        "Sigmoid": lambda: x.sigmoid(),
        "Tanh": lambda: x.tanh(),
        "Softmax": lambda: x.softmax(1),
        "Flatten": lambda: x.flatten(1),
        "Pad": lambda: padded(x, margins(layer.padding, x.shape[2:], (), ()), layer.value),
        "Upsample": lambda: functional.interpolate(x, None, each_axis(layer.factor, x.ndim - 2)),
        "BatchNorm": batch_norm,
        "Dropout": lambda: functional.dropout(x, layer.rate, training=False),
        "Add": lambda: sum(aligned(x)),
        "Multiply": lambda: math.prod(aligned(x)),
        "Concat": lambda: torch.cat(x, 1),
        "Subtract": lambda: aligned(x)[0] - sum(aligned(x)[1:]),
        "ChannelPool": lambda: getattr(x, layer.keep.replace("max", "amax"))(1, keepdim=True),
        "LogSoftmax": lambda: x.log_softmax(1),
        "SiLU": lambda: functional.silu(x),
        "HardSwish": lambda: functional.hardswish(x),
        "ELU": lambda: layer.gain * functional.elu(x, layer.alpha),
        "Softplus": lambda: functional.softplus(x),
        "Mish": lambda: functional.mish(x),
        "Function": lambda: getattr(x, layer.function)(),
        "ChannelShuffle": lambda: functional.channel_shuffle(x, layer.groups),
        "GroupNorm": lambda: torch.group_norm(
            x, layer.groups or x.shape[1], w["scale"], w["shift"], layer.epsilon
        ),
    }[type(layer).__name__]()


def compare(rng, layer, x, weights, shape, training=False):
    import torch

    specs = layer.weights(shape)
    inputs = [torch.tensor(each.copy(), requires_grad=True) for each in (x if layer.many else [x])]
    theirs = {n: torch.tensor(v, requires_grad=specs[n].trainable) for n, v in weights.items()}
    expected = torch_forward(layer, inputs if layer.many else inputs[0], theirs, training)
    dy = rng.normal(size=expected.shape)
    expected.backward(torch.tensor(dy))

    ours, stored = layer.training(rng, x, **weights) if training else (layer, {})
    for path in (ours, Fast(ours)):
        y = path.forward(x, **weights)
        dx = path.backward(dy, x, y, **weights)
        pairs = [
            (y, expected.detach()),
            *zip(dx if layer.many else [dx], (each.grad for each in inputs), strict=True),
            *((g, theirs[name].grad) for name, g in path.gradients(dy, x, y, **weights).items()),
            *((values, theirs[name]) for name, values in stored.items()),
        ]
        for found, wanted in pairs:
            assert_allclose(found, wanted.numpy(), atol=1e-9, strict=True, err_msg=repr(path))


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("kind", [kind for kind in KINDS if kind not in WIDER])
def test_outputs_and_gradients_match(kind, rank):
    for seed in range(150 if kind in ("Conv", "MaxPool", "AveragePool") else 20):
        rng = np.random.default_rng([seed, rank, 1])
        compare(rng, *random_case(rng, kind, rank))


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize("kind", ["MaxPool", "GlobalMaxPool", "ReLU", "LeakyReLU"])
def test_ties_and_zeros_send_the_gradient_the_same_way(kind, rank):
    for seed in range(40):
        rng = np.random.default_rng([seed, rank, 2])
        layer, x, weights, shape = random_case(rng, kind, rank)
        compare(rng, layer, x.round(), weights, shape)


@pytest.mark.parametrize("rank", [1, 2])
def test_batch_norm_trains_alike(rank):
    for seed in range(30):
        rng = np.random.default_rng([seed, rank, 3])
        layer, x, weights, shape = random_case(rng, "BatchNorm", rank)
        if x.size > x.shape[1]:  # PyTorch refuses one value a channel
            compare(rng, layer, x, weights, shape, training=True)


def test_default_options_are_those_of_pytorch():
    import torch
    from torch import nn

    x = np.random.default_rng(0).normal(0, 4, (2, 3, 7, 7)).astype(np.float32)
    for ours, theirs in [
        (layers.MaxPool(), nn.MaxPool2d(2)),
        (layers.MaxPool(size=3), nn.MaxPool2d(3)),
        (layers.AveragePool(size=3, padding=1), nn.AvgPool2d(3, padding=1)),
        (layers.LeakyReLU(), nn.LeakyReLU()),
        (layers.Clip(), nn.ReLU6()),
        (layers.BatchNorm(), nn.BatchNorm2d(3)),
        (layers.Upsample(), nn.Upsample(scale_factor=2)),
        (layers.Pad(), nn.ZeroPad2d(1)),
    ]:
        expected = theirs.eval()(torch.tensor(x)).detach().numpy()
        assert_allclose(Network(x.shape[1:], [ours])(x), expected, atol=1e-5, err_msg=repr(ours))
