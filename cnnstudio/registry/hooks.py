"""The hooks that a plugin may implement."""

import pluggy

from cnnstudio.core.group_template import GroupTemplate
from cnnstudio.core.layer import Layer
from cnnstudio.core.model_reader import ModelReader
from cnnstudio.core.onnx_nodes import Node, Tensor
from cnnstudio.core.pretrained import Pretrained
from cnnstudio.core.template import Template

GROUP = "cnnstudio"

TemplateClass = type[Template] | type[GroupTemplate]

hookimpl = pluggy.HookimplMarker(GROUP)
"""Marks a plugin's function as a hook. The function's name says which.

`cnnstudio_layers`, `cnnstudio_templates`, `cnnstudio_readers` and `cnnstudio_gallery` take nothing
and return a list. `cnnstudio_onnx` takes a `node`, and returns its output or None.
"""
_hookspec = pluggy.HookspecMarker(GROUP)


class Hooks:
    @_hookspec
    def cnnstudio_layers(self) -> list[type[Layer]]:
        """The layer classes that this plugin adds to the palette."""
        return []

    @_hookspec
    def cnnstudio_templates(self) -> list[TemplateClass]:
        """The template classes that this plugin offers: of networks, and of groups."""
        return []

    @_hookspec
    def cnnstudio_readers(self) -> list[type[ModelReader]]:
        """The readers of model files that this plugin adds."""
        return []

    @_hookspec
    def cnnstudio_gallery(self) -> list[Pretrained]:
        """The published networks that this plugin adds to the start page."""
        return []

    @_hookspec(firstresult=True)
    def cnnstudio_onnx(self, node: Node) -> Tensor | None:
        """The output of an ONNX node, or None to leave the node to other plugins."""
