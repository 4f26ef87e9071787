"""The plugins in the user's data folder. Nothing here runs a plugin's code.

Each install has a folder of its own, which counts only once its record is in it. So an upgrade is
one atomic write, and the previous version is whole until then.
"""

import json
import os
import re
import shutil
import sys
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import asdict, dataclass
from importlib.metadata import Distribution, distributions
from pathlib import Path

from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.core.home import home
from cnnstudio.registry.hooks import GROUP

APP = "cnnstudio"
RECORD = "plugin.json"
SITE = "plugin-packages"


@dataclass(frozen=True)
class Stored:
    folder: Path
    name: str
    version: str
    entries: list[str]  # as entry points name them: `module` or `module:object`
    modules: dict[str, str]  # where its own modules are: in `folder`, or absolute if editable
    editable: bool
    since: int  # when it was first installed: the older plugin keeps a contested layer id
    updated: int

    @property
    def site(self) -> Path:
        return self.folder / SITE

    @property
    def sources(self) -> dict[str, Path]:
        return {module: self.folder / path for module, path in self.modules.items()}

    def to_json(self) -> str:
        return json.dumps({key: value for key, value in asdict(self).items() if key != "folder"})

    def stamp(self) -> object:
        """Changes whenever the code does."""
        sources = self.sources.values() if self.editable else ()
        return self.folder, [state for source in sources for state in _file_states(source)]


def plugins_folder() -> Path:
    return home() / "plugins"


def canonical(name: str) -> str:
    """A package's name as pip compares it."""
    return re.sub(r"[\W_]+", "-", name).lower()


def stored() -> dict[str, Stored]:
    """By canonical name, oldest first."""
    return {canonical(plugin.name): plugin for plugin in _records()}


def environment() -> Iterator[Distribution]:
    """The packages installed beside the app."""
    return iter(distributions(path=[path for path in sys.path if Path(path).name != SITE]))


def environment_plugins() -> dict[str, Distribution]:
    """By canonical name, the app itself first."""
    found: dict[str, Distribution] = {}
    for package in environment():
        if package.entry_points.select(group=GROUP):
            found.setdefault(canonical(package.name), package)
    return dict(sorted(found.items(), key=lambda item: (item[0] != APP, item[0])))


def commit(plugin: Stored) -> None:
    with replacing(plugin.folder / RECORD) as file:
        file.write(plugin.to_json().encode())
    _delete(plugin.name, keep=plugin.folder)


def remove(name: str) -> None:
    if canonical(name) not in stored():
        _require_third_party(name, "removed")
        raise StudioError(
            f"{name} was installed into CNN Studio's own environment. Disable it, or uninstall it "
            "with the tool that installed it."
        )
    _delete(name)
    _switch(name).unlink(missing_ok=True)


def is_enabled(name: str) -> bool:
    return canonical(name) == APP or not _switch(name).exists()


def set_enabled(name: str, enabled: bool) -> None:
    _require_third_party(name, "switched on or off")
    if enabled:
        _switch(name).unlink(missing_ok=True)
    else:
        plugins_folder().mkdir(parents=True, exist_ok=True)
        _switch(name).touch()


def edit_stamp() -> object:
    """Compares unequal once a source file of an editable plugin has been saved."""
    return [plugin.stamp() for plugin in stored().values() if plugin.editable]


def _switch(name: str) -> Path:
    return plugins_folder() / f"{canonical(name)}.disabled"


def _require_third_party(name: str, action: str) -> None:
    if canonical(name) == APP:
        raise StudioError(f"The built-in blocks cannot be {action}.")
    known = [key for key in (*environment_plugins(), *stored()) if key != APP]
    if canonical(name) not in known:
        raise StudioError(f"There is no plugin {name!r}. Plugins: {', '.join(known) or 'none'}.")


def _records() -> list[Stored]:
    found = []
    for path in plugins_folder().glob(f"*/{RECORD}"):
        # Another process may be removing it, and a damaged one must not stop the app.
        with suppress(OSError, ValueError, TypeError):
            found.append(Stored(path.parent, **json.loads(path.read_bytes())))
    return sorted(found, key=lambda plugin: (plugin.since, plugin.updated))


def _delete(name: str, keep: Path | None = None) -> None:
    for plugin in _records():
        if canonical(plugin.name) == canonical(name) and plugin.folder != keep:
            (plugin.folder / RECORD).unlink(missing_ok=True)
            # Windows holds on to a library that is loaded; a later install sweeps it up.
            shutil.rmtree(plugin.folder, ignore_errors=True)


def _file_states(source: Path) -> Iterator[tuple[Path, int, int, int]]:
    inside = (Path(at, name) for at, _, names in os.walk(source) for name in names)
    for path in sorted(inside) if source.is_dir() else [source]:
        if path.suffix == ".py":
            with suppress(OSError):  # an editor is replacing it
                state = path.stat()
                yield path, state.st_mtime_ns, state.st_size, state.st_ino
