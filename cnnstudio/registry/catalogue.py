"""Every layer on offer, and the plugin that it came from."""

from dataclasses import dataclass
from functools import cache
from importlib.metadata import entry_points

import pluggy

from cnnstudio.core.layer import Layer
from cnnstudio.registry.hooks import GROUP, Hooks


@dataclass(frozen=True)
class Catalogue:
    layers: dict[str, type[Layer]]  # by id, in the palette's order
    distributions: dict[str, str]  # by layer id


@cache
def catalogue() -> Catalogue:
    """Found on first use: plugins import the public API, so at import it would be a cycle."""
    found = Catalogue({}, {})
    for entry in entry_points(group=GROUP):
        manager = pluggy.PluginManager(GROUP)
        manager.add_hookspecs(Hooks)
        manager.register(entry.load())
        for offered in manager.hook.cnnstudio_layers():
            for layer in offered:
                found.layers[layer.id] = layer
                found.distributions[layer.id] = entry.dist.name if entry.dist else entry.name
    return found
