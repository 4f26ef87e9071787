"""Two ImageNet classifiers, as blocks that take the weights which timm publishes."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.resources import files

import numpy as np

from cnnstudio import Array, InputSpec, Layer, Network, Pretrained, Shape
from cnnstudio_layers.activations import ReLU, Softmax
from cnnstudio_layers.conv import Conv
from cnnstudio_layers.dense import Dense
from cnnstudio_layers.merging import Add, Multiply
from cnnstudio_layers.more_activations import HardSigmoid, HardSwish
from cnnstudio_layers.pooling import GlobalAveragePool, MaxPool
from cnnstudio_layers.regularisation import BatchNorm

Tensors = Callable[[str, Shape], Array]

_NORM = {"scale": "weight", "shift": "bias", "mean": "running_mean", "variance": "running_var"}

# Each bottleneck's kernel, its widened, squeezed and final channels, and its stride.
_MOBILENET_STAGES = (
    [(3, 16, 8, 16, 2)],
    [(3, 72, 0, 24, 2), (3, 88, 0, 24, 1)],
    [(5, 96, 24, 40, 2), (5, 240, 64, 40, 1), (5, 240, 64, 40, 1)],
    [(5, 120, 32, 48, 1), (5, 144, 40, 48, 1)],
    [(5, 288, 72, 96, 2), (5, 576, 144, 96, 1), (5, 576, 144, 96, 1)],
)


def resnet18(tensors: Tensors) -> Network:
    net = _Builder(tensors, crop=0.95)
    with net.group("stem"):
        net.conv("conv1", "bn1", 64, 7, stride=2)
        net.add(ReLU())
        net.add(MaxPool(size=3, stride=2, padding=1))
    for stage, filters in enumerate((64, 128, 256, 512), 1):
        with net.group(f"stage {stage}"):
            for i in range(2):
                with net.group(f"residual {i + 1}"):
                    _residual(net, f"layer{stage}.{i}", filters)
    with net.group("head"):
        net.add(GlobalAveragePool())
        net.dense("fc", 1000)
    net.add(Softmax())
    return net.network.with_note(
        "Input", "ResNet-18, trained on ImageNet. Unfold a stage to see its blocks."
    )


def _residual(net: "_Builder", name: str, filters: int) -> None:
    skipped, stride = net.last, filters // net.channels  # twice the maps, at half the size
    net.conv(f"{name}.conv1", f"{name}.bn1", filters, 3, stride)
    net.add(ReLU())
    correction = net.conv(f"{name}.conv2", f"{name}.bn2", filters, 3)
    if stride > 1:
        names = f"{name}.downsample.0", f"{name}.downsample.1"
        skipped = net.conv(*names, filters, 1, stride, source=skipped)
    net.add(Add(), correction, skipped)
    net.add(ReLU())


def mobilenet(tensors: Tensors) -> Network:
    net = _Builder(tensors, crop=0.875, folds=True)
    with net.group("stem"):
        net.conv("conv_stem", "bn1", 16, 3, stride=2)
        net.add(HardSwish())
    for stage, bottlenecks in enumerate(_MOBILENET_STAGES):
        activation = ReLU() if stage < 2 else HardSwish()
        with net.group(f"stage {stage + 1}"):
            for i, sizes in enumerate(bottlenecks):
                with net.group(f"bottleneck {i + 1}" * (len(bottlenecks) > 1)):
                    _bottleneck(net, f"blocks.{stage}.{i}", activation, *sizes)
    with net.group("head"):
        net.conv("blocks.5.0.conv", "blocks.5.0.bn1", 576, 1)
        net.add(HardSwish())
        net.add(GlobalAveragePool())
        net.dense("conv_head", 1024, was_conv=True)
        net.add(HardSwish())
        net.dense("classifier", 1000)
    net.add(Softmax())
    return net.network.with_note(
        "Input", "MobileNetV3-Small, trained on ImageNet. Unfold a stage to see its blocks."
    )


def _bottleneck(
    net: "_Builder",
    name: str,
    activation: Layer,
    kernel: int,
    wide: int,
    squeezed: int,
    filters: int,
    stride: int,
) -> None:
    """Widen, filter each channel alone, weigh the channels, and narrow again."""
    skipped, channels = net.last, net.channels
    mixers = iter((f"{name}.conv_pw", f"{name}.conv_pwl"))
    norms = (f"{name}.bn{n}" for n in (1, 2, 3))
    if wide != channels:
        net.conv(next(mixers), next(norms), wide, 1)
        net.add(activation)
    net.conv(f"{name}.conv_dw", next(norms), wide, kernel, stride, groups=wide)
    maps = net.add(activation)
    if squeezed:
        with net.group("squeeze-excite"):
            net.add(GlobalAveragePool())
            net.dense(f"{name}.se.conv_reduce", squeezed, was_conv=True)
            net.add(ReLU())
            net.dense(f"{name}.se.conv_expand", wide, was_conv=True)
            net.add(Multiply(), maps, net.add(HardSigmoid()))
    narrowed = net.conv(next(mixers), next(norms), filters, 1)
    if (stride, filters) == (1, channels):
        net.add(Add(), narrowed, skipped)


class _Builder:
    """Adds blocks at the end. With `folds`, each batch norm is folded into its convolution."""

    def __init__(self, tensors: Tensors, crop: float, folds: bool = False) -> None:
        self._tensors, self._folds = tensors, folds
        spec = InputSpec(
            shape=(3, 224, 224),
            fit="crop",
            crop=crop,
            resampling="bicubic",
            mean=(0.485, 0.456, 0.406),
            deviation=(0.229, 0.224, 0.225),
            arrays="pixels",
        )
        names = (files("cnnstudio_assets") / "data" / "imagenet.txt").read_text("utf-8")
        self.network = Network(spec, classes=names.splitlines(), predicts="classes")

    @property
    def last(self) -> int:
        return self.network.ids[-1]

    @property
    def channels(self) -> int:
        return self._channels_of(self.last)

    @contextmanager
    def group(self, name: str) -> Iterator[None]:
        """Of the blocks added meanwhile, unless it has no name."""
        start = len(self.network.ids)
        yield
        if name:
            self.network = self.network.group(self.network.ids[start:], name)

    def add(self, layer: Layer, *sources: int, **weights: Array) -> int:
        self.network = self.network.insert(len(self.network.blocks), layer)
        if sources:
            self.network = self.network.wire(self.last, *sources)
        if weights:
            self.network = self.network.with_weights(self.last, **weights)
        return self.last

    def conv(
        self,
        name: str,
        norm_name: str,
        filters: int,
        size: int,
        stride: int = 1,
        groups: int = 1,
        source: int | None = None,
    ) -> int:
        """A convolution and its batch norm."""
        source = self.last if source is None else source
        shape = (filters, self._channels_of(source) // groups, size, size)
        kernel = self._tensors(f"{name}.weight", shape)
        norm = {k: self._tensors(f"{norm_name}.{v}", (filters,)) for k, v in _NORM.items()}
        conv = Conv(filters=filters, kernel=size, stride=stride, padding=size // 2, groups=groups)
        if not self._folds:
            self.add(conv.with_options(bias=False), source, kernel=kernel)
            return self.add(BatchNorm(), **norm)
        gain = norm["scale"] / np.sqrt(norm["variance"] + BatchNorm().epsilon)
        bias = norm["shift"] - gain * norm["mean"]
        return self.add(conv, source, kernel=kernel * gain[:, None, None, None], bias=bias)

    def dense(self, name: str, units: int, was_conv: bool = False) -> None:
        """A 1×1 convolution of maps that have one cell is a dense layer."""
        shape = (units, self.channels)
        matrix = self._tensors(f"{name}.weight", shape + (1, 1) * was_conv).reshape(shape)
        self.add(Dense(units=units), matrix=matrix, bias=self._tensors(f"{name}.bias", (units,)))

    def _channels_of(self, block_id: int) -> int:
        return (self.network.steps[block_id].shape or (0,))[0]


GALLERY = [
    Pretrained(
        name="mobilenet",
        about="names 1,000 things, fast enough for a camera",
        repository="timm/mobilenetv3_small_100.lamb_in1k",
        size=10_241_912,
        build=mobilenet,
    ),
    Pretrained(
        name="resnet18",
        about="the classic deep network for photos, with skip arcs",
        repository="timm/resnet18.a1_in1k",
        size=46_807_446,
        build=resnet18,
    ),
]
