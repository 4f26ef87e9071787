"""The hooks that a plugin may implement."""

import pluggy

from cnnstudio.core.layer import Layer

GROUP = "cnnstudio"

hookimpl = pluggy.HookimplMarker(GROUP)
_hookspec = pluggy.HookspecMarker(GROUP)


class Hooks:
    @_hookspec
    def cnnstudio_layers(self) -> list[type[Layer]]:
        """The layer classes that this plugin adds to the palette."""
        return []
