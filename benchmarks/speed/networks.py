"""The networks that are timed: ours and PyTorch's, from one description.

`ours` does not import PyTorch and `pytorch` does not import CNN Studio, so that launch time and
memory can be measured.

    cF,K[,P][,sN][,dN][,gN]   Conv: filters, kernel, padding; stride, dilation, groups
    tF,K                      ConvTranspose whose stride is its kernel
    p[K,S,P]  a  g            max pool (of 2, unless given), average pool, global average pool
    dN  f  n  u               Dense, Flatten, BatchNorm, Upsample
    r  r6  silu  gelu         activations
    +N                        add the output from N blocks back
    BLOCK<N                   the block reads the output from N blocks back
"""

import re
from typing import NamedTuple


def _residual(filters, stride=1):
    body = f"c{filters},3,1,s{stride} n r c{filters},3,1 n"
    return f"{body} +6 r " if stride == 1 else f"{body} c{filters},1,s{stride}<6 n +3 r "


def _bottlenecks(filters, count, stride):
    def body(stride):
        return f"c{filters},1 n r c{filters},3,1,s{stride} n r c{4 * filters},1 n"

    return f"{body(stride)} c{4 * filters},1,s{stride}<9 n +3 r " + f"{body(1)} +9 r " * (count - 1)


def _separable(channels, filters, stride):
    return f"c{channels},3,1,s{stride},g{channels} n r6 c{filters},1 n r6 "


_RESNET = "".join(_residual(n, 1 if n == 64 else 2) + _residual(n) for n in (64, 128, 256, 512))
_DEEPER = "".join(map(_bottlenecks, (64, 128, 256, 512), (3, 4, 6, 3), (1, 2, 2, 2)))
_MOBILE = "".join(
    _separable(*stage) for stage in [(16, 32, 1), (32, 64, 2), (64, 64, 1), (64, 128, 2)]
)

SUITE = {
    "spikes": ((1, 16), "c4,3 r p c2,3 r p f d3"),
    "motion": ((6, 128), "c16,5 r p c32,5 r p f d6"),
    "tiny-digits": ((1, 28, 28), "c8,3 r p f d10"),
    "lenet": ((1, 28, 28), "c6,5,2 r p c16,5 r p f d120 r d84 r d10"),
    "tiny-vgg": ((3, 64, 64), "c10,3 r c10,3 r p c10,3 r c10,3 r p f d10"),
    "cifar": ((3, 32, 32), "c32,3,1 r c32,3,1 r p c64,3,1 r c64,3,1 r p f d128 r d10"),
}
# Each is also timed on an input with ten times the cells.
WIDER = {
    "strided": ((3, 32, 32), "c16,5,2,s2 r c32,3,1,s2 r c32,3,1,s2 r g d10"),
    "dilated": ((1, 32, 32), "c16,3,1 r c16,3,2,d2 r c16,3,4,d4 r g d10"),
    "depthwise": ((16, 24, 24), "c16,3,1,g16 r c16,5,2,g16 r c16,3,1,s2,g16 r g d10"),
    "pointwise": ((8, 24, 24), "c32,1 r c64,1 r c16,1 r g d10"),
    "batch-norm": ((1, 28, 28), f"c12,3,1,s2 n r {_residual(12)}{_residual(24, 2)}g d10"),
    "fcn": ((1, 150), "c128,7,3 n r c256,5,2 n r c128,3,1 n r g d2"),
    "long-signal": ((1, 8000), "c16,64,s4 r p4,4,0 c32,9 r p4,4,0 c32,3 r g d10"),
    "mobile": ((3, 32, 32), f"c16,3,1,s2 n r6 {_MOBILE}g d10"),
    "newer": ((3, 24, 24), "c16,3,1 silu a c32,3,1 gelu t16,2 silu u c8,3,1 gelu g d10"),
}
NETWORKS = SUITE | WIDER
NETWORKS["resnet-18"] = (3, 224, 224), f"c64,7,3,s2 n r p3,2,1 {_RESNET}g d1000"
NETWORKS["resnet-50"] = (3, 224, 224), f"c64,7,3,s2 n r p3,2,1 {_DEEPER}g d1000"


class Part(NamedTuple):
    kind: str
    numbers: list[int]
    named: dict[str, int]
    reads: tuple[int, ...]  # how many blocks back


