"""A network as one list of ONNX operators, which the ONNX, PyTorch and C writers translate.

A layer's `export` calls `op.Conv(x, kernel, strides=[2, 2])`, with the names, inputs and attributes
of opset 20. Its inputs and weights are `Value`s: they have a `shape`, in which the batch is 0, but
no numbers. Arrays, lists and numbers may stand for constant inputs, and None for one left out.
"""

from collections.abc import Callable, Container, Iterable
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import PLUGIN_FAILURES, Fault, StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_operators import Operators, Value
from cnnstudio.core.operators.decompositions import DECOMPOSITIONS
from cnnstudio.core.operators.nodes import BATCH, Node, UnknownOperatorError
from cnnstudio.core.operators.shapes import BOOLEAN_OUTPUT, INTEGER_INPUTS, RULES
from cnnstudio.core.plan import Step

FLOAT, BOOL, INTEGER = np.dtype(np.float32), np.dtype(bool), np.dtype(np.int64)
PREPARATION = [name for name in InputSpec.options if name not in ("normalise", "mean", "deviation")]

# Finds the output's shape and type for an operator that has no rule here.
Inference = Callable[[str, tuple[Value | None, ...], dict[str, Any]], tuple[Shape, np.dtype[Any]]]


class Recorder(Operators):
    """The `op` of a layer's `export` method."""

    def __init__(self, infer: Inference | None = None) -> None:
        self.nodes: list[Node] = []
        self.weights: list[Value] = []
        self.block = INPUT
        self._infer = infer

    def __getattr__(self, kind: str) -> Callable[..., Any]:
        if not kind[0].isupper():
            raise AttributeError(f"op has no {kind}; ONNX's operators start with a capital")
        if kind in DECOMPOSITIONS:
            return partial(DECOMPOSITIONS[kind], self)
        return partial(self.record, kind)

    def record(self, kind: str, /, *given: Any, **keywords: Any) -> Value:
        inputs = tuple(self._value(kind, index, each) for index, each in enumerate(given))
        while inputs and inputs[-1] is None:
            inputs = inputs[:-1]
        attributes = {name: _plain(each) for name, each in keywords.items() if each is not None}
        operands = [value for value in inputs if value is not None]
        settings: dict[str, Any] = {}
        try:
            if kind not in RULES:
                raise UnknownOperatorError(f"the operator {kind}")
            shape, settings = RULES[kind](*inputs, **attributes)
            dtype = FLOAT if kind == "Cast" else operands[kind == "Where"].dtype
            dtype = BOOL if kind in BOOLEAN_OUTPUT or settings.get("to_bool") else dtype
        except UnknownOperatorError:
            if self._infer is None:
                raise
            shape, dtype = self._infer(kind, inputs, attributes)
        except (TypeError, ValueError, IndexError, AttributeError) as error:
            reason = str(error).removesuffix(".")
            raise StudioError(f"Its export method misuses {kind}: {reason}.") from error
        output = Value(self, shape, dtype, self.block, all(value.fixed for value in operands))
        self.nodes.append(Node(kind, inputs, attributes, output, settings))
        return output

    def source(self, shape: Shape) -> Value:
        return Value(self, (BATCH, *shape), FLOAT, INPUT)

    def layer(self, layer: Layer, step: Step, inputs: tuple[Value, ...]) -> Value:
        """Record one block, and hold it to the shape that it promised."""
        weights = {
            name: Value(self, spec.shape, FLOAT, self.block, fixed=True, weight=name)
            for name, spec in step.specs.items()
        }
        self.weights += weights.values()
        y = layer.export(self, inputs if layer.many else inputs[0], **weights)
        if y is None:
            raise StudioError(f"The layer {layer.id} has no export method, or it returns nothing.")
        if not isinstance(y, Value) or y.shape != (BATCH, *(step.shape or ())):
            raise StudioError(
                f"Its export method returns {y!r:.60}, but output_shape promises a batch of "
                f"{shape_text(step.shape or ())}."
            )
        return y if y.dtype == FLOAT else self.record("Cast", y, to=1)

    def _value(self, kind: str, index: int, given: Any) -> Value | None:
        if given is None or isinstance(given, Value):
            return given
        array = np.asarray(given)
        is_integer = (
            index in INTEGER_INPUTS.get(kind, ()) if kind in RULES else array.dtype.kind in "iu"
        )
        if array.dtype != BOOL:
            with np.errstate(over="ignore"):
                array = array.astype(INTEGER if is_integer else FLOAT)
        return Value(self, array.shape, array.dtype, self.block, fixed=True, array=array)


