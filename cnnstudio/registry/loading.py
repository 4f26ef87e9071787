"""Importing one plugin and asking it for its layers, templates and readers."""

import re
import sys
from collections.abc import Iterable
from contextlib import redirect_stdout
from importlib.metadata import EntryPoint
from typing import Any, NamedTuple

import pluggy

from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError, describe
from cnnstudio.core.group_template import GroupTemplate
from cnnstudio.core.layer import Layer
from cnnstudio.core.model_reader import ModelReader
from cnnstudio.core.pretrained import Pretrained
from cnnstudio.core.template import Template
from cnnstudio.registry.hooks import GROUP, Hooks, TemplateClass


class Loaded(NamedTuple):
    hooks: pluggy.HookRelay
    layers: list[type[Layer]]
    templates: list[TemplateClass]
    readers: dict[str, type[ModelReader]]  # by suffix


def load(entries: Iterable[str]) -> Loaded:
    """A manager a plugin: in a shared one, a hook that raises loses every plugin's result."""
    manager = pluggy.PluginManager(GROUP)
    manager.add_hookspecs(Hooks)
    with redirect_stdout(sys.stderr):  # what a plugin prints must not end up in --json output
        for entry in dict.fromkeys(entries):
            manager.register(EntryPoint(entry, entry, GROUP).load(), entry)
        _check_hooks(manager)
        layers: dict[str, type[Layer]] = {}
        for layer in _offered(manager, "cnnstudio_layers", Layer):
            _check_layer(layer)
            if layers.setdefault(layer.id, layer) is not layer:
                raise StudioError(f"It has two layers with the id {layer.id}.")
        templates = _offered(manager, "cnnstudio_templates", Template, GroupTemplate)
        readers: dict[str, type[ModelReader]] = {}
        for reader in _offered(manager, "cnnstudio_readers", ModelReader):
            _check_reader(reader)
            readers |= dict.fromkeys(reader.suffixes, reader)
    return Loaded(manager.hook, list(layers.values()), templates, readers)


def gallery_of(hooks: pluggy.HookRelay) -> list[Pretrained]:
    found: list[Pretrained] = []
    for offered in hooks.cnnstudio_gallery():
        entries = list(offered) if isinstance(offered, Iterable) else None
        if entries is None or not all(isinstance(entry, Pretrained) for entry in entries):
            raise StudioError("cnnstudio_gallery must return a list of Pretrained.")
        found += entries
    return found


def _offered(manager: pluggy.PluginManager, hook: str, *bases: type) -> list[Any]:
    kinds: list[Any] = []
    for offered in reversed(getattr(manager.hook, hook)()):
        if not isinstance(offered, Iterable):
            raise StudioError(f"{hook} must return a list, not {offered!r:.60}.")
        kinds += offered
    for kind in kinds:
        if not (isinstance(kind, type) and issubclass(kind, bases)):
            wanted = " or ".join(base.__name__ for base in bases)
            raise StudioError(f"{hook} gave {kind!r:.60}, which is not a {wanted} class.")
        try:
            kind()
        except PLUGIN_FAILURES as error:
            raise StudioError(
                f"{kind.__name__} cannot be built with no arguments; give each option a valid "
                f"default. {in_one_line(error)}"
            ) from error
    return kinds


def in_one_line(error: BaseException) -> str:
    return " ".join((str(error) if isinstance(error, StudioError) else describe(error)).split())


def _check_hooks(manager: pluggy.PluginManager) -> None:
    known = [name for name in vars(Hooks) if name.startswith(GROUP)]
    used = [name for name, hook in vars(manager.hook).items() if hook.get_hookimpls()]
    for name in used:
        # An optional hook is one that only a newer CNN Studio calls.
        optional = all(each.optionalhook for each in getattr(manager.hook, name).get_hookimpls())
        if name not in known and not optional:
            raise StudioError(f"There is no hook {name}. The hooks are: {', '.join(known)}.")
    if not used:
        raise StudioError(
            "It has no hook. Add a function cnnstudio_layers, marked @hookimpl, that returns a "
            "list of its layer classes."
        )


def _check_reader(reader: type[ModelReader]) -> None:
    suffixes = reader.suffixes if isinstance(reader.suffixes, tuple | list) else ()
    if not suffixes or not all(re.fullmatch(r"\.[a-z0-9_]+", str(each)) for each in suffixes):
        raise StudioError(f'{reader.__name__} needs suffixes in lower case, such as (".net",).')
    if own := {".cnn", ".onnx"}.intersection(suffixes):
        raise StudioError(f"CNN Studio reads {min(own)} files itself.")


def _check_layer(layer: type[Layer]) -> None:
    name = layer.__name__
    if not (layer.id and isinstance(layer.id, str)):
        raise StudioError(f'{name} has no id. Write class {name}(Layer, id="yourname.something").')
    if not isinstance(layer.category, str) or type(layer.version) is not int:
        raise StudioError(f"{name}'s category must be text, and its version a whole number.")
