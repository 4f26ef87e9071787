"""The import treats the built-in layers as it does any plugin's."""

import ast
import sys
from dataclasses import replace
from pathlib import Path

import pytest

import cnnstudio
import cnnstudio_layers
from cnnstudio import load
from cnnstudio.formats.onnx_in import opening
from cnnstudio.registry import loading
from cnnstudio.registry.catalogue import catalogue
from support.onnx_files import model_of, opened, saved

NORMALISED = model_of(
    "N,3,6,6",
    "a = Div(x, top)  b = Sub(a, mean)  c = Div(b, deviation)  d = Conv(c, k)  y = Mul(d, top)",
    top=255.0,
    mean=[[[0.485]], [[0.456]], [[0.406]]],
    deviation=[[[0.229]], [[0.224]], [[0.225]]],
    k=(2, 3, 3, 3),
)


@pytest.fixture
def copied_hooks(tmp_path, monkeypatch):
    """Of the built-in plugin under another package name, with other ids."""
    package = Path(cnnstudio_layers.__file__).parent
    for path in package.rglob("*.py"):
        text = path.read_text("utf-8").replace("from cnnstudio_layers", "from acme_layers")
        copy = tmp_path / "acme_layers" / path.relative_to(package)
        copy.parent.mkdir(parents=True, exist_ok=True)
        copy.write_text(text.replace('id="cnnstudio.', 'id="acme.'), "utf-8")
    monkeypatch.syspath_prepend(tmp_path)
    yield loading.load(["acme_layers"]).hooks
    for name in [name for name in sys.modules if name.startswith("acme_layers")]:
        del sys.modules[name]


def outline(network):
    return [(b.name, b.layer.option_values(), b.weights, b.inputs) for b in network.blocks]


def test_a_copy_under_other_ids_imports_the_same_network(copied_hooks, tmp_path, monkeypatch):
    path = saved(NORMALISED, tmp_path)
    expected = opened(path)
    assert expected.input.mean == pytest.approx((123.675, 116.28, 103.53))
    only_copy = replace(catalogue(), hooks={"acme": copied_hooks})
    monkeypatch.setattr(opening, "catalogue", lambda: only_copy)
    found = load(path)
    assert [block.layer.id for block in found.blocks] == ["acme.conv", "acme.scale"]
    assert (found.input, outline(found)) == (expected.input, outline(expected))


def test_no_module_of_the_app_names_a_layer_id():
    ids = {layer.id for layer in cnnstudio_layers.cnnstudio_layers()}
    named = [
        (path.name, node.value)
        for path in Path(cnnstudio.__file__).parent.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_bytes()))
        if isinstance(node, ast.Constant) and node.value in ids
    ]
    assert named == []
