"""The package that `cnnstudio plugins new` writes."""

import re
import shutil
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.registry.catalogue import OWN_MODULES

_PROJECT = """\
[build-system]
requires = ["hatchling"]
build-backend = "hatchling.build"

[project]
name = "{distribution}"
version = "0.1.0"
description = "The {layer} block for CNN Studio."
requires-python = ">=3.11"
dependencies = ["numpy"]

[project.entry-points.cnnstudio]
{module} = "{module}"

[tool.hatch.build.targets.wheel]
only-include = ["{module}.py"]

[tool.pytest.ini_options]
pythonpath = ["."]
"""

_MODULE = '''\
from typing import Annotated

import numpy as np

from cnnstudio import Layer, Range, Window, hookimpl


class {layer}(Layer, id="{name}.{name}", category="Activation"):
    """Add a ripple to each value."""

    strength: Annotated[float, Range(0, 4), "The height of the ripple."] = 1.0

    def forward(self, x):
        return x + self.strength * np.sin(x)

    def backward(self, dy, x, y):
        return dy * (1 + self.strength * np.cos(x))

    def window(self, shape):
        return Window.over(shape)

    def export(self, op, x):
        return x + self.strength * op.Sin(x)


@hookimpl
def cnnstudio_layers():
    return [{layer}]
'''

_TEST = """\
from cnnstudio.testing import check_layer
from {module} import {layer}


def test_keeps_the_contract():
    check_layer({layer})
"""

# Names that a class in the module cannot take.
_TAKEN = {"Annotated", "Layer", "Range", "Window", "None", "True", "False", "Layers"}


def write_package(folder: Path) -> None:
    """A working plugin in a new folder, named after that folder."""
    if not re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9 ._-]{0,59}", folder.name):
        raise StudioError(
            f"{folder.name!r} cannot name a package. Start with a letter, and use up to 60 of "
            "a–z, digits, spaces and hyphens."
        )
    words = re.findall(r"[A-Za-z0-9]+", re.sub(r"(?i)^cnnstudio[ ._-]+(?=\w)", "", folder.name))
    name = "_".join(words).lower()
    module = f"cnnstudio_{name}"
    if module in OWN_MODULES or name in ("cnnstudio", ""):
        raise StudioError(f"The name {folder.name!r} belongs to CNN Studio. Choose another.")
    layer = "".join(word[0].upper() + word[1:] for word in words)
    fields = {
        "name": name,
        "module": module,
        "distribution": module.replace("_", "-"),
        "layer": f"My{layer}" if layer in _TAKEN or layer[0].isdigit() else layer,
    }
    try:
        folder.mkdir(parents=True)
    except FileExistsError:
        raise StudioError(f"{folder} exists already. Choose another name.") from None
    files = {"pyproject.toml": _PROJECT, f"{module}.py": _MODULE, f"test_{name}.py": _TEST}
    try:
        for file, text in files.items():
            (folder / file).write_text(text.format(**fields), encoding="utf-8")
    except OSError:
        shutil.rmtree(folder)
        raise
