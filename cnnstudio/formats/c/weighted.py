"""What the float and the int8 form of a convolution or a dense layer differ in."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.int8.forms import Kind
from cnnstudio.core.int8.stages import Weighted
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.operators.sliding import rows_first, rows_shape
from cnnstudio.core.window import Window
from cnnstudio.formats.c.call import Names, constant
from cnnstudio.formats.c.elementwise import cost_of, statements
from cnnstudio.formats.c.integers import rescaled, saturated
from cnnstudio.formats.c.text import Lines


@dataclass
class Linear:
    """A convolution or a dense layer, with whatever is fused into it.

    `kernel` gives the weights with an output channel a row. `x` and `y` may be channels last.
    """

    sum_type: ClassVar[str]
    operand_type: ClassVar[str]  # of the inputs that are copied out for the inner loop
    operand_bytes: ClassVar[int]

    blocks: tuple[int, ...]
    operators: str
    x: Value
    y: Value
    window: Window | None
    groups: int
    is_transposed: bool
    kernel_shape: Shape
    kernel: Callable[[], Array]
    by_filter: dict[Value, str]  # the constants that have one entry for each output channel
    padding: str  # what stands for 0
    finish_cost: int
    keeps_order: bool  # whether a larger sum never gives a smaller output

    def weights(self, shape: Shape, arrange: Callable[[Array], Array]) -> Value:
        """The kernel in the order in which a loop reads it."""
        role = "kernel" if self.window else "matrix"
        like = next(iter(self.by_filter), self.y)
        return constant(like, role, shape, self.y.dtype, lambda: arrange(self.kernel()))

    def part(self, window: Window, pick: Callable[[Array], Array]) -> "Linear":
        """An ordinary convolution with some of this kernel's steps."""
        shape = (*self.kernel_shape[:2], *window.size)
        return replace(self, window=window, kernel_shape=shape, kernel=lambda: pick(self.kernel()))

    def begin(self, names: Names, channel: str) -> Lines:
        """Fetches what `finish` needs of one output channel."""
        return [
            f"const {self.sum_type} {role} = {names[value]}[{channel}];"
            for value, role in self.by_filter.items()
        ]

    def finish(self, total: str, target: str) -> Lines:
        """From a sum of products to an output."""
        raise NotImplementedError


@dataclass
class FloatLinear(Linear):
    sum_type, operand_type, operand_bytes = "float", "float", 4

    activation: Sequence[Node]

    @classmethod
    def of(
        cls,
        node: Node,
        activation: Sequence[Node],
        blocks: tuple[int, ...],
        array_of: Callable[[Value], Array],
    ) -> "FloatLinear":
        x, kernel, *bias = node.operands
        return cls(
            blocks,
            ", ".join(dict.fromkeys(each.kind for each in (node, *activation))),
            x,
            [node, *activation][-1].output,
            node.settings.get("window"),
            node.settings.get("groups", 1),
            node.kind == "ConvTranspose",
            rows_shape(node),
            lambda: rows_first(node, array_of(kernel)),
            dict.fromkeys(bias, "bias"),
            "0.0f",
            3 + cost_of(activation),
            all(each.kind in ("Relu", "Clip") for each in activation),
            activation,
        )

    def finish(self, total: str, target: str) -> Lines:
        total += " + bias" * bool(self.by_filter)
        if not self.activation:
            return [f"{target} = {total};"]
        source = next(value for value in self.activation[0].operands if not value.fixed)
        return [f"const float t0 = {total};", *statements(self.activation, {source: "t0"}, target)]


@dataclass
class Int8Linear(Linear):
    sum_type, operand_type, operand_bytes = "int32_t", "wide", 2

    stage: Weighted

    @classmethod
    def of(cls, stage: Weighted, operators: str, x: Value, y: Value) -> "Int8Linear":
        kinds = [form.kind for form in stage.forms.values()]
        arrays = {
            "bias": ("i4", lambda: _bias(stage, stage.weights.kernel)),
            "mantissa": ("i4", lambda: stage.multiplier.mantissa),
            "shift": ("i1", lambda: stage.multiplier.shift),
        }
        return cls(
            stage.blocks,
            operators,
            x,
            y,
            stage.window,
            stage.groups,
            stage.is_transposed,
            stage.kernel_shape,
            lambda: stage.weights.kernel,
            {constant(y, role, stage.shape[:1], *each): role for role, each in arrays.items()},
            str(stage.inputs[0].zero),
            (6 if Kind.CLAMP in kinds else 8) if stage.window else 30,
            True,
            stage,
        )

    def part(self, window: Window, pick: Callable[[Array], Array]) -> Linear:
        part, (_, *others) = super().part(window, pick), self.by_filter.items()
        shape = self.kernel_shape[:1]
        bias = constant(self.y, "bias", shape, "i4", lambda: _bias(self.stage, part.kernel()))
        return replace(part, by_filter={bias: "bias", **dict(others)})

    def finish(self, total: str, target: str) -> Lines:
        stage, zero = self.stage, self.stage.grid.zero
        function = "rescale_for_relu" if stage.limits[0] >= zero else "rescale"
        function = function if stage.window else "rescale_once"
        steps = rescaled(f"{total}, bias, mantissa, shift", stage.multiplier.shift, zero, function)
        return [f"{target} = {saturated(steps, stage.limits)};"]


def _bias(stage: Weighted, kernel: Array) -> Array:
    """With the input's zero point folded in, so that the inner loop need not subtract it."""
    rows = kernel.reshape(len(kernel), -1)
    return np.asarray(stage.weights.bias - stage.inputs[0].zero * rows.sum(1, dtype="i8"))