def parts(name):
    for word in NETWORKS[name][1].split():
        kind, listed, back = re.fullmatch(r"(r6|[a-z+]+)([^<]*)<?(\d*)", word).groups()
        numbers = [int(each) for each in listed.split(",") if each.isdigit()]
        letters = {"s": "stride", "d": "dilation", "g": "groups"}
        named = {letters[letter]: int(n) for letter, n in re.findall(r"([sdg])(\d+)", listed)}
        yield Part(kind, numbers, named, (1, *numbers) if kind == "+" else (int(back or 1),))


def ours(name, shape=None):
    import cnnstudio_layers as layers
    from cnnstudio import Network

    makers = {
        "c": lambda f, k, p=0, **named: layers.Conv(filters=f, kernel=k, padding=p, **named),
        "t": lambda f, k: layers.ConvTranspose(filters=f, kernel=k, stride=k),
        "p": lambda k=2, s=None, p=0: layers.MaxPool(size=k, stride=s, padding=p),
        "a": layers.AveragePool,
        "g": layers.GlobalAveragePool,
        "d": lambda units: layers.Dense(units=units),
        "f": layers.Flatten,
        "n": layers.BatchNorm,
        "u": layers.Upsample,
        "r": layers.ReLU,
        "r6": layers.Clip,
        "silu": layers.SiLU,
        "gelu": layers.GELU,
        "+": lambda _: layers.Add(),
    }
    chain = [makers[part.kind](*part.numbers, **part.named) for part in parts(name)]
    network = Network(shape or NETWORKS[name][0], chain)
    for place, part in enumerate(parts(name), 1):
        if part.reads != (1,):
            network = network.wire(
                network.ids[place], *(network.ids[place - n] for n in part.reads)
            )
    network.check()
    return network


def pytorch(name, shape=None):
    """A module whose `forward` gives the scores, and whose `trace` gives every block's output."""
    import torch
    from torch import nn

    shape = shape or NETWORKS[name][0]

    def ranked(kind):
        return getattr(nn, f"{kind}{len(shape) - 1}d")

    class Add(nn.Module):
        def forward(self, a, b):
            return a + b

    class Mean(nn.Module):
        def forward(self, x):
            return x.mean(tuple(range(2, x.ndim)))

    makers = {
        "c": lambda n, f, k, p=0, **named: ranked("Conv")(n, f, k, padding=p, **named),
        "t": lambda n, f, k: ranked("ConvTranspose")(n, f, k, k),
        "p": lambda n, k=2, s=None, p=0: ranked("MaxPool")(k, s, p),
        "a": lambda n: ranked("AvgPool")(2),
        "g": lambda n: Mean(),
        "d": nn.Linear,
        "f": lambda n: nn.Flatten(),
        "n": ranked("BatchNorm"),
        "u": lambda n: nn.Upsample(scale_factor=2),
        "r": lambda n: nn.ReLU(),
        "r6": lambda n: nn.ReLU6(),
        "silu": lambda n: nn.SiLU(),
        "gelu": lambda n: nn.GELU(),
        "+": lambda n, _: Add(),
    }
    steps, outputs = [], [torch.zeros(2, *shape)]
    with torch.no_grad():
        for part in parts(name):
            inputs = [outputs[-n] for n in part.reads]
            block = makers[part.kind](inputs[0].shape[1], *part.numbers, **part.named).eval()
            steps.append((block, part.reads))
            outputs.append(block(*inputs))
    is_chain = all(reads == (1,) for _, reads in steps)

    class Model(nn.Sequential):
        def trace(self, x):
            outputs = [x]
            for block, reads in steps:
                first = outputs[-reads[0]]
                outputs.append(block(first, outputs[-reads[1]]) if reads[1:] else block(first))
            return outputs[1:]

        def forward(self, x):
            return super().forward(x) if is_chain else self.trace(x)[-1]

    return Model(*(block for block, _ in steps)).eval()


def pytorch_like(name, network):
    """`pytorch(name)` with our network's weights, which both sides list in the same order."""
    import torch

    model = pytorch(name, network.input.shape)
    for module, block in zip(model, network.blocks, strict=True):
        for theirs, values in zip(
            module.state_dict().values(), block.weights.values(), strict=False
        ):
            theirs.copy_(torch.tensor(values))
    return model
