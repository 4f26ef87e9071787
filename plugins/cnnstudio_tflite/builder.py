"""An ONNX graph under construction. Quantised tensors are written in QDQ form."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import onnx
from onnx import helper, numpy_helper

from cnnstudio import Array, StudioError
from cnnstudio_tflite.flatbuffer import Tensor

DOMAIN = "tflite"  # of the operators that ONNX has no word for
_OPSET = 21


class Builder:
    def __init__(self) -> None:
        opsets = [helper.make_opsetid("", _OPSET), helper.make_opsetid(DOMAIN, 1)]
        self.model = onnx.ModelProto(ir_version=10, opset_import=opsets)
        self.graph = self.model.graph
        self.graph.name = DOMAIN
        self.label = ""  # for the next nodes, and so for their blocks
        self._computed: dict[Tensor, str] = {}
        self._constants: dict[tuple[Tensor, tuple[int, ...]], str] = {}

    def node(self, op: str, *inputs: str | Tensor | Array | None, **attributes: Any) -> str:
        return self.nodes(op, inputs, 1, **attributes)[0]

    def nodes(
        self, op: str, inputs: Sequence[str | Tensor | Array | None], count: int, **attributes: Any
    ) -> list[str]:
        """A node with `count` outputs."""
        names = [self.value(x) for x in inputs]
        while names and not names[-1]:
            names.pop()
        outputs = [f"node_{len(self.graph.node)}_{index}" for index in range(count)]
        self.graph.node.append(helper.make_node(op, names, outputs, self.label, **attributes))
        return outputs

    def has(self, x: Tensor) -> bool:
        """Not so for a recurrent layer's state."""
        return x in self._computed or x.values is not None

    def value(self, x: str | Tensor | Array | None) -> str:
        """The name of its real values."""
        if isinstance(x, Tensor):
            return self._computed[x] if x in self._computed else self.weight(x)
        if isinstance(x, np.ndarray):
            name = f"constant{len(self.graph.initializer)}"
            self.graph.initializer.append(numpy_helper.from_array(x, name))
            return name
        return x or ""

    def weight(self, x: Tensor, *order: int) -> str:
        """With its axes in this order."""
        if x in self._computed:
            return self.node("Transpose", x, perm=order)
        if x.values is None:
            raise StudioError(f"It is damaged: nothing in it gives the tensor {x.name[:60]!r}.")
        if (x, order) not in self._constants:
            values = x.values.transpose(order) if order else x.values
            if x.scales is not None:
                axis = order.index(x.axis) if order else x.axis
                name = self.node("DequantizeLinear", values, *_grid(x), axis=axis)
            else:
                # A float16 weight is exact, and says nothing of the arithmetic's precision.
                wide = {"f": np.float32, "i": np.int64}.get(values.dtype.kind, values.dtype)
                name = self.value(values.astype(wide, copy=False))
            self._constants[x, order] = name
        return self._constants[x, order]

    def define(self, x: Tensor, name: str) -> None:
        if x.scales is not None:
            grid = [self.value(each) for each in _grid(x)]
            name = self.node("DequantizeLinear", self.node("QuantizeLinear", name, *grid), *grid)
        self._computed[x] = name

    def add_input(self, x: Tensor) -> None:
        name = self._free_name(x)
        if x.dtype is None:
            raise StudioError(f"Its input {name!r} does not hold numbers.")
        # Converters write the batch size into reshapes, even where they call it open.
        shape = [*x.shape[:1], *(n if n > 0 else None for n in x.signature[1:])]
        kind = helper.np_dtype_to_tensor_dtype(x.dtype)
        self.graph.input.append(helper.make_tensor_value_info(name, kind, shape))
        is_real = x.scales is None
        self._computed[x] = name if is_real else self.node("DequantizeLinear", name, *_grid(x))

    def add_output(self, x: Tensor) -> None:
        name = self._free_name(x)
        self.graph.node.append(helper.make_node("Identity", [self.value(x)], [name]))
        self.graph.output.append(helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, None))

    def _free_name(self, x: Tensor) -> str:
        name = x.name.split(";")[0][-80:] or "tensor"
        while name in (each.name for each in (*self.graph.input, *self.graph.output)):
            name += "'"
        return name


def _grid(x: Tensor) -> tuple[Array, Array]:
    assert x.scales is not None and x.zeros is not None
    shape = () if x.scales.size == 1 else (-1,)
    return x.scales.reshape(shape), x.zeros.astype(x.dtype).reshape(shape)
