"""Installing a plugin into the user's data folder."""

import os
import re
import shutil
import threading
import time
from collections.abc import Callable
from pathlib import Path

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.registry import modules, packages, store
from cnnstudio.registry.hooks import GROUP
from cnnstudio.registry.staging import Cancelled, Staging, staging
from cnnstudio.registry.store import Stored, canonical

__all__ = ["Cancelled", "install"]


def install(
    target: str,
    *,
    editable: bool = False,
    progress: Callable[[str], None] = lambda line: None,
    cancel: threading.Event | None = None,
) -> str:
    """Install or upgrade a package name, wheel, folder, git URL or .py file; the plugin's name.

    It blocks, and imports none of the plugin's code into this process.
    """
    try:
        source = _source(target.strip())
        if editable and not (isinstance(source, Path) and (source.is_dir() or _is_script(source))):
            raise StudioError("Only a folder or a .py file can be editable.")
        with staging(progress, cancel or threading.Event()) as stage:
            progress(f"Installing {target}")
            plugin = _prepare(source, editable, stage)
            _try_loading(plugin, stage)
            shutil.rmtree(stage.scratch, ignore_errors=True)
            stage.check_cancelled()
            store.commit(plugin)
            return plugin.name
    except Cancelled:
        raise
    except (StudioError, OSError) as error:
        raise StudioError(f"Cannot install {target}: {explain(error)}") from error


def _source(target: str) -> Path | str:
    """A path that exists, or else a requirement for pip."""
    if re.match(r"(https?|ssh|git|file)://\S+\.git([@#]\S*)?$", target):
        return f"git+{target}"
    if re.fullmatch(r"https://(github\.com|gitlab\.com|codeberg\.org)/[\w.-]+/[\w.-]+/?", target):
        return f"git+{target}"
    if "://" in target and not target.startswith("-"):
        return target
    path = Path(os.path.abspath(os.path.expanduser(target)))  # noqa: PTH100, PTH111
    if target and path.exists():
        return path
    if re.search(r"[/\\]|\.(py|whl|zip|tar\.gz)$", target):
        raise StudioError("There is no such file or folder.")
    if not target[:1].isalnum():
        raise StudioError("It is not a package name, a file, a folder or a URL.")
    return target


def _is_script(path: Path) -> bool:
    return path.suffix == ".py" and path.is_file()


def _prepare(source: Path | str, editable: bool, stage: Staging) -> Stored:
    if isinstance(source, Path) and _is_script(source):
        name, version, entries = source.stem, "", [modules.module_for_file(source)]
        if canonical(name) in store.environment_plugins():
            raise StudioError(f"There is already a plugin called {name}. Rename the file.")
        sources = {
            entries[0]: source
            if editable
            else Path(shutil.copyfile(source, stage.site / f"{entries[0]}.py"))
        }
    else:
        package = packages.fetch(str(source), stage)
        name, version = package.name, package.version
        entries = [entry.value for entry in package.entry_points.select(group=GROUP)]
        if not entries:
            raise StudioError(
                f"{name} is not a plugin: it has no entry point in the group {GROUP}."
            )
        sources = modules.locate(entries, Path(source) if editable else stage.site)
    paths = {
        module: str(path if editable else path.relative_to(stage.folder))
        for module, path in sources.items()
    }
    now, previous = time.time_ns(), store.stored().get(canonical(name))
    since = previous.since if previous else now
    updated = max(now, previous.updated + 1) if previous else now
    return Stored(stage.folder, name, version, entries, paths, editable, since, updated)


def _try_loading(plugin: Stored, stage: Staging) -> None:
    stage.progress(f"Checking that {plugin.name} loads")
    verdict = stage.scratch / "verdict"
    status, _ = stage.python("-m", f"{__package__}.trial", stage.folder, plugin.to_json(), verdict)
    if not verdict.exists():
        raise StudioError(f"Importing it ends Python (exit status {status}).")
    if error := verdict.read_text("utf-8"):
        raise StudioError(f"It does not load. {error}")
