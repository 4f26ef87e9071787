"""How one cell gets its value, in real numbers. Works for any layer."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import SupportsFloat

import numpy as np

from cnnstudio.core.arrays import Array, Shape, cell_name
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import PLUGIN_FAILURES, Fault, StudioError
from cnnstudio.core.trace import Trace
from cnnstudio.core.window import Window
from cnnstudio.insight.ablation import unmuted
from cnnstudio.insight.cell_inputs import CellInputs
from cnnstudio.insight.regions import checked_cell

MAX_SHOWN = 16  # patches, or rows of a table
_MAX_SIDE = 16
_MAX_PATCH = 121
_MAX_PLAIN_EXPONENT = 20


@dataclass(frozen=True)
class Patch:
    """One channel under the window; a signal's is one row. `inputs` is 0 on the padding."""

    channel: int
    inputs: Array
    padding: Array
    weights: Array | None = None
    winner: Array | None = None
    total: float | None = None


@dataclass(frozen=True)
class Arithmetic:
    """For a piecewise linear layer, the terms shown, `rest` and `constant` add up to `value`."""

    formula: str = ""
    patches: list[Patch] = field(default_factory=list)
    table: list[tuple[str, ...]] = field(default_factory=list)  # the header, then the rows
    lines: list[str] = field(default_factory=list)
    value: float = 0.0
    rest: float = 0.0
    constant: float = 0.0
    inputs: CellInputs | None = None


def arithmetic(trace: Trace, block_id: int, cell: Shape) -> Arithmetic:
    """The arithmetic of a cell of the trace's first sample."""
    network = trace.network
    if network.id_of(block_id) not in trace.outputs:
        raise StudioError(f"{network.name_of(block_id)} has no output.")
    output = trace.outputs[block_id][0]
    cell = checked_cell(output.shape, cell)
    value = float(output[cell])
    if block_id == INPUT:
        given = float(trace.batch[0][cell])
        lines = [f"given as {number(given)}"] if given != value else []
        return Arithmetic("y = the input", lines=[*lines, f"y = {number(value)}"], value=value)
    block = network.block(block_id)
    try:
        with np.errstate(all="ignore"):
            inputs = CellInputs(trace, block_id, cell)
            shown = _explained(inputs)
        formula = str(inputs.layer.formula(inputs.step.input_shape))
    except PLUGIN_FAILURES as error:
        raise StudioError(f"{block.name}: {Fault.of(error, block.layer).message}") from error
    if cell[0] in unmuted(block.layer)[1]:
        return Arithmetic("y = 0 (muted)", lines=[f"Unmuted, it is {number(inputs.value)}."])
    return replace(shown, formula=formula, value=value, constant=inputs.constant, inputs=inputs)


def number(value: SupportsFloat) -> str:
    """Four digits, with a real minus sign."""
    text = f"{float(value) + 0.0:{',.0f' if 1e4 <= abs(float(value)) < 1e7 else '.4g'}}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("-", "−")


def _explained(inputs: CellInputs) -> Arithmetic:
    window, count = inputs.window, len(inputs.values)
    if window and _is_patch(inputs, window):
        return _as_patches(inputs, window)
    if not count:
        reason = "This cell lies on the padding." if window else "This cell reads nothing."
        return Arithmetic(lines=[reason, _result(inputs)])
    if all(np.count_nonzero(mask) <= 1 for mask in inputs.masks):
        return _as_lines(inputs)
    if inputs.factors is None and is_softmax(inputs):
        return _as_exponentials(inputs)
    if inputs.factors is None or inputs.winner is not None:
        return _as_values(inputs)
    return _as_terms(inputs, inputs.factors)


def _is_patch(inputs: CellInputs, window: Window) -> bool:
    cells = math.prod(window.size)
    has_kernel = any(weight.ndim == inputs.xs[0].ndim for weight in inputs.weights.values())
    return (cells > 1 or has_kernel) and cells <= _MAX_PATCH and max(window.size) <= _MAX_SIDE


def _as_patches(inputs: CellInputs, window: Window) -> Arithmetic:
    channels, padding, xs, factors = inputs.patches(window)
    space = tuple(range(1, xs.ndim))
    winning = inputs.winner is not None
    if factors is None:
        totals = np.abs(xs).sum(space)
    else:
        # A loser adds nothing, even if it is infinite.
        totals = (np.where(factors == 0, 0, xs) if winning else xs * factors).sum(space)
    kept = np.sort(_largest(np.abs(totals)))
    patches = []
    for i in kept:
        patch = Patch(int(channels[i]), np.atleast_2d(xs[i]), np.atleast_2d(padding))
        if factors is not None:
            row, total = np.atleast_2d(factors[i]), float(totals[i])
            patch = replace(patch, winner=row != 0) if winning else replace(patch, weights=row)
            patch = replace(patch, total=total)
        patches.append(patch)
    others = _others(len(channels) - len(kept), "channel")
    if factors is None or winning:
        lines = [f"{others} not shown"] if others else []
        return Arithmetic(patches=patches, lines=[*lines, *_choice(inputs), _result(inputs)])
    rest = float(np.delete(totals, kept).sum())
    return Arithmetic(patches=patches, lines=_sum(inputs, totals[kept], others, rest), rest=rest)


