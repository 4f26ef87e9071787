"""Plugins that tests write: sources, wheels and projects that build with no network."""

import os
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from cnnstudio.registry.catalogue import reload_plugins

SOURCE = """\
from cnnstudio import Layer, Weight, hookimpl
{top}

class Mine(Layer, id="{id}"{traits}):
    {members}

    def forward(self, x, **weights):
        {forward}

@hookimpl
def {hook}():
    return {offers}
"""

READER = """\
from cnnstudio import ModelReader, hookimpl

class NetReader(ModelReader):
    suffixes = (".net",)

@hookimpl
def cnnstudio_readers():
    return [NetReader]
"""
BACKEND = """\
import shutil
from pathlib import Path
{first}

def build_wheel(wheel_directory, config_settings=None, metadata_directory=None):
    return Path(shutil.copy(next(Path().glob("*.whl")), wheel_directory)).name
"""

PROJECT = """\
[build-system]
requires = []
build-backend = "backend"
backend-path = ["."]

[project]
name = "acme"
version = "1.0"

[project.entry-points.cnnstudio]
acme = "acme"
"""


def source(forward="return x * 2", **parts):
    usual = {"top": "", "id": "acme.mine", "traits": "", "members": "", "offers": "[Mine]"}
    return SOURCE.format(forward=forward, **usual | {"hook": "cnnstudio_layers"} | parts)


def wheel(folder, name="acme", version="1.0", code=None, needs=(), is_plugin=True):
    module = name.replace("-", "_")
    info = f"{module}-{version}.dist-info"
    files = {
        f"{module}/__init__.py": source() if code is None else code,
        f"{info}/METADATA": f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
        + "".join(f"Requires-Dist: {need}\n" for need in needs),
        f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        f"{info}/entry_points.txt": f"[cnnstudio]\nplugin = {module}\n" if is_plugin else "",
        f"{info}/RECORD": "",
    }
    path = folder / f"{module}-{version}-py3-none-any.whl"
    with zipfile.ZipFile(path, "w") as archive:
        for member, text in files.items():
            archive.writestr(member, text)
    return path


def project(folder, first=""):
    """A package's folder whose build runs `first`."""
    (folder / "src" / "acme").mkdir(parents=True)
    (folder / "src" / "acme" / "__init__.py").write_text(source())
    (folder / "backend.py").write_text(BACKEND.format(first=first))
    (folder / "pyproject.toml").write_text(PROJECT)
    wheel(folder)
    return folder


@pytest.fixture
def index(tmp_path, monkeypatch, studio_home):
    """The only place where pip finds packages. The test's plugins are forgotten afterwards."""
    folder = tmp_path / "index"
    folder.mkdir()
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", folder.as_uri())
    monkeypatch.setenv("CNNSTUDIO_NO_PLUGINS", "")
    yield folder
    os.environ["CNNSTUDIO_NO_PLUGINS"] = ""
    shutil.rmtree(studio_home)
    reload_plugins()


@pytest.fixture
def environment(tmp_path, index):
    """Puts a plugin on the path as a plain `pip install` would, and reloads."""
    site, names = tmp_path / "environment", []

    def add(name, code):
        shutil.unpack_archive(wheel(tmp_path, name, code=code), site, "zip")
        names.append(name)
        return reload_plugins()

    sys.path.append(str(site))
    yield add
    sys.path.remove(str(site))
    for name in names:
        sys.modules.pop(name, None)


def files_in(folder):
    return sorted(p for p in Path(folder).glob("plugins/**/*") if "__pycache__" not in p.parts)
