"""The check that `export` computes what `forward` does."""

import numpy as np

from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import defines
from cnnstudio.core.operators.nodes import UnknownOperatorError
from cnnstudio.core.recorder import Recorder
from cnnstudio.testing.case import Case, ContractError, alike


def check_export(case: Case) -> None:
    if not defines(case.layer, "export"):
        return
    from cnnstudio.formats.evaluation import evaluate
    from cnnstudio.formats.onnx_out import infer

    op = Recorder(infer)
    inputs = tuple(op.source(x.shape[1:]) for x in case.inputs)
    try:
        y = op.layer(case.layer, case.step, inputs)
    except StudioError as error:
        raise ContractError(str(error)) from None
    except UnknownOperatorError as error:
        raise ContractError(f"ONNX's opset 20 lacks {error}.") from None
    known = dict(zip(inputs, case.inputs, strict=True))
    known |= {value: case.weights[value.weight] for value in op.weights}
    found, expected = evaluate(op.nodes, known, y), case.forward(case.inputs)
    if not alike(found, expected):
        gap = np.abs(found - expected).max() if found.shape == expected.shape else np.inf
        raise ContractError(
            f"export differs from forward by up to {gap:.3g}. Pass every option and weight on to "
            "the operators, whose defaults may not be yours."
        )
