"""Making a plugin's own modules importable, and forgetting them again.

They are found by name. Putting the folder round them on `sys.path` would also offer whatever
lies beside them, such as the rest of the user's downloads.
"""

import sys
from collections.abc import Mapping, Sequence
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from inspect import getattr_static
from pathlib import Path
from types import CodeType, ModuleType

from cnnstudio.core.errors import StudioError
from cnnstudio.registry.store import SITE, canonical


class _UncachedLoader(SourceFileLoader):
    """A .pyc is trusted by its source's size and whole second, which a quick edit may keep."""

    def get_code(self, fullname: str) -> CodeType:
        return self.source_to_code(self.get_data(self.path), self.path)


class _Finder:
    def __init__(self) -> None:
        self.sources: dict[str, Path] = {}

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        owner = next((own for own in self.sources if _is_within(name, own)), None)
        if owner is None:
            return None
        source = self.sources[owner]
        if name == owner:
            spec = spec_from_file_location(
                name, source / "__init__.py" if source.is_dir() else source
            )
        else:
            spec = PathFinder.find_spec(name, path)
        if spec and isinstance(spec.loader, SourceFileLoader) and SITE not in source.parts:
            spec.loader = _UncachedLoader(name, spec.loader.path)
        return spec


_FINDER = _Finder()


def mount(sources: Mapping[str, Path]) -> None:
    unmount(sources)  # a copy from elsewhere may have been imported
    _FINDER.sources = _FINDER.sources | dict(sources)
    if _FINDER not in sys.meta_path:
        sys.meta_path.insert(0, _FINDER)


def unmount(sources: Mapping[str, Path]) -> None:
    _FINDER.sources = {name: at for name, at in _FINDER.sources.items() if name not in sources}
    for name in list(sys.modules):
        if any(_is_within(name, own) for own in sources):
            del sys.modules[name]


def forget_folder(site: Path) -> None:
    """Drop the libraries that came with a plugin."""
    if str(site) in sys.path:
        sys.path.remove(str(site))
    for name, module in list(sys.modules.items()):
        file = getattr_static(module, "__file__", None)  # getattr would wake a lazy module
        if isinstance(file, str) and file.startswith(str(site)):
            del sys.modules[name]


def module_for_file(file: Path) -> str:
    """Prefixed, so that a plugin called signal.py leaves Python's own alone."""
    return f"cnnstudio_file_{canonical(file.stem).replace('-', '_')}"


def locate(entries: Sequence[str], folder: Path) -> dict[str, Path]:
    """The packages or files that hold these entry points, in a folder or one such as its src."""
    roots = [folder, folder / "src", *sorted(p for p in folder.iterdir() if p.is_dir())]
    return dict(_locate(entry.partition(":")[0].strip(), roots) for entry in entries)


def _locate(module: str, roots: Sequence[Path]) -> tuple[str, Path]:
    parts = module.split(".")
    for root in roots:
        for depth in range(1, len(parts) + 1):  # past any namespace that plugins share
            spec = PathFinder.find_spec(parts[depth - 1], [str(root.joinpath(*parts[: depth - 1]))])
            if spec and spec.origin:
                file = Path(spec.origin)
                return ".".join(parts[:depth]), file.parent if file.stem == "__init__" else file
    raise StudioError(f"Its entry point names the module {module}, which is not in the package.")


def _is_within(name: str, package: str) -> bool:
    return name == package or name.startswith(f"{package}.")
