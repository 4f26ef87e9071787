"""The hooks, layers, templates and readers of whatever an author points at."""

import importlib
import tomllib
from pathlib import Path

from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError
from cnnstudio.registry import modules
from cnnstudio.registry.catalogue import catalogue
from cnnstudio.registry.hooks import GROUP
from cnnstudio.registry.loading import Loaded, in_one_line, load
from cnnstudio.registry.store import canonical


def offers_of(target: str) -> Loaded:
    """`target` is a .py file, a package's folder, which need not be installed, or a name."""
    path = Path(target).expanduser().absolute()
    if path.suffix != ".py" and not (path / "pyproject.toml").is_file():
        return _installed(target)
    try:
        if path.is_dir():
            entries = _declared_entries(path / "pyproject.toml")
            sources = modules.locate(entries, path)
        elif path.is_file():
            entries = [modules.module_for_file(path)]
            sources = {entries[0]: path}
        else:
            raise StudioError("There is no such file.")
        importlib.invalidate_caches()
        modules.mount(sources)
        return load(entries)
    except PLUGIN_FAILURES as error:
        raise StudioError(f"{target}: {in_one_line(error)}") from error


def _declared_entries(file: Path) -> list[str]:
    project = tomllib.loads(file.read_text("utf-8-sig")).get("project", {})
    if not (entries := project.get("entry-points", {}).get(GROUP)):
        raise StudioError(f"Its pyproject.toml has no [project.entry-points.{GROUP}] table.")
    return list(entries.values())


def _installed(name: str) -> Loaded:
    found = catalogue()
    for plugin in found.plugins:
        if canonical(plugin.name) == canonical(name):
            if plugin.name not in found.hooks:
                raise StudioError(f"{plugin.name}: {plugin.error or 'It is switched off.'}")
            ids = [id for id, by in found.distributions.items() if by == plugin.name]
            templates = [found.templates[name] for name in plugin.templates]
            layers = [found.layers[id] for id in ids]
            readers = {suffix: found.readers[suffix] for suffix in plugin.readers}
            return Loaded(found.hooks[plugin.name], layers, templates, readers)
    known = ", ".join(plugin.name for plugin in found.plugins)
    raise StudioError(
        f"{name} is not a .py file, a folder with a pyproject.toml, or a plugin. Plugins: {known}."
    )
