"""CNN Studio's public API: all that a program or a plugin needs to import."""

from importlib import import_module
from typing import TYPE_CHECKING

from cnnstudio.core import accelerate  # noqa: F401  before NumPy loads
from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.axis import Axis
from cnnstudio.core.errors import Fix, ShapeError, StudioError
from cnnstudio.core.group_template import GroupTemplate
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layer import Layer
from cnnstudio.core.model_reader import ModelReader
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_nodes import Draft, Node, SizeError, Tensor
from cnnstudio.core.options import Range
from cnnstudio.core.pretrained import Pretrained
from cnnstudio.core.task import Task
from cnnstudio.core.template import Brief, Template
from cnnstudio.core.trace import Trace
from cnnstudio.core.weights import Weight
from cnnstudio.core.window import Margins, Padding, PerAxis, Window
from cnnstudio.formats.export import export
from cnnstudio.formats.models import load, save
from cnnstudio.registry.catalogue import load_plugins
from cnnstudio.registry.hooks import hookimpl

if TYPE_CHECKING:
    from cnnstudio.core.onnx_operators import Operators, Value
    from cnnstudio.data.inputs import read_input
    from cnnstudio.data.reading import Unclear
    from cnnstudio.data.sets import read_dataset
    from cnnstudio.formats.pytorch.weights import load_weights
    from cnnstudio.learn.quantising import quantize
    from cnnstudio.learn.training import train
    from cnnstudio.project.project import Project
    from cnnstudio.project.starting import starting_network
else:
    # Every plugin imports this module, and few programs need these.
    _LATER = {
        "Operators": "core.onnx_operators",
        "Project": "project.project",
        "Unclear": "data.reading",
        "Value": "core.onnx_operators",
        "load_weights": "formats.pytorch.weights",
        "quantize": "learn.quantising",
        "read_dataset": "data.sets",
        "read_input": "data.inputs",
        "starting_network": "project.starting",
        "train": "learn.training",
    }

    def __getattr__(name):
        if name not in _LATER:
            raise AttributeError(f"module 'cnnstudio' has no attribute {name!r}")
        return getattr(import_module(f"cnnstudio.{_LATER[name]}"), name)


__all__ = [
    "Array",
    "Axis",
    "Brief",
    "Draft",
    "Fix",
    "GroupTemplate",
    "InputSpec",
    "Layer",
    "Margins",
    "ModelReader",
    "Network",
    "Node",
    "Operators",
    "Padding",
    "PerAxis",
    "Pretrained",
    "Project",
    "Range",
    "Shape",
    "ShapeError",
    "SizeError",
    "StudioError",
    "Task",
    "Template",
    "Tensor",
    "Trace",
    "Unclear",
    "Value",
    "Weight",
    "Window",
    "export",
    "hookimpl",
    "load",
    "load_plugins",
    "load_weights",
    "quantize",
    "read_dataset",
    "read_input",
    "save",
    "shape_text",
    "starting_network",
    "train",
]
