"""CNN Studio's public API: all that a program or a plugin needs to import."""

from typing import TYPE_CHECKING

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import Fix, ShapeError, StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.options import Range
from cnnstudio.core.trace import Trace
from cnnstudio.core.weights import Weight
from cnnstudio.core.window import Margins, Padding, PerAxis, Window
from cnnstudio.data.inputs import read_input
from cnnstudio.data.sets import read_dataset
from cnnstudio.formats.export import export
from cnnstudio.formats.models import load, save
from cnnstudio.formats.onnx_in.tensors import Draft, Node, SizeError, Tensor
from cnnstudio.registry.hooks import hookimpl

if TYPE_CHECKING:
    from cnnstudio.learn.training import train
else:

    def __getattr__(name):
        # Every plugin imports this module, and few programs train.
        if name != "train":
            raise AttributeError(f"module 'cnnstudio' has no attribute {name!r}")
        from cnnstudio.learn.training import train

        return train


__all__ = [
    "Array",
    "Draft",
    "Fix",
    "InputSpec",
    "Layer",
    "Margins",
    "Network",
    "Node",
    "Padding",
    "PerAxis",
    "Range",
    "Shape",
    "ShapeError",
    "SizeError",
    "StudioError",
    "Tensor",
    "Trace",
    "Weight",
    "Window",
    "export",
    "hookimpl",
    "load",
    "read_dataset",
    "read_input",
    "save",
    "shape_text",
    "train",
]
