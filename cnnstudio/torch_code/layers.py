"""Operators that PyTorch code writes as layers: nn.Conv2d, nn.ReLU and so on.

Each translation takes the node, the module's members, and a function that writes a value.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from cnnstudio.core.layer import defines
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.operators.spectrum import SPECTRUM
from cnnstudio.core.recorder import cannot_write
from cnnstudio.core.window import Window
from cnnstudio.torch_code.expressions import formatted_settings, padded, tidy
from cnnstudio.torch_code.members import Members, call, number

Term = Callable[[Value | None], str]

_PLAIN = {
    "Relu": "nn.ReLU()",
    "LeakyRelu": "nn.LeakyReLU({alpha})",
    "Elu": "nn.ELU({alpha})",
    "Celu": "nn.CELU({alpha})",
    "Gelu": "nn.GELU({approximate!r})",
    "Sigmoid": "nn.Sigmoid()",
    "SiLU": "nn.SiLU()",
    "Tanh": "nn.Tanh()",
    "HardSwish": "nn.Hardswish()",
    "Mish": "nn.Mish()",
    "Softplus": "nn.Softplus()",
    "Softsign": "nn.Softsign()",
    "Softmax": "nn.Softmax(dim={axes[0]})",
    "LogSoftmax": "nn.LogSoftmax(dim={axes[0]})",
    "Dropout": "nn.Dropout({rate})",
    "GlobalAveragePool": "nn.AdaptiveAvgPool{rank}d(1)",
    "GlobalMaxPool": "nn.AdaptiveMaxPool{rank}d(1)",
}


def _plain(node: Node, members: Members, term: Term) -> str:
    settings = formatted_settings(node)
    maker = _PLAIN[node.kind].format(rank=node.output.ndim - 2, **settings).replace("'none'", "")
    return f"{members.layer(node, maker)}({term(node.inputs[0])})"


def _hard_sigmoid(node: Node, members: Members, term: Term) -> str:
    x, alpha, beta = term(node.inputs[0]), node.settings["alpha"], node.settings["beta"]
    if np.allclose([alpha, beta], [1 / 6, 0.5], 1e-6, 0):
        return f"{members.layer(node, 'nn.Hardsigmoid()')}({x})"
    return tidy(f"({number(alpha)} * ({x}) + {number(beta)}).clamp(0, 1)")


def _prelu(node: Node, members: Members, term: Term) -> str:
    x, slope = map(term, node.inputs)
    return tidy(f"torch.where(({x}) > 0, {x}, ({x}) * ({slope}))")


def _margins(window: Window, extra: tuple[int, ...] = (0, 0)) -> list[tuple[int, int]]:
    return [(b, a + e) for b, a, e in zip(window.before, window.after, extra, strict=False)]


def _conv(node: Node, members: Members, term: Term) -> str:
    (source, kernel), bias, window = node.operands[:2], node.optional(2), node.settings["window"]
    x, rank, is_transposed = term(source), source.ndim - 2, node.kind == "ConvTranspose"
    # PyTorch pads both ends alike, and can add less than a stride to a transposed result.
    is_even = window.before == window.after
    keywords: dict[str, Any] = {
        "stride": (window.stride, 1),
        "padding": (window.before if is_even else 0, 0),
        "dilation": (window.dilation, 1),
        "groups": (node.settings["groups"], 1),
    }
    if is_transposed:
        keywords["output_padding"] = (node.settings["extra"], 0)
    elif not is_even:
        x = padded(x, _margins(window))
    if members.can_hold(kernel, bias):
        sizes = (source.shape[1], node.output.shape[1], window.size)
        maker = call(f"nn.{node.kind}{rank}d", *sizes, **keywords, bias=(bias is not None, True))
        y = f"{members.layer(node, maker, weight=kernel, bias=bias)}({x})"
    else:
        function = f"F.conv{'_transpose' * is_transposed}{rank}d"
        y = call(function, x, *map(term, node.inputs[1:]), **keywords)
    return (
        padded(y, [(-b, -a) for b, a in _margins(window)]) if is_transposed and not is_even else y
    )


def _dense(node: Node, members: Members, term: Term) -> str:
    (x, matrix), bias = node.operands[:2], node.optional(2)
    if not members.can_hold(matrix, bias):
        return call("F.linear", *map(term, node.inputs))
    maker = call("nn.Linear", *matrix.shape[::-1], bias=(bias is not None, True))
    return f"{members.layer(node, maker, weight=matrix, bias=bias)}({term(x)})"


def _pool(node: Node, members: Members, term: Term) -> str:
    source, window, is_max = node.operands[0], node.settings["window"], node.kind == "MaxPool"
    x, kind = term(source), f"nn.{'Max' if is_max else 'Avg'}Pool{source.ndim - 2}d"
    if not is_max and max(window.dilation) > 1:
        reason = "That writer lacks an AveragePool with dilations."
        raise cannot_write(members.network, node.output.block, "PyTorch", reason)
    keywords = {"stride": (window.stride, window.size), "dilation": (window.dilation, 1)}
    extra, counted = window.overhang(source.shape[2:]), node.settings["count_padding"]
    if window.before == window.after and all(
        2 * p <= k for p, k in zip(window.before, window.size, strict=True)
    ):
        keywords |= {"padding": (window.before, 0), "ceil_mode": (any(extra), False)}
        keywords["count_include_pad"] = (is_max or counted or not any(window.before), True)
        return f"{members.layer(node, call(kind, window.size, **keywords))}({x})"
    # PyTorch pads both ends alike, and by at most half a window. So the padding is done first.
    pool, margins = (
        members.layer(node, call(kind, window.size, **keywords)),
        _margins(window, extra),
    )
    y = f"{pool}({padded(x, margins, -np.inf if is_max else 0.0)})"
    if is_max or (counted and not any(extra)):
        return y
    ones = f"torch.ones_like({x})"
    if counted:
        ones, margins = padded(ones, _margins(window), 1.0), [(0, e) for e in extra]
    return f"{y} / {pool}({padded(ones, margins)})"


def _batch_norm(node: Node, members: Members, term: Term) -> str:
    x, scale, shift, mean, variance = node.operands
    epsilon = (node.settings["epsilon"], 1e-5)
    layer = members.network.block(node.output.block).layer
    learns = defines(layer, "training") and x.ndim <= 4
    if not (
        learns
        and members.can_hold(scale, shift)
        and members.can_hold(mean, variance, trainable=False)
    ):
        return call("F.batch_norm", *map(term, (x, mean, variance, scale, shift)), eps=epsilon)
    momentum = (1.0 - node.settings["momentum"], 0.1)
    maker = call(f"nn.BatchNorm{max(x.ndim - 2, 1)}d", x.shape[1], eps=epsilon, momentum=momentum)
    stored = {"running_mean": mean, "running_var": variance}
    name = members.layer(
        node, maker, weight=scale, bias=shift, num_batches_tracked=np.zeros((), np.int64), **stored
    )
    return f"{name}({term(x)})"


def _instance_norm(node: Node, members: Members, term: Term) -> str:
    (x, scale, shift), epsilon = node.operands, (node.settings["epsilon"], 1e-5)
    if not members.can_hold(scale, shift):
        return call("torch.group_norm", term(x), x.shape[1], term(scale), term(shift), eps=epsilon)
    maker = call("nn.GroupNorm", x.shape[1], x.shape[1], eps=epsilon)
    return f"{members.layer(node, maker, weight=scale, bias=shift)}({term(x)})"


def _layer_norm(node: Node, members: Members, term: Term) -> str:
    (x, scale), shift = node.operands[:2], node.optional(2)
    shape, epsilon = x.shape[node.settings["axes"][0] :], (node.settings["epsilon"], 1e-5)
    if members.can_hold(scale, shift) and all(v.shape == shape for v in node.operands[1:]):
        maker = call("nn.LayerNorm", list(shape), eps=epsilon, bias=(shift is not None, True))
        return f"{members.layer(node, maker, weight=scale, bias=shift)}({term(x)})"
    y = f"{call('F.layer_norm', term(x), list(shape), eps=epsilon)} * ({term(scale)})"
    return tidy(f"{y} + ({term(shift)})" if shift else y)


def _resize(node: Node, members: Members, term: Term) -> str:
    source, settings = node.operands[0], node.settings
    x, space = term(source), node.output.shape[2:]
    axes = list(zip(settings["lines"], source.shape[2:], space, strict=True))
    factors = tuple(m // n for _, n, m in axes)
    is_whole = all(m % n == 0 for _, n, m in axes)
    size: dict[str, Any] = (
        {"scale_factor": (factors, None)} if is_whole else {"size": (space, None)}
    )
    if (
        settings["mode"] == "nearest"
        and is_whole
        and all(a * m == d * n and 0 <= b < a for (a, b, d), n, m in axes)
    ):
        if any(factor.bit_count() > 1 for factor in factors):  # 1 / 41 rounds to the wrong cell
            size["mode"] = ("'nearest-exact'", None)
        return f"{members.layer(node, call('nn.Upsample', **size))}({x})"
    if settings["mode"] == "linear" and settings["coordinates"] != "asymmetric" and min(space) > 1:
        size["mode"] = ("'bilinear'" if len(space) == 2 else "'linear'", None)
        size["align_corners"] = (settings["coordinates"] == "align_corners", False)
        return f"{members.layer(node, call('nn.Upsample', **size))}({x})"
    for axis, ((a, b, d), n, m) in enumerate(axes, 2):
        places = f"(torch.arange({m}) * {a} + {b}).clamp(0, {(n - 1) * d})"
        low, high = (f"({x})[{':, ' * axis}({places} + {up}) // {d}]" for up in (0, d - 1))
        share = f"({places} % {d} / {d}).reshape({(m, *[1] * (source.ndim - axis - 1))})"
        x = low if settings["mode"] == "nearest" else f"torch.lerp({low}, {high}, {share}.to({x}))"
    return tidy(x)


def _spectrum(node: Node, members: Members, term: Term) -> str:
    (x, window, *bands), settings = map(term, node.operands), node.settings
    frames = f"({x}).unfold(2, {settings['frame']}, {settings['hop']}) * {window}"
    power = f"torch.fft.rfft({frames}).abs().square().mT"
    bins = settings["bins"]
    return tidy(f"{bands[0]} @ {power}" if bands else f"{power}[:, :, {bins.start}:{bins.stop}]")


LAYERS: dict[str, Callable[[Node, Members, Term], str]] = {
    **dict.fromkeys(_PLAIN, _plain),
    **dict.fromkeys(("Conv", "ConvTranspose"), _conv),
    **dict.fromkeys(("MaxPool", "AveragePool"), _pool),
    "Gemm": _dense,
    "HardSigmoid": _hard_sigmoid,
    "PRelu": _prelu,
    "BatchNormalization": _batch_norm,
    "InstanceNormalization": _instance_norm,
    "LayerNormalization": _layer_norm,
    "Resize": _resize,
    SPECTRUM: _spectrum,
}
