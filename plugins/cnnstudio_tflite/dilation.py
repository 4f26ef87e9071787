"""TensorFlow writes a dilated convolution as SPACE_TO_BATCH_ND, a plain one, BATCH_TO_SPACE_ND."""

from collections import defaultdict
from dataclasses import replace

import numpy as np

from cnnstudio_tflite.flatbuffer import Operator, Tensor

_CONVOLUTIONS = ("CONV_2D", "DEPTHWISE_CONV_2D")
_RESHAPES = ("RESHAPE", "EXPAND_DIMS", "SQUEEZE")
_LONGEST = 5  # operators, with the two reshapes of a 1D convolution
_VALID = 1


def with_dilations(operators: list[Operator]) -> list[Operator]:
    readers = defaultdict[Tensor | None, list[Operator]](list)
    for operator in operators:
        for x in operator.inputs:
            readers[x].append(operator)
    rewritten: dict[Operator, Operator] = {}
    for first in operators:
        if first.op != "SPACE_TO_BATCH_ND":
            continue
        run = [first]
        while len(run) < _LONGEST and len(following := readers[run[-1].outputs[0]]) == 1:
            run += following
            if run[-1].op == "BATCH_TO_SPACE_ND":
                rewritten |= _dilated(run)
                break
    return [rewritten.get(each, each) for each in operators]


def _dilated(run: list[Operator]) -> dict[Operator, Operator]:
    """What takes each operator's place; nothing, if the run is something else."""
    first, *between, last = run
    conv = between[len(between) // 2] if between else first
    reshapes = [each for each in between if each.op in _RESHAPES]
    given = [x.values for x in (*first.inputs[1:], *last.inputs[1:]) if x and x.values is not None]
    if conv.op not in _CONVOLUTIONS or len(given) != 4 or not (kernel := conv.inputs[1]):
        return {}
    block, pads, block_again, crops = given
    options = conv.options
    steps = {options[name] for name in ("StrideH", "StrideW", "DilationHFactor", "DilationWFactor")}
    if (
        (len(block), len(between), len(reshapes)) not in ((2, 1, 0), (1, 3, 2))
        or (options["Padding"], steps) != (_VALID, {1})
        or not np.array_equal(block, block_again)
        or (pads < crops).any()
    ):
        return {}
    found = {end: Operator("IDENTITY", end.inputs[:1], end.outputs) for end in (first, last)}
    pads = pads - crops
    if reshapes:  # a signal, made a picture of one row or one column
        axis = conv.inputs[0].shape.index(1, 1) if conv.inputs[0] else 1
        if kernel.shape[axis] != 1:
            axis = 2
        block, pads = np.insert(block, axis - 1, 1), np.insert(pads, axis - 1, 0, 0)
        for each, op in zip(reshapes, ("UNSQUEEZE", "SQUEEZE"), strict=True):
            found[each] = Operator(op, each.inputs[:1], each.outputs, {"SqueezeDims": [axis]})
    changes = {"DilationHFactor": int(block[0]), "DilationWFactor": int(block[1]), "Pads": pads}
    return found | {conv: replace(conv, options=options | changes)}
