"""A TFLite file as an ONNX model."""

import re
import struct
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import onnx

from cnnstudio import StudioError
from cnnstudio_tflite.builder import DOMAIN, Builder
from cnnstudio_tflite.dilation import with_dilations
from cnnstudio_tflite.flatbuffer import Operator, read_graph
from cnnstudio_tflite.operators import FUSED, TRANSLATORS, Untranslatable

# A flatbuffer has no checksum, so damage shows as offsets and sizes that lead nowhere.
_DAMAGE = (struct.error, ValueError, TypeError, LookupError, AttributeError, ArithmeticError)
# A fused operator's name lists all that went into it, even other layers with an equal bias.
# The last of its own kind tells which layer it is.
_OWNERS = {
    "CONV_2D": r"/(Conv2D|conv\dd|convolution)\d*$",
    "DEPTHWISE_CONV_2D": r"/depthwise\d*$",
    "FULLY_CONNECTED": r"/MatMul\d*$",
}
_WRAPPER = re.compile(r"(model|sequential|functional|\w*PartitionedCall)(_\d+)?")


def translated(path: Path) -> onnx.ModelProto:
    builder = Builder()
    try:
        graph = read_graph(path)
        for x in graph.inputs:
            builder.add_input(x)
        for operator in with_dilations(graph.operators):
            _add(builder, operator)
        for y in graph.outputs:
            builder.add_output(y)
    except StudioError:
        raise
    except _DAMAGE as error:
        raise StudioError("It is damaged or cut short.") from error
    return builder.model


def _add(builder: Builder, operator: Operator) -> None:
    if not operator.outputs:  # it sets a variable, whose reader will be named
        return
    paths = operator.outputs[0].name.split(";")
    owner = _OWNERS.get(operator.op)
    owners = (path for path in reversed(paths) if owner and re.search(owner, path))
    fused = operator.options.get("FusedActivationFunction", 0)
    builder.label = label = _layer_name(next(owners, paths[-1 if fused else 0]))
    if (results := _translate(builder, operator)) is None:
        builder.label = label or paths[0][-60:]
        inputs = [x for x in operator.inputs if x and builder.has(x)]
        results = builder.nodes(operator.op, inputs, len(operator.outputs), domain=DOMAIN)
    elif fused:
        own = _layer_name(paths[0])
        builder.label = own if own != label else ""
        results = [str(TRANSLATORS[FUSED[fused]](builder, operator, results[0]))]
    for y, name in zip(operator.outputs, results, strict=True):
        builder.define(y, name)


def _translate(builder: Builder, operator: Operator) -> list[str] | None:
    with suppress(Untranslatable):
        if operator.op in TRANSLATORS:
            found = TRANSLATORS[operator.op](builder, operator, *operator.inputs)
            return [found] if isinstance(found, str) else found
    return None


def _layer_name(path: str) -> str:
    """block1.conv from model/block1/conv/BiasAdd."""
    scopes = [scope for scope, _ in groupby(path.split("/")[:-1])]
    inner = (scope for scope in scopes[len(scopes) > 1 :] if not _WRAPPER.fullmatch(scope))
    return ".".join(inner) if scopes or re.fullmatch(r"Identity.*|.*:\d+", path) else path
