"""Graphs in QDQ form: QuantizeLinear and DequantizeLinear around operators on real numbers.

The blocks compute with the real numbers, unrounded. The drafts keep the scales.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from onnx import TensorProto, helper

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.onnx_nodes import Draft, Grid, Node, Tensor
from cnnstudio.formats.onnx_in.folding import MOVES, RESHAPES
from cnnstudio.formats.onnx_in.reading import Entry, Source

_INTEGER_OPERATORS = ("Quantize", "QLinear", "QGemm", "Integer")
_PICKING = (*RESHAPES, *MOVES, "Identity", "MaxPool")  # the same on integers as on real numbers
_NARROW = {"int4": (-8, 7), "uint4": (0, 15)}
# A QuantizeLinear is a tensor's maker only where it stood for a ReLU.
_NEVER_NEGATIVE = ("Relu", "Sigmoid", "HardSigmoid", "Softmax", "Abs", "Exp", "QuantizeLinear")
_AVERAGING = ("AveragePool", "GlobalAveragePool", "GlobalMaxPool", "ReduceMean", "ReduceMax")
_KEEPING_SIGN = (*_PICKING, *_AVERAGING, "Resize", "Pad")
_COMBINING = ("Add", "Mul", "Div", "Concat")


class Dequantiser:
    """Follows one pass over a graph. `convert` turns a node into blocks."""

    def __init__(self, source: Source, convert: Callable[[Node], Tensor | None]) -> None:
        self.source, self.convert = source, convert
        self.quantised: dict[str, Grid] = {}  # the tensors that are integers in the file
        self.weights: dict[str, Grid] = {}

    def result(self, entry: Entry, node: Node, is_integer: bool) -> Tensor | Array | None:
        """None for an ordinary node. `is_integer` tells if it reads an input of integers."""
        op = node.op.removeprefix("com.microsoft.")
        if op in ("QuantizeLinear", "DequantizeLinear"):
            x, grid = node.inputs[0], self._grid(node, op)
            if isinstance(x, np.ndarray):
                return self._constant(entry, op, x, grid)
            if grid.scales.size > 1:
                raise StudioError("Its maps have a scale for each channel, and can have only one.")
            if op == "QuantizeLinear":
                self.quantised[entry.outputs[0]] = grid
                x = self._clamped(node, x, grid)
            elif not (is_integer or _are_alike(self.quantised.get(entry.inputs[0]), grid)):
                raise StudioError("It reads integers by another scale than they were given.")
            x.block.grid = x.block.grid or grid
            return x
        held = next((self.quantised[x] for x in entry.inputs if x in self.quantised), None)
        is_same_type = op == "Cast" and held and _type(node.attributes["to"]) == held.zeros.dtype
        if held and (op in _PICKING or is_same_type):
            self.quantised |= dict.fromkeys(entry.outputs, held)
        elif (held and op not in ("Shape", "Size")) or any(w in op for w in _INTEGER_OPERATORS):
            raise StudioError(
                "It computes with quantised integers. Quantise the model in QDQ form, or use the "
                "float original."
            )
        return node.inputs[0] if is_same_type else None

    def note_weights(self, block: Draft) -> None:
        block.weight_grids = [self.weights[x] for x in sorted(block.origins) if x in self.weights]

    def _grid(self, node: Node, op: str) -> Grid:
        x, scales = node.inputs[0], node.constant(1).astype(np.float32)
        if node.attributes.get("block_size") or scales.squeeze().ndim > 1:
            raise StudioError("It has a scale for each run of weights, and not for each channel.")
        if not (np.isfinite(scales) & (scales >= 0)).all():
            raise StudioError("Its scales are not all positive numbers.")
        if len(node.inputs) > 2:
            zeros = node.constant(2)
        elif op == "QuantizeLinear":
            zeros = np.zeros((), _type(node.attributes.get("output_dtype") or TensorProto.UINT8))
        else:
            is_input = isinstance(x, Tensor) and self.source.dtype.kind != "f"
            zeros = np.zeros((), self.source.dtype if is_input else getattr(x, "dtype", np.uint8))
        if zeros.dtype.kind not in "iu" and zeros.dtype.name not in _NARROW:
            raise StudioError(f"It quantises to {zeros.dtype.name}, and not to integers.")
        scales = scales.ravel()
        axis = node.attributes.get("axis", 1)
        return Grid(scales, np.broadcast_to(zeros.ravel(), scales.shape), axis)

    def _constant(self, entry: Entry, op: str, x: Array, grid: Grid) -> Array:
        shape = [1] * x.ndim
        if grid.scales.size > 1:
            shape[grid.axis] = x.shape[grid.axis]
        scales, zeros = grid.scales.reshape(shape), grid.zeros.reshape(shape).astype(np.float32)
        if op == "QuantizeLinear":
            rounded = np.clip(np.rint(x / scales) + zeros, *_limits(grid))
            return np.asarray(rounded.astype(grid.zeros.dtype))
        self.weights[entry.outputs[0]] = grid
        return np.asarray((x.astype(np.float32) - zeros) * scales)

    def _clamped(self, node: Node, x: Tensor, grid: Grid) -> Tensor:
        """The integers' range caps a ReLU. Quantisers drop one where that range starts at 0."""
        low, high = real_range(grid)
        is_rectified = x.node and x.node.op in ("Relu", "Clip") and _is_never_negative(x)
        if x.block.grid or not (is_rectified or (low == 0 and not _is_never_negative(x))):
            return x
        limits = {"min": 0.0, "max": 6.0 if abs(high - 6) < grid.scales[0] / 8 else high}
        # The two clamps are matched as one activation.
        if (y := self.convert(Node("Clip", (x,), limits, index=node.index))) is None:
            raise StudioError("No block computes the ReLU that its range stands for.")
        y.block.name = x.block.name if is_rectified else ""
        return y


def real_range(grid: Grid) -> tuple[float, float]:
    """What the lowest and the highest integer stand for."""
    low, high = (float(grid.scales[0]) * (n - int(grid.zeros[0])) for n in _limits(grid))
    return low, high


def _limits(grid: Grid) -> tuple[int, int]:
    dtype = grid.zeros.dtype
    return _NARROW.get(dtype.name) or (np.iinfo(dtype).min, np.iinfo(dtype).max)


def _type(number: int) -> np.dtype[Any]:
    return np.dtype(helper.tensor_dtype_to_np_dtype(number))


def _are_alike(a: Grid | None, b: Grid) -> bool:
    return a is not None and a.scales[0] == b.scales[0] and int(a.zeros[0]) == int(b.zeros[0])


def _is_never_negative(x: Tensor) -> bool:
    waiting, seen = list[Tensor | Array]([x]), set[Node]()
    while waiting:
        if isinstance(y := waiting.pop(), np.ndarray):
            if (y < 0).any():
                return False
        elif (node := y.node) is None:  # the input, whose range is for the preparation to keep
            if y.block.grid and real_range(y.block.grid)[0] < 0:
                return False
        elif node not in seen:
            seen.add(node)
            if node.op in _COMBINING:
                waiting += node.inputs
            elif node.op in _KEEPING_SIGN:
                waiting += [node.inputs[0], *(node.inputs[2:3] if node.op == "Pad" else ())]
            elif node.op not in _NEVER_NEGATIVE and np.min(node.attributes.get("min", -1)) < 0:
                return False
    return True
