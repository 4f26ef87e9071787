"""The ONNX standard's own examples: each gives the right numbers or is refused."""

import re
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper
from onnx.backend.test.loader import load_model_tests

import cnnstudio_layers.onnx_import
from cnnstudio import StudioError, load
from cnnstudio.formats.onnx_in.folding import MOVES, RESHAPES
from support.onnx_files import ours, saved

OPERATORS = {*cnnstudio_layers.onnx_import.CONVERTERS, *MOVES, *RESHAPES}


def as_network(case):
    """The first input stays one, the others become weights, and only the first output counts."""
    model = onnx.ModelProto()
    model.CopyFrom(case.model)
    inputs, outputs = (
        [numpy_helper.to_array(v) if isinstance(v, onnx.TensorProto) else v for v in side]
        for side in case.data_sets[0]
    )
    for declared, values in list(zip(model.graph.input, inputs, strict=True))[1:]:
        model.graph.initializer.append(numpy_helper.from_array(np.asarray(values), declared.name))
    del model.graph.output[1:]
    return model, inputs[0], outputs[0]


@pytest.mark.filterwarnings("ignore")
def test_no_case_is_wrong(tmp_path):
    passed, refused, wrong = 0, [], []
    for case in load_model_tests(kind="node"):
        nodes = case.model.graph.node
        if len(nodes) != 1 or nodes[0].op_type not in OPERATORS:
            continue
        model, x, expected = as_network(case)
        if not x.size:  # a size of 0 in a file stands for an open one
            continue
        try:
            network = load(saved(model, tmp_path))
        except StudioError as error:
            refused.append(f"{case.name}: {error}")
            continue
        y, expected = ours(network, x.astype(np.float32)), expected.astype(float)
        tolerance = (1e-2 if x.itemsize == 2 else 1e-6) * abs(expected).max()
        if y.squeeze().shape == expected.squeeze().shape and np.allclose(
            y.reshape(expected.shape), expected, case.rtol, tolerance
        ):
            passed += 1
        else:
            wrong.append(case.name)
    print(f"{passed} passed; {len(refused)} refused:", *refused, sep="\n")
    assert wrong == []
    page = (Path(__file__).parents[3] / "docs" / "import.md").read_text("utf-8")
    assert passed >= int(re.search(r"(\d+) pass", page)[1])
