"""The built-in blocks: an ordinary plugin that uses only the public API."""

from cnnstudio import Layer, hookimpl
from cnnstudio_layers.activations import Clip, LeakyReLU, ReLU, Sigmoid, Softmax, Tanh
from cnnstudio_layers.conv import Conv
from cnnstudio_layers.dense import Dense
from cnnstudio_layers.merging import Add, Concat, Multiply
from cnnstudio_layers.pooling import AveragePool, GlobalAveragePool, GlobalMaxPool, MaxPool
from cnnstudio_layers.regularising import BatchNorm, Dropout
from cnnstudio_layers.reshaping import Flatten, Pad, Upsample

__all__ = [  # noqa: RUF022 (this is the palette's order)
    "Conv",
    "Dense",
    "MaxPool",
    "AveragePool",
    "GlobalAveragePool",
    "GlobalMaxPool",
    "ReLU",
    "LeakyReLU",
    "Clip",
    "Sigmoid",
    "Tanh",
    "Softmax",
    "Flatten",
    "Pad",
    "Upsample",
    "BatchNorm",
    "Dropout",
    "Add",
    "Multiply",
    "Concat",
]


@hookimpl
def cnnstudio_layers() -> list[type[Layer]]:
    return [globals()[name] for name in __all__]