@dataclass(frozen=True)
class Recording:
    network: Network
    input: Value
    outputs: dict[int, Value]  # by block id; the input's is after its scaling
    nodes: list[Node]
    weights: list[Value]

    @property
    def output(self) -> Value:
        return self.outputs[self.network.ids[-1]]

    def array_of(self, value: Value) -> Array:
        """The numbers of a weight or a constant."""
        if value.array is not None:
            return value.array
        return self.network.block(value.block).weights[value.weight]


def record(
    network: Network, form: str, infer: Inference | None = None, whole: bool = False
) -> Recording:
    """`form` names the writer in messages. Unless `whole`, what the output ignores is left out."""
    network.check()
    op, last = Recorder(infer), network.ids[-1]
    source = op.source(network.input.shape)
    outputs = {INPUT: _scaled(op, source, network.input)}
    links = ((block_id, step.sources) for block_id, step in network.steps.items())
    needed: Container[int] = network.steps if whole else _ancestors(last, links)
    for block in network.blocks:
        if block.id not in needed:
            continue
        op.block, step = block.id, network.steps[block.id]
        try:
            outputs[block.id] = op.layer(block.layer, step, tuple(outputs[s] for s in step.sources))
        except UnknownOperatorError as error:
            raise cannot_write(network, block.id, form, f"That writer lacks {error}.") from None
        except PLUGIN_FAILURES as error:
            reason = Fault.of(error, block.layer).message
            raise cannot_write(network, block.id, form, reason) from error
    used = _ancestors(outputs[last], ((node.output, node.operands) for node in op.nodes))
    nodes = [node for node in op.nodes if whole or node.output in used]
    return Recording(network, source, outputs, nodes, op.weights)


def cannot_write(network: Network, block_id: int, form: str, reason: str) -> StudioError:
    return StudioError(f"{network.name_of(block_id)} cannot be written as {form}. {reason}")


def preparation(network: Network) -> dict[str, Any]:
    """The input's settings that the operators do not apply, and that a caller therefore must."""
    return {name: getattr(network.input, name) for name in PREPARATION}


def _ancestors(end: Any, links: Iterable[tuple[Any, Iterable[Any]]]) -> set[Any]:
    found = {end}
    for result, sources in reversed(list(links)):
        if result in found:
            found.update(sources)
    return found


def _plain(setting: Any) -> Any:
    if isinstance(setting, list | tuple | range):
        return [_plain(each) for each in setting]
    return setting.tolist() if isinstance(setting, np.ndarray | np.generic) else setting


def _scaled(op: Recorder, x: Value, spec: InputSpec) -> Value:
    """`InputSpec.standardise` as operators."""
    if spec.normalise != "no":
        by_channel = spec.normalise == "standard by channel" and x.ndim > 2
        axes = list(range(2 if by_channel else 1, x.ndim))
        if spec.normalise == "peak":
            scale = op.ReduceMax(abs(x), axes)
        else:
            # Counted from its lowest value, a constant sample is exactly 0, in float32 too.
            x = x - op.ReduceMin(x, axes)
            x = x - op.ReduceMean(x, axes)
            scale = op.Sqrt(op.ReduceMean(x * x, axes))
        x = x / op.Where(scale > 0, scale, 1)
    for kind, values, neutral in (("Sub", spec.mean, 0), ("Div", spec.deviation, 1)):
        if isinstance(values, tuple):
            x = op.record(kind, x, np.reshape(values, (-1, *[1] * (x.ndim - 2))))
        elif values != neutral:
            x = op.record(kind, x, values)
    return x
