"""The built-in blocks: an ordinary plugin that uses only the public API."""

from cnnstudio import GroupTemplate, Layer, Node, Pretrained, Template, Tensor, hookimpl
from cnnstudio_layers.activations import Clip, LeakyReLU, ReLU, Sigmoid, Softmax, Tanh
from cnnstudio_layers.combining import ChannelPool, Subtract
from cnnstudio_layers.conv import Conv
from cnnstudio_layers.dense import Dense
from cnnstudio_layers.group_templates import CausalTCN, DepthwiseSeparable, Inception, Residual
from cnnstudio_layers.merging import Add, Concat, Multiply
from cnnstudio_layers.more_activations import (
    ELU,
    GELU,
    Function,
    HardSigmoid,
    HardSwish,
    LogSoftmax,
    Mish,
    PReLU,
    SiLU,
    Softplus,
)
from cnnstudio_layers.normalisation import GroupNorm, LayerNorm, LocalResponseNorm, Scale
from cnnstudio_layers.pooling import AveragePool, GlobalAveragePool, GlobalMaxPool, MaxPool
from cnnstudio_layers.rearranging import (
    ChannelShuffle,
    MirrorPad,
    PixelShuffle,
    Reshape,
    Slice,
    Transpose,
)
from cnnstudio_layers.regularisation import BatchNorm, Dropout
from cnnstudio_layers.resampling import ConvTranspose, Resize
from cnnstudio_layers.reshaping import Flatten, Pad, Upsample
from cnnstudio_layers.spectra import MFCC, LogMel, Spectrogram
from cnnstudio_layers.templates import MLP, Autoencoder, Starter, UNet

__all__ = [  # noqa: RUF022 (this is the palette's order)
    # The everyday ones, which it shows first.
    "Conv",
    "ReLU",
    "MaxPool",
    "Flatten",
    "Dense",
    "Softmax",
    # In their families.
    "AveragePool",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "LeakyReLU",
    "Clip",
    "Sigmoid",
    "Tanh",
    "Pad",
    "Upsample",
    "BatchNorm",
    "Dropout",
    "Add",
    "Multiply",
    "Concat",
    "LogMel",
    "Spectrogram",
    "MFCC",
    # Less usual ones, which mostly come with imported models.
    "ConvTranspose",
    "ChannelPool",
    "LogSoftmax",
    "SiLU",
    "GELU",
    "HardSwish",
    "HardSigmoid",
    "ELU",
    "PReLU",
    "Softplus",
    "Mish",
    "Function",
    "Resize",
    "MirrorPad",
    "Slice",
    "Reshape",
    "Transpose",
    "ChannelShuffle",
    "PixelShuffle",
    "LayerNorm",
    "GroupNorm",
    "LocalResponseNorm",
    "Scale",
    "Subtract",
]


@hookimpl
def cnnstudio_layers() -> list[type[Layer]]:
    return [globals()[name] for name in __all__]


@hookimpl
def cnnstudio_templates() -> list[type[Template | GroupTemplate]]:
    return [Starter, UNet, Autoencoder, MLP, Residual, DepthwiseSeparable, Inception, CausalTCN]


@hookimpl
def cnnstudio_gallery() -> list[Pretrained]:
    from cnnstudio_layers.gallery import GALLERY

    return GALLERY


@hookimpl
def cnnstudio_onnx(node: Node) -> Tensor | None:
    from cnnstudio_layers.onnx_import import convert  # only those who open ONNX files wait for it

    return convert(node)