def _as_terms(inputs: CellInputs, factors: Array) -> Arithmetic:
    terms = inputs.terms
    kept = _largest(np.abs(terms))
    rows = [
        (_label(inputs, i), *map(number, (inputs.values[i], factors[i], terms[i]))) for i in kept
    ]
    rest = float(np.delete(terms, kept).sum())
    lines = _sum(inputs, terms[kept], _others(len(terms) - len(kept), "term"), rest)
    return Arithmetic(table=[("input", "x", "weight", "x × weight"), *rows], lines=lines, rest=rest)


def _as_values(inputs: CellInputs) -> Arithmetic:
    values = inputs.values
    kept = _largest(np.abs(values) if inputs.winner is None else values, first=inputs.winner)
    rows = [(_label(inputs, i), number(values[i])) for i in kept]
    others = _others(len(values) - len(kept), "cell")
    lines = [*([f"{others} not shown"] if others else []), *_choice(inputs), _result(inputs)]
    return Arithmetic(table=[("input", "x"), *rows], lines=lines)


def is_softmax(inputs: CellInputs) -> bool:
    """Whether the outputs at the cells read are the shares of those cells' exponentials."""
    if [x.shape for x in inputs.xs] != [inputs.y.shape] or not inputs.masks[0][inputs.cell]:
        return False
    powers = np.exp(inputs.values - inputs.values.max())
    return bool(np.allclose(inputs.gathered([inputs.y]), powers / powers.sum(), 1e-4, 1e-30))


def _as_exponentials(inputs: CellInputs) -> Arithmetic:
    values, mask = inputs.values, inputs.masks[0]
    own = np.count_nonzero(mask.ravel()[: np.ravel_multi_index(inputs.cell, mask.shape)])
    shift = float(values.max()) if abs(values.max()) > _MAX_PLAIN_EXPONENT else 0.0
    power = "exp(x − max)" if shift else "exp(x)"
    powers = np.exp(values - shift)
    kept, total = np.sort(_largest(values, first=int(own))), powers.sum()
    shares = powers / total
    rows = [(_label(inputs, i), *map(number, (values[i], powers[i], shares[i]))) for i in kept]
    rest, others = float(np.delete(powers, kept).sum()), _others(len(values) - len(kept), "term")
    lines = [
        *([f"{others}: {number(rest)}"] if others else []),
        f"Σ {power} = {number(total)}",
        f"y = {number(powers[own])} / {number(total)} = {number(inputs.value)}",
    ]
    return Arithmetic(table=[("input", "x", power, "share"), *rows], lines=lines, rest=rest)


def _as_lines(inputs: CellInputs) -> Arithmetic:
    """For a cell that reads one cell of each input."""
    values, factors, many = inputs.values, inputs.factors, len(inputs.values) > 1
    lines = [
        f"x{i + 1 if many else ''} = {number(x)}, from {_place(inputs, i)}"
        for i, x in enumerate(values)
    ]
    for name, weight in inputs.weights.items():
        if weight.size == 1 or weight.size == len(weight) == inputs.y.shape[1]:
            lines.append(f"{name} = {number(weight.flat[inputs.cell[0] % weight.size])}")
    working = ""
    if factors is not None and factors.any() and (many or inputs.winner is None):
        parts = [
            number(x) if factor == 1 else f"{number(x)} × {_bracketed(factor)}"
            for x, factor in zip(values, factors, strict=True)
        ]
        working = _added(parts + [number(inputs.constant)] * bool(inputs.constant))
    elif many and factors is None and math.isclose(values.prod(), inputs.value, rel_tol=1e-5):
        working = " × ".join(map(_bracketed, values))
    return Arithmetic(lines=[*lines, _result(inputs, working)])


def _sum(inputs: CellInputs, shown: Array, others: str, rest: float) -> list[str]:
    lines, parts = [], [number(shown.sum())]
    if len(shown) > 1:
        lines.append(f"{_added([number(term) for term in shown])} = {parts[0]}")
    if others:
        lines.append(f"{others}: {number(rest)}")
        parts.append(number(rest))
    if "bias" in inputs.weights or inputs.constant:
        name = "bias" if "bias" in inputs.weights else "constant"
        lines.append(f"{name}: {number(inputs.constant)}")
        parts.append(number(inputs.constant))
    return [*lines, _result(inputs, _added(parts) if len(parts) > 1 else "")]


def _largest(sizes: Array, first: int | None = None) -> Array:
    """The entries to show, largest first. NaN counts as largest, since it explains the most."""
    keys = np.where(np.isnan(sizes), -np.inf, -sizes)
    if first is not None:
        keys[first] = -np.inf
    return np.argsort(keys, kind="stable")[:MAX_SHOWN]


def _others(count: int, noun: str) -> str:
    return f"{count:,} other {noun}{'s' * (count > 1)}" if count else ""


def _choice(inputs: CellInputs) -> list[str]:
    return [] if inputs.winner is None else [f"The winner is {_place(inputs, inputs.winner)}."]


def _result(inputs: CellInputs, working: str = "") -> str:
    return " = ".join(filter(None, ("y", working, number(inputs.value))))


def _added(parts: list[str]) -> str:
    return " + ".join(parts).replace("+ −", "− ")


def _bracketed(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def _label(inputs: CellInputs, entry: int) -> str:
    name, cell = inputs.origin(entry)
    return f"{name if len(inputs.names) > 1 else ''}{list(cell)}"


def _place(inputs: CellInputs, entry: int) -> str:
    name, cell = inputs.origin(entry)
    return f"{name}, {cell_name(cell)}"
