"""What a type checker makes of a plugin's `export` and import hook."""

import ast
import importlib.util
import inspect
import os
import re
import subprocess
import sys
from pathlib import Path

import onnx
import pytest

import cnnstudio_layers
from cnnstudio import Operators, Value
from cnnstudio.core.operators.decompositions import DECOMPOSITIONS
from cnnstudio.core.operators.nodes import OPSET
from cnnstudio.core.operators.shapes import RULES

ROOT = Path(__file__).parents[1]
STANDARD = {
    schema.name
    for schema in onnx.defs.get_all_schemas_with_history()
    if onnx.defs.has(schema.name, OPSET) and not onnx.defs.get_schema(schema.name, OPSET).deprecated
}
OPERATORS = {*STANDARD, *RULES, *DECOMPOSITIONS}

GOOD = """
import numpy as np

from cnnstudio import Array, Layer, Node, Operators, Tensor, Value, hookimpl


class Gain(Layer, id="acme.gain"):
    def forward(self, x: Array, gain: Array) -> Array:
        return x

    def export(self, op: Operators, x: Value, gain: Value) -> Value:
        left, right = op.Split(op.Relu(x), axis=1, num_outputs=2)
        y = op.Where(left > 0, 1 - abs(right) ** 2, -left) @ gain.T
        y = op.Resize(y * np.ones(x.ndim), None, [1, 1, 2]) / op.Constant(value_float=2.0)
        return op.CumSum(y, np.int64(1)).reshape(x.shape).transpose(0, 2, 1)


@hookimpl
def cnnstudio_onnx(node: Node) -> Tensor | None:
    x = node.inputs[0]
    if node.op == "acme.Gain" and x.node and x.node.attributes and x.block.shape:
        return x.through(Gain(), gain=node.constant(1).T).cell_by_cell(Gain())
    return None
"""
UNTYPED = """
from typing import Any

from cnnstudio import Layer


class Gain(Layer, id="acme.gain"):
    def export(self, op: Any, x: Any, gain: Any) -> Any:
        return op.Mul(x, gain)
"""
# Each is one slip in GOOD, and a word of what mypy must say about it.
SLIPS = [
    ("op.Relu(", "op.Rellu(", "Rellu"),
    ("x.ndim", "x.nonsense", "nonsense"),
    ("gain.T\n", "gain.t\n", '"t"'),
    ("-left)", "(-left + 1).sum)", "sum"),
    (".reshape(", ".reshaped(", "reshaped"),
    ("abs(right)", "np.tanh(right)", "Value"),
    ("node.op", "node.op_type", "op_type"),
    ("x.node.attributes", "x.node.attrs", "attrs"),
    ("x.through(", "x.thruogh(", "thruogh"),
    (".cell_by_cell(", ".cellwise(", "cellwise"),
    ("x.block.shape", "x.block.shap", "shap"),
]


@pytest.mark.peers  # CI installs mypy together with PyTorch
@pytest.mark.skipif(not importlib.util.find_spec("mypy"), reason="needs mypy, from the lint extra")
def test_mypy_accepts_a_good_plugin_and_catches_each_slip(tmp_path):
    calls = "".join(f"    op.{name}()\n" for name in sorted(OPERATORS))
    modules = {"good": f"{GOOD}\ndef every(op: Operators) -> None:\n{calls}", "untyped": UNTYPED}
    modules |= {f"slip{i}": GOOD.replace(right, slip) for i, (right, slip, _) in enumerate(SLIPS)}
    for name, text in modules.items():
        (tmp_path / f"{name}.py").write_text(text, encoding="utf-8")
    done = subprocess.run(
        [sys.executable, "-m", "mypy", "--strict", "--follow-imports=silent", "."],
        cwd=tmp_path,
        env=os.environ | {"MYPYPATH": str(ROOT)},
        capture_output=True,
        text=True,
    )
    errors = {
        name: re.findall(rf"^{name}\.py:\d+: error: .*", done.stdout, re.M) for name in modules
    }
    assert errors["good"] == errors["untyped"] == []
    for i, (_, slip, word) in enumerate(SLIPS):
        assert any(word in error for error in errors[f"slip{i}"]), (slip, done.stdout, done.stderr)


def test_the_declared_operators_are_those_of_the_opset():
    nodes = list(ast.walk(ast.parse(inspect.getsource(Operators))))
    names = [target.id for node in nodes if isinstance(node, ast.Assign) for target in node.targets]
    names += [node.name for node in nodes if isinstance(node, ast.FunctionDef)]
    assert sorted(name for name in names if name[0] != "_") == sorted(OPERATORS)


@pytest.mark.parametrize("layer", cnnstudio_layers.cnnstudio_layers(), ids=lambda c: c.__name__)
def test_a_built_in_export_is_typed(layer):
    _, op, *values = inspect.signature(layer.export).parameters.values()
    assert op.annotation is Operators
    assert {each.annotation for each in values} <= {Value, Value | None, tuple[Value, ...]}


def test_the_types_do_not_import_onnx():
    code = "import sys, cnnstudio, cnnstudio_layers; sys.exit('onnx' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
