"""Fetching a plugin and its libraries with pip, leaving the app's environment as it is."""

import json
import re
from collections.abc import Iterable
from importlib.metadata import Distribution, distributions
from pathlib import Path
from typing import Any

from packaging.version import VERSION_PATTERN

from cnnstudio.core.errors import StudioError
from cnnstudio.registry import store
from cnnstudio.registry.staging import Staging
from cnnstudio.registry.store import canonical

# Two Qts in one process crash it. No release has the version 0, so pip fetches none of these.
_OTHER_QT = dict.fromkeys(("pyqt5", "pyqt6", "pyside2", "pyside6", "pyside6-addons"), "0")
_INSTALL = "-m pip install --no-input --no-user --no-color --disable-pip-version-check"
# The most telling first. pip's own codes, such as failed-wheel-build-for-install, have no space.
_CAUSES = (
    r"\s*([\w.]+(?:Error|Exception): .+)",
    r"\s*(fatal: .+)",
    r"\s+(\S.*: (?:fatal )?error(?: [A-Z]+\d+)?: .+)",  # a compiler's
    r"\s+error: (\S+ .+)",  # a build tool's, such as that there is no compiler
    r"(?i)\s*error: (\S+ .+)",
)

Item = dict[str, Any]  # an entry of pip's installation report


def fetch(target: str, stage: Staging) -> Distribution:
    """Put the target, and what it needs that the app lacks, into the staging's site."""
    ours = _versions(store.environment())
    items = _resolve(target, _OTHER_QT | ours, ours, stage)
    name = next((key for key, item in items.items() if item.get("requested")), None)
    if name is None or name in ours:
        raise StudioError(
            "It is already in CNN Studio's own environment. Upgrade or uninstall it with the tool "
            "that put it there."
        )
    # One process holds one version of a library, so plugins must agree on those that they share.
    sites = [str(other.site) for key, other in store.stored().items() if key != name]
    shared = _versions(distributions(path=sites))
    shared.pop(name, None)
    if any(items[key]["metadata"]["version"] != shared[key] for key in items.keys() & shared):
        items = _resolve(target, _OTHER_QT | shared | ours, ours, stage)
    wanted = [target if i["is_direct"] and i["requested"] else _exactly(i) for i in items.values()]
    status, lines = _pip(stage, "--no-deps", "--target", stage.site, "--", *wanted)
    if status:
        raise StudioError(_cause(lines))
    return next(p for p in distributions(path=[str(stage.site)]) if canonical(p.name) == name)


def _resolve(
    target: str, pins: dict[str, str], ours: dict[str, str], stage: Staging
) -> dict[str, Item]:
    constraints, report = stage.scratch / "constraints.txt", stage.scratch / "report.json"
    constraints.write_text("".join(f"{name}=={pins[name]}\n" for name in pins), "utf-8")
    options = "--dry-run", "--report", report, "--constraint", constraints
    status, lines = _pip(stage, *options, "--", target)
    if status:
        raise StudioError(_conflict(lines, pins, ours) or _cause(lines))
    items = json.loads(report.read_bytes())["install"]
    return {canonical(item["metadata"]["name"]): item for item in items}


def _pip(stage: Staging, *arguments: str | Path) -> tuple[int, list[str]]:
    return stage.python(*_INSTALL.split(), "--progress-bar", "off", *arguments)


def _versions(packages: Iterable[Distribution]) -> dict[str, str]:
    found: dict[str, str] = {}
    for metadata in (package.metadata for package in packages):
        name, version = metadata["Name"], metadata["Version"]
        if name and re.fullmatch(VERSION_PATTERN, version or "", re.VERBOSE | re.IGNORECASE):
            found.setdefault(canonical(name), version)
    return found


def _exactly(item: Item) -> str:
    name, source = item["metadata"]["name"], item["download_info"]
    if not item["is_direct"]:
        return f"{name}=={item['metadata']['version']}"
    url = source["url"]
    if vcs := source.get("vcs_info"):
        url = f"{vcs['vcs']}+{url}@{vcs['commit_id']}"
    inner = f"#subdirectory={source['subdirectory']}" if "subdirectory" in source else ""
    return f"{name} @ {url}{inner}"


def _conflict(lines: list[str], pins: dict[str, str], ours: dict[str, str]) -> str:
    text = "\n".join(lines)
    for name in map(canonical, re.findall(r"\(constraint\) ([\w.-]+)", text)):
        needs = re.findall(r"depends on (([\w.-]+)[^;\n]*)", text)
        need = next(
            (whole for whole, other in needs if canonical(other) == name), f"another {name}"
        )
        if name in ours:
            return f"It needs {need}, but CNN Studio runs with {name} {ours[name]}."
        if name in _OTHER_QT:
            return f"It needs {need}, a Qt other than CNN Studio's own (PySide6_Essentials)."
        if name in pins:
            return f"It needs {need}, but another plugin uses {name} {pins[name]}."
    return ""


def _cause(lines: list[str]) -> str:
    """A build's own error says more than pip's summary of it."""
    for pattern in _CAUSES:
        if found := [match[1] for line in lines if (match := re.fullmatch(pattern, line))]:
            return found[-1]
    return lines[-1] if lines else "pip stopped without a word."
