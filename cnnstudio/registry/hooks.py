"""The hooks that a plugin may implement."""

from typing import Any

import pluggy

from cnnstudio.core.layer import Layer
from cnnstudio.core.template import Template

GROUP = "cnnstudio"

hookimpl = pluggy.HookimplMarker(GROUP)
_hookspec = pluggy.HookspecMarker(GROUP)


class Hooks:
    @_hookspec
    def cnnstudio_layers(self) -> list[type[Layer]]:
        """The layer classes that this plugin adds to the palette."""
        return []

    @_hookspec
    def cnnstudio_templates(self) -> list[type[Template]]:
        """The template classes that this plugin offers, such as starting networks."""
        return []

    @_hookspec(firstresult=True)
    def cnnstudio_onnx(self, node: Any) -> Any:
        """The `Tensor` that an ONNX `Node` gives, or None to leave the node to other plugins."""
