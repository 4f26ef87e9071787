"""The lines of the module's `forward`: one a block, unless the block is long."""

import keyword
from itertools import groupby

from cnnstudio.core.naming import Names
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.operators.shapes import SETTING_INPUTS
from cnnstudio.torch_code.expressions import INFIX, expression
from cnnstudio.torch_code.layers import LAYERS
from cnnstudio.torch_code.members import Members, number

_LONGEST_INLINE = 48


def forward_lines(members: Members, logits_block: int) -> list[str]:
    """The running value is `x`. One that an arc carries further is named after its block."""
    recording = members.recording
    blocks = [list(nodes) for _, nodes in groupby(recording.nodes, lambda node: node.output.block)]
    last_read = {v: i for i, nodes in enumerate(blocks) for node in nodes for v in node.operands}
    names = Names([*keyword.kwlist, "logits", "nn", "self", "torch", "x"])
    terms, lines = {recording.input: "x"}, []
    if last_read.get(recording.input, 0) > 0:
        terms[recording.input] = names.new("given")
        lines.append("given = x")
    logits = recording.outputs[logits_block]
    for index, nodes in enumerate(blocks):
        if logits in terms and logits is not recording.output:
            lines += ["if logits:", f"    return {terms[logits]}"]
            logits = recording.output
        for node in _with_silu(nodes):
            text, stem = _translated(node, members, terms), members.stem(node.output.block)
            if node.output is nodes[-1].output:
                name = "x" if last_read.get(node.output, 0) <= index + 1 else names.new(stem)
            elif members.readers[node.output] > 1 or len(text) > _LONGEST_INLINE:
                name = names.new(f"{stem}_{node.kind.lower()}")
            else:
                terms[node.output] = text
                continue
            terms[node.output] = name
            lines.append(f"{name} = {text}")
    return [*lines, f"return {terms[recording.output]}"]


def _with_silu(nodes: list[Node]) -> list[Node]:
    """Opset 20 has no operator for x · sigmoid(x), but PyTorch has a layer."""
    first, last = nodes[0], nodes[-1]
    is_product = last.kind == "Mul" and set(last.inputs) == {first.inputs[0], first.output}
    if len(nodes) == 2 and first.kind == "Sigmoid" and is_product:
        return [Node("SiLU", first.inputs, {}, last.output)]
    return nodes


def _translated(node: Node, members: Members, terms: dict[Value, str]) -> str:
    def term(value: Value | None) -> str:
        if value is None or value in terms:
            return terms[value] if value else "None"
        if value.array is None or value.ndim or value.dtype.kind != "f":
            return members.tensor(value, node)
        is_operand = node.kind in INFIX and not node.output.fixed
        return number(value.array) if is_operand else f"torch.tensor({number(value.array)})"

    if node.kind in LAYERS:
        return LAYERS[node.kind](node, members, term)
    inputs = node.inputs[:1] if node.kind in SETTING_INPUTS else node.inputs
    return expression(node, [term(value) for value in inputs])
