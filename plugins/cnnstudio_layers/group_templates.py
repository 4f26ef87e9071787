"""Well-known groups of blocks. Each keeps its input's shape, so it fits anywhere among the maps."""

from typing import Annotated

from cnnstudio import GroupTemplate, Layer, Network, Range, Shape, ShapeError, shape_text
from cnnstudio_layers.activations import ReLU
from cnnstudio_layers.conv import Conv
from cnnstudio_layers.merging import Add, Concat
from cnnstudio_layers.pooling import MaxPool
from cnnstudio_layers.regularisation import BatchNorm

Kernel = Annotated[int, Range(1, 65536), "The size of a filter."]


class Residual(GroupTemplate):
    """Two convolutions learn a correction, which is added to their input. As in ResNet."""

    kernel: Kernel = 3

    def build(self, shape: Shape) -> Network:
        normalised = _normalised(_channels(self, shape), self.kernel)
        layers = [*normalised, ReLU(), *normalised, Add(), ReLU()]
        return Network(shape, layers).wire("Add", "BatchNorm 2", "Input")


class DepthwiseSeparable(GroupTemplate, name="Depthwise-separable"):
    """Filter each channel alone, then mix the channels: far fewer weights. As in MobileNet."""

    kernel: Kernel = 3

    def build(self, shape: Shape) -> list[Layer]:
        channels = _channels(self, shape)
        depthwise = _normalised(channels, self.kernel, groups=channels)
        return [*depthwise, ReLU(), *_normalised(channels, 1), ReLU()]


class Inception(GroupTemplate):
    """Kernels of 1, 3 and 5 and a pool work side by side, and their maps are stacked."""

    def build(self, shape: Shape) -> Network:
        # Each branch needs a channel, so fewer than four become four.
        share, spare = divmod(max(4, _channels(self, shape)), 4)
        pool = MaxPool(size=3, stride=1, padding="same")
        branches = [
            _activated(share, 1),
            [*_activated(share, 1), *_activated(share + spare, 3)],
            [*_activated(share, 1), *_activated(share, 5)],
            [pool, *_activated(share, 1)],
        ]
        network, ends = Network(shape), []
        for branch in branches:
            start = len(network.blocks)
            network = network.insert(start, *branch)
            network = network.wire(network.blocks[start].id, "Input")
            ends.append(network.ids[-1])
        return network.insert(len(network.blocks), Concat()).wire("Concat", *ends)


class CausalTCN(GroupTemplate, name="Causal TCN"):
    """For signals: ever more dilated residual blocks that see far back, and never ahead."""

    kernel: Kernel = 3
    levels: Annotated[int, Range(1, 12), "How many residual blocks. Each doubles the dilation."] = 3

    def build(self, shape: Shape) -> Network:
        if len(shape) != 2:
            given = "pictures" if len(shape) == 3 else "a flat list of numbers"
            raise ShapeError(f"{self.name} needs a signal, but here it would get {given}.")
        network = Network(shape)
        for dilation in (2**level for level in range(self.levels)):
            # All the padding goes in front. Batch norm is left out, as in training it sees ahead.
            padding = ((dilation * (self.kernel - 1), 0),)
            conv = Conv(filters=shape[0], kernel=self.kernel, dilation=dilation, padding=padding)
            start = len(network.blocks)
            network = network.insert(start, conv, ReLU(), conv, ReLU(), Add())
            skipped, first, *_, last, add = network.ids[start:]
            network = network.wire(add, last, skipped).group([first, add], f"dilation {dilation}")
        return network


def _channels(template: GroupTemplate, shape: Shape) -> int:
    if len(shape) == 1:
        raise ShapeError(
            f"{template.name} needs maps, but here it would get a flat list of {shape_text(shape)} "
            "numbers. Put it earlier in the chain."
        )
    return shape[0]


def _normalised(filters: int, kernel: int, groups: int = 1) -> list[Layer]:
    conv = Conv(filters=filters, kernel=kernel, padding="same", groups=groups, bias=False)
    return [conv, BatchNorm()]


def _activated(filters: int, kernel: int) -> list[Layer]:
    return [Conv(filters=filters, kernel=kernel, padding="same"), ReLU()]
