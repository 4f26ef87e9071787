import re
import sys
from dataclasses import replace
from pathlib import Path
from types import ModuleType

import pytest

from cnnstudio import StudioError, load
from cnnstudio.formats.onnx_in import opening
from cnnstudio.registry import loading
from cnnstudio.registry.catalogue import catalogue
from support.onnx_files import kinds, model_of, opened, saved

PAGE = (Path(__file__).parents[3] / "docs" / "import.md").read_text("utf-8")
[EXAMPLE] = (code for code in re.findall(r"```python\n(.*?)```", PAGE, re.S) if "Wave" in code)


@pytest.fixture
def plugin(monkeypatch):
    module = ModuleType("acme")
    monkeypatch.setitem(sys.modules, "acme", module)
    exec(EXAMPLE, vars(module))
    found = replace(catalogue(), hooks=catalogue().hooks | {"acme": loading.load(["acme"])[0]})
    monkeypatch.setattr(opening, "catalogue", lambda: found)
    return module


@pytest.mark.parametrize("body", ["y = Sin(x)", "a = Sin(x) y = Div(a, x)"])
def test_the_manual_s_plugin_claims_one_node_or_several(body, plugin, tmp_path):
    network = opened(saved(model_of("N,6,5", body), tmp_path))
    assert kinds(network) == "Wave" and network.blocks[0].layer.damped == ("Div" in body)


def test_a_plugin_that_fails_is_named(plugin, tmp_path):
    del plugin.Wave
    with pytest.raises(StudioError, match=r"\(Sin\).*plugin acme failed: NameError"):
        load(saved(model_of("N,4", "y = Sin(x)"), tmp_path))
