"""Every layer and template on offer, and the plugin that it came from."""

import importlib
import os
import site
import sys
import threading
import traceback
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cache, partial
from importlib.machinery import PathFinder
from typing import Literal, TypeVar

import pluggy

from cnnstudio.core.errors import PLUGIN_FAILURES, PLUGIN_OF, StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.model_reader import ModelReader
from cnnstudio.registry import modules, store
from cnnstudio.registry.hooks import GROUP, TemplateClass
from cnnstudio.registry.loading import in_one_line, load
from cnnstudio.registry.store import APP, Stored

T = TypeVar("T")

_BUILTINS_ONLY = "CNNSTUDIO_NO_PLUGINS"
OWN_MODULES = (APP, *(f"{APP}_{part}" for part in ("assets", "keras", "layers", "tflite")))

# The stored plugins that can be imported now, each with the stamp of its code at the time.
_mounted: dict[str, tuple[Stored, object]] = {}


@dataclass(frozen=True)
class Plugin:
    name: str
    version: str
    origin: Literal["built-in", "environment", "installed", "editable"]
    enabled: bool = True
    layers: tuple[str, ...] = ()  # class names
    error: str = ""
    details: str = ""
    templates: tuple[str, ...] = ()
    readers: tuple[str, ...] = ()  # the suffixes of the model files that it opens

    @property
    def offers(self) -> str:
        readers = [f"{suffix} files" for suffix in self.readers]
        return ", ".join([*self.layers, *self.templates, *readers])


@dataclass(frozen=True)
class Catalogue:
    layers: dict[str, type[Layer]] = field(default_factory=dict)  # by id, in the palette's order
    distributions: dict[str, str] = field(default_factory=dict)  # by layer id
    plugins: list[Plugin] = field(default_factory=list)
    hooks: dict[str, pluggy.HookRelay] = field(default_factory=dict)  # of each loaded plugin
    templates: dict[str, TemplateClass] = field(default_factory=dict)  # by name
    readers: dict[str, type[ModelReader]] = field(default_factory=dict)  # by suffix

    def templates_of(self, base: type[T]) -> dict[str, type[T]]:
        """Those for whole networks, or those for groups."""
        return {name: kind for name, kind in self.templates.items() if issubclass(kind, base)}


def use_builtins_only() -> None:
    """From now on, here and in child processes."""
    os.environ[_BUILTINS_ONLY] = "1"
    catalogue.cache_clear()


def is_builtins_only() -> bool:
    return os.environ.get(_BUILTINS_ONLY, "") not in ("", "0")


# A worker's thread may ask during a reload, and would find a plugin half mounted.
_DISCOVERING = threading.RLock()


@cache
def catalogue() -> Catalogue:
    """Found on first use: plugins import the public API, so at import it would be a cycle."""
    with _DISCOVERING:
        return discover(
            store.stored().values(), lambda name: store.is_enabled(name) and not is_builtins_only()
        )


def load_plugins() -> dict[str, type[Layer]]:
    """Makes the installed plugins' modules importable, and gives every layer class by its id."""
    return dict(catalogue().layers)


def reload_plugins() -> Catalogue:
    """Plugins whose code is unchanged keep their classes."""
    importlib.invalidate_caches()
    catalogue.cache_clear()
    return catalogue()


def discover(stored: Iterable[Stored], is_wanted: Callable[[str], bool]) -> Catalogue:
    """The built-ins, the environment's plugins, then these. The first to use an id keeps it."""
    found, stored = Catalogue(), list(stored)
    _unmount_changed([plugin for plugin in stored if is_wanted(plugin.name)])
    for key, package in store.environment_plugins().items():
        plugin = Plugin(package.name, package.version, "built-in" if key == APP else "environment")
        entries = [entry.value for entry in package.entry_points.select(group=GROUP)]
        _add(found, plugin, key == APP or is_wanted(plugin.name), entries.copy)
    for each in stored:
        plugin = Plugin(each.name, each.version, "editable" if each.editable else "installed")
        _add(found, plugin, is_wanted(plugin.name), partial(_mount, each))
    return found


def _add(found: Catalogue, plugin: Plugin, wanted: bool, entries: Callable[[], list[str]]) -> None:
    plugin = replace(plugin, enabled=store.is_enabled(plugin.name))
    if wanted:
        try:
            hooks, layers, templates, readers = load(entries())
            for layer in layers:
                if owner := found.distributions.get(layer.id):
                    raise StudioError(f"The layer id {layer.id} is already used by {owner}.")
            for template in templates:
                if template.name in found.templates:
                    raise StudioError(f"The template name {template.name} is already used.")
        except PLUGIN_FAILURES as error:
            details = "".join(traceback.format_exception(error))
            plugin = replace(plugin, error=in_one_line(error), details=details)
        else:
            plugin = replace(
                plugin,
                layers=tuple(layer.__name__ for layer in layers),
                templates=tuple(each.name for each in templates),
                readers=tuple(readers),
            )
            found.hooks[plugin.name] = hooks
            found.templates.update({each.name: each for each in templates})
            # The last to claim a suffix has it, so that a plugin can improve on a built-in reader.
            found.readers.update(readers)
            for layer in layers:
                found.layers[layer.id], found.distributions[layer.id] = layer, plugin.name
                if plugin.origin != "built-in":
                    PLUGIN_OF[layer] = plugin.name
    found.plugins.append(plugin)


def _mount(plugin: Stored) -> list[str]:
    if plugin.name not in _mounted:
        for module in plugin.modules:
            if owner := _owner_of(module):
                raise StudioError(f"The module name {module} is already used by {owner}.")
        _mounted[plugin.name] = plugin, plugin.stamp()
        modules.mount(plugin.sources)
        if str(plugin.site) not in sys.path:
            sys.path.append(str(plugin.site))  # last, so that the app's own libraries win
    return plugin.entries


def _owner_of(module: str) -> str:
    if module in sys.stdlib_module_names:
        return "Python"
    spec = None if "." in module else PathFinder.find_spec(module, site.getsitepackages())
    if (spec and spec.origin) or module in OWN_MODULES:
        return "a package in CNN Studio's environment"
    return next((name for name, (other, _) in _mounted.items() if module in other.modules), "")


def _unmount_changed(wanted: list[Stored]) -> None:
    for name, (plugin, stamp) in list(_mounted.items()):
        if plugin not in wanted or plugin.stamp() != stamp:
            del _mounted[name]
            modules.unmount(plugin.sources)
        # Compiled libraries may not bear a second import, so they stay while their files do.
        if plugin not in wanted and not plugin.folder.exists():
            modules.forget_folder(plugin.site)
        elif plugin not in wanted and str(plugin.site) in sys.path:
            sys.path.remove(str(plugin.site))
