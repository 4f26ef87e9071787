"""The starting networks that are offered for a data set, and the MLP to compare with."""

import math
from typing import Annotated

from cnnstudio import Brief, Layer, Network, PerAxis, Range, Template
from cnnstudio_layers.activations import ReLU, Sigmoid, Softmax
from cnnstudio_layers.conv import Conv
from cnnstudio_layers.dense import Dense
from cnnstudio_layers.merging import Concat
from cnnstudio_layers.pooling import GlobalAveragePool, MaxPool
from cnnstudio_layers.regularisation import BatchNorm, Dropout
from cnnstudio_layers.resampling import Resize
from cnnstudio_layers.reshaping import Flatten
from cnnstudio_layers.spectra import LogMel

_LONG_SIGNAL = 1000
_SECONDS_IN_DETAIL = 3
_WIDTHS = (8, 16, 32)  # channels at the full size, at a half and at a quarter
# For sound: each stage's channels, its depthwise kernel, and the pool before it. Pooling over
# frequency, where a stride would not, forgives a higher or lower voice.
_SEPARABLE: tuple[tuple[int, PerAxis, PerAxis | None], ...] = (
    (48, 3, (2, 1)),
    (64, (3, 5), 2),
    (96, (3, 7), (2, 1)),
    (128, (3, 7), None),
)
_LINKS: dict[str, list[Layer]] = {"softmax": [Softmax()], "sigmoid": [Sigmoid()], "": []}


class Starter(Template, name="starter"):
    """A small network that suits the size and the kind of the samples."""

    def build(self, brief: Brief) -> Network:
        shape = brief.input.shape
        if len(shape) == 1:
            chain: list[Layer] = [Dense(units=brief.narrowed(32)), ReLU()]
        elif len(shape) == 3:
            chain = _for_images(brief)
        elif brief.is_sound and (front := _for_sounds(brief)).output_shape:
            return _then(front, GlobalAveragePool(), *_head(brief))
        else:
            chain = (_for_signals if shape[1] < _LONG_SIGNAL else _for_long_signals)(brief)
        return Network(brief.input, [*chain, *_head(brief)])


class UNet(Template, name="u-net"):
    """Down to a quarter of the size and up again, with skip arcs that keep the detail."""

    def suits(self, brief: Brief) -> bool:
        return bool(brief.shape) and not brief.is_copy

    def build(self, brief: Brief) -> Network:
        first, *others = map(brief.narrowed, _WIDTHS)
        network, skips = Network(brief.input, _stage(first, 3)), []
        for filters in others:
            if min(_size(network)) >= 4:
                skips.append(network.ids[-1])
                network = _then(network, MaxPool(size=2), *_stage(filters, 3))
        for skip in reversed(skips):
            filters, *size = network.steps[skip].shape or ()
            network = _then(_resized(network, tuple(size)), Concat())
            network = network.wire(network.ids[-1], network.ids[-2], skip)
            network = _then(network, *_stage(filters, 3))
        return _with_map_head(network, brief)


class Autoencoder(Template, name="autoencoder"):
    """Through a bottleneck that holds fewer numbers than the input, and back to its size."""

    def suits(self, brief: Brief) -> bool:
        return bool(brief.shape)

    def build(self, brief: Brief) -> Network:
        outer, inner = (_stage(brief.narrowed(filters), 3) for filters in _WIDTHS[:2])
        network, sizes = Network(brief.input, outer), []
        for _ in range(2):
            if min(_size(network)) >= 4:
                sizes.append(_size(network))
                network = _then(network, MaxPool(size=2), *inner)
        narrow = math.prod(brief.input.shape) // (4 * math.prod(_size(network)))
        network = _then(network, Conv(filters=max(1, narrow), kernel=1), *inner)
        for size in reversed(sizes):
            network = _then(_resized(network, size), *outer)
        return _with_map_head(network, brief)


class MLP(Template, role="baseline"):
    """A multilayer perceptron with one hidden layer, which shares no weights between positions."""

    hidden: Annotated[int, Range(1, 100_000), "The size of the hidden layer."] = 32

    def build(self, brief: Brief) -> Network:
        flat = [Flatten()] if len(brief.input.shape) > 1 else []
        return Network(brief.input, [*flat, Dense(units=self.hidden), ReLU(), *_head(brief)])


def _head(brief: Brief) -> list[Layer]:
    return [Dense(units=brief.outputs), *_LINKS[brief.link]]


def _with_map_head(network: Network, brief: Brief) -> Network:
    head = Conv(filters=brief.outputs, kernel=3, padding="same")
    return _then(_resized(network, brief.shape[1:]), head, *_LINKS[brief.link])


def _then(network: Network, *layers: Layer) -> Network:
    return network.insert(len(network.blocks), *layers)


def _size(network: Network) -> tuple[int, ...]:
    return (network.output_shape or ())[1:]


def _resized(network: Network, size: tuple[int, ...]) -> Network:
    if size == _size(network):
        return network
    is_double = size == tuple(2 * n for n in _size(network))
    return _then(network, Resize(size=None if is_double else size, method="nearest"))


def _stage(filters: int, kernel: PerAxis, stride: PerAxis = 1, groups: int = 1) -> list[Layer]:
    conv = Conv(
        filters=filters, kernel=kernel, stride=stride, padding="same", groups=groups, bias=False
    )
    return [conv, BatchNorm(), ReLU()]


def _for_images(brief: Brief) -> list[Layer]:
    chain, side, filters = list[Layer](), min(brief.input.shape[1:]), 16
    while not chain or side > 7:
        chain += [*_stage(brief.narrowed(filters), 3), MaxPool(size=min(2, side))]
        side, filters = side // 2, min(64, 2 * filters)
    return [*chain, Flatten(), Dropout(rate=0.25)]


def _for_signals(brief: Brief) -> list[Layer]:
    chain, length = list[Layer](), brief.input.shape[1]
    for filters, kernel in ((16, 7), (32, 5), (32, 3)):
        chain += _stage(brief.narrowed(filters), kernel)
        if length >= 32:
            chain.append(MaxPool(size=2))
            length //= 2
    # Pooling over all of a short signal would forget where things happen.
    return [*chain, Flatten(), Dropout(rate=0.25)]


def _for_long_signals(brief: Brief) -> list[Layer]:
    """A bank of filters, then how strongly each one rings in each short stretch."""
    length, later = brief.input.shape[1], _stage(brief.narrowed(48), 5)
    stretch = min(16, length // 128)
    chain = [*_stage(brief.narrowed(32), 64, stride=8), MaxPool(size=stretch), *later]
    length //= 8 * stretch
    for pool in [2, *[4] * int(math.log(max(1, length / 32), 4))]:
        chain += [MaxPool(size=pool), *later]
    return [*chain, GlobalAveragePool()]


def _log_mel(brief: Brief) -> LogMel:
    """It leaves out mains hum and a microphone's offset. A long sound gets fewer columns."""
    rate = brief.input.sample_rate or 1
    hop = 20 * math.ceil(brief.input.shape[1] / rate / _SECONDS_IN_DETAIL)
    return LogMel(frame=32 if hop == 20 else 64, hop=hop, low=60, high=min(rate / 2, 8000))


def _for_sounds(brief: Brief) -> Network:
    """A log-mel picture, then depthwise-separable stages: each map alone, then mixed."""
    channels = brief.narrowed(24)
    network = Network(brief.input, [_log_mel(brief), *_stage(channels, 5, stride=(1, 2))])
    network = network.group(network.ids[2:], "Stem")
    for number, (filters, kernel, pool) in enumerate(_SEPARABLE, 1):
        first, layers = len(network.ids), [MaxPool(size=pool)] if pool else []
        depthwise = _stage(channels, kernel, groups=channels)[:-1]
        channels = brief.narrowed(filters)
        network = _then(network, *layers, *depthwise, *_stage(channels, 1))
        network = network.group(network.ids[first:], f"Separable {number}")
    return network
