"""How one cell gets its value, in real numbers. Works for any layer."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import SupportsFloat

import numpy as np

from cnnstudio.core.arrays import Array, Shape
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
_AXES = {1: ("position",), 2: ("channel", "position"), 3: ("channel", "row", "column")}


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
            reading = CellInputs(trace, block_id, cell)
            shown = _explained(reading)
        formula = str(reading.layer.formula(reading.step.input_shape))
    except PLUGIN_FAILURES as error:
        raise StudioError(f"{block.name}: {Fault.of(error, block.layer).message}") from error
    if cell[0] in unmuted(block.layer)[1]:
        return Arithmetic("y = 0 (muted)", lines=[f"Unmuted, it is {number(reading.value)}."])
    return replace(shown, formula=formula, value=value, constant=reading.constant, inputs=reading)


def number(value: SupportsFloat) -> str:
    """Four digits, with a real minus sign."""
    text = f"{float(value) + 0.0:{',.0f' if 1e4 <= abs(float(value)) < 1e7 else '.4g'}}"
    return text.replace("e-0", "e-").replace("e+0", "e").replace("-", "−")


def _explained(reading: CellInputs) -> Arithmetic:
    window, count = reading.window, len(reading.values)
    if window and _is_patch(reading, window):
        return _as_patches(reading, window)
    if not count:
        reason = "This cell lies on the padding." if window else "This cell reads nothing."
        return Arithmetic(lines=[reason, _result(reading)])
    if all(np.count_nonzero(mask) <= 1 for mask in reading.masks):
        return _as_lines(reading)
    if reading.factors is None and is_softmax(reading):
        return _as_exponentials(reading)
    if reading.factors is None or reading.winner is not None:
        return _as_values(reading)
    return _as_terms(reading, reading.factors)


def _is_patch(reading: CellInputs, window: Window) -> bool:
    cells = math.prod(window.size)
    has_kernel = any(weight.ndim == reading.xs[0].ndim for weight in reading.weights.values())
    return (cells > 1 or has_kernel) and cells <= _MAX_PATCH and max(window.size) <= _MAX_SIDE


def _as_patches(reading: CellInputs, window: Window) -> Arithmetic:
    channels, padding, inputs, factors = reading.patches(window)
    space = tuple(range(1, inputs.ndim))
    winning = reading.winner is not None
    if factors is None:
        totals = np.abs(inputs).sum(space)
    else:
        # A loser adds nothing, even if it is infinite.
        totals = (np.where(factors == 0, 0, inputs) if winning else inputs * factors).sum(space)
    kept = np.sort(_largest(np.abs(totals)))
    patches = []
    for i in kept:
        patch = Patch(int(channels[i]), np.atleast_2d(inputs[i]), np.atleast_2d(padding))
        if factors is not None:
            row, total = np.atleast_2d(factors[i]), float(totals[i])
            patch = replace(patch, winner=row != 0) if winning else replace(patch, weights=row)
            patch = replace(patch, total=total)
        patches.append(patch)
    others = _others(len(channels) - len(kept), "channel")
    if factors is None or winning:
        lines = [f"{others} not shown"] if others else []
        return Arithmetic(patches=patches, lines=[*lines, *_choice(reading), _result(reading)])
    rest = float(np.delete(totals, kept).sum())
    return Arithmetic(patches=patches, lines=_sum(reading, totals[kept], others, rest), rest=rest)


def _as_terms(reading: CellInputs, factors: Array) -> Arithmetic:
    terms = reading.terms
    kept = _largest(np.abs(terms))
    rows = [
        (_label(reading, i), *map(number, (reading.values[i], factors[i], terms[i]))) for i in kept
    ]
    rest = float(np.delete(terms, kept).sum())
    lines = _sum(reading, terms[kept], _others(len(terms) - len(kept), "term"), rest)
    return Arithmetic(table=[("input", "x", "weight", "x × weight"), *rows], lines=lines, rest=rest)


def _as_values(reading: CellInputs) -> Arithmetic:
    values = reading.values
    kept = _largest(np.abs(values) if reading.winner is None else values, first=reading.winner)
    rows = [(_label(reading, i), number(values[i])) for i in kept]
    others = _others(len(values) - len(kept), "cell")
    lines = [*([f"{others} not shown"] if others else []), *_choice(reading), _result(reading)]
    return Arithmetic(table=[("input", "x"), *rows], lines=lines)


def is_softmax(reading: CellInputs) -> bool:
    """Whether the outputs at the cells read are the shares of those cells' exponentials."""
    if [x.shape for x in reading.xs] != [reading.y.shape] or not reading.masks[0][reading.cell]:
        return False
    powers = np.exp(reading.values - reading.values.max())
    return bool(np.allclose(reading.gathered([reading.y]), powers / powers.sum(), 1e-4, 1e-30))


def _as_exponentials(reading: CellInputs) -> Arithmetic:
    values, mask = reading.values, reading.masks[0]
    own = np.count_nonzero(mask.ravel()[: np.ravel_multi_index(reading.cell, mask.shape)])
    shift = float(values.max()) if abs(values.max()) > _MAX_PLAIN_EXPONENT else 0.0
    power = "exp(x − max)" if shift else "exp(x)"
    powers = np.exp(values - shift)
    kept, total = np.sort(_largest(values, first=int(own))), powers.sum()
    shares = powers / total
    rows = [(_label(reading, i), *map(number, (values[i], powers[i], shares[i]))) for i in kept]
    rest, others = float(np.delete(powers, kept).sum()), _others(len(values) - len(kept), "term")
    lines = [
        *([f"{others}: {number(rest)}"] if others else []),
        f"Σ {power} = {number(total)}",
        f"y = {number(powers[own])} / {number(total)} = {number(reading.value)}",
    ]
    return Arithmetic(table=[("input", "x", power, "share"), *rows], lines=lines, rest=rest)


def _as_lines(reading: CellInputs) -> Arithmetic:
    """For a cell that reads one cell of each input."""
    values, factors, many = reading.values, reading.factors, len(reading.values) > 1
    lines = [
        f"x{i + 1 if many else ''} = {number(x)}, from {_place(reading, i)}"
        for i, x in enumerate(values)
    ]
    for name, weight in reading.weights.items():
        if weight.size == 1 or weight.size == len(weight) == reading.y.shape[1]:
            lines.append(f"{name} = {number(weight.flat[reading.cell[0] % weight.size])}")
    working = ""
    if factors is not None and factors.any() and (many or reading.winner is None):
        parts = [
            number(x) if factor == 1 else f"{number(x)} × {_bracketed(factor)}"
            for x, factor in zip(values, factors, strict=True)
        ]
        working = _added(parts + [number(reading.constant)] * bool(reading.constant))
    elif many and factors is None and math.isclose(values.prod(), reading.value, rel_tol=1e-5):
        working = " × ".join(map(_bracketed, values))
    return Arithmetic(lines=[*lines, _result(reading, working)])


def _sum(reading: CellInputs, shown: Array, others: str, rest: float) -> list[str]:
    lines, parts = [], [number(shown.sum())]
    if len(shown) > 1:
        lines.append(f"{_added([number(term) for term in shown])} = {parts[0]}")
    if others:
        lines.append(f"{others}: {number(rest)}")
        parts.append(number(rest))
    if "bias" in reading.weights or reading.constant:
        name = "bias" if "bias" in reading.weights else "constant"
        lines.append(f"{name}: {number(reading.constant)}")
        parts.append(number(reading.constant))
    return [*lines, _result(reading, _added(parts) if len(parts) > 1 else "")]


def _largest(sizes: Array, first: int | None = None) -> Array:
    """The entries to show, largest first. NaN counts as largest, since it explains the most."""
    keys = np.where(np.isnan(sizes), -np.inf, -sizes)
    if first is not None:
        keys[first] = -np.inf
    return np.argsort(keys, kind="stable")[:MAX_SHOWN]


def _others(count: int, noun: str) -> str:
    return f"{count:,} other {noun}{'s' * (count > 1)}" if count else ""


def _choice(reading: CellInputs) -> list[str]:
    return [] if reading.winner is None else [f"The winner is {_place(reading, reading.winner)}."]


def _result(reading: CellInputs, working: str = "") -> str:
    return " = ".join(filter(None, ("y", working, number(reading.value))))


def _added(parts: list[str]) -> str:
    return " + ".join(parts).replace("+ −", "− ")


def _bracketed(value: float) -> str:
    return f"({number(value)})" if value < 0 else number(value)


def _label(reading: CellInputs, entry: int) -> str:
    name, cell = reading.origin(entry)
    return f"{name if len(reading.names) > 1 else ''}{list(cell)}"


def _place(reading: CellInputs, entry: int) -> str:
    name, cell = reading.origin(entry)
    return ", ".join([name, *(f"{a} {i}" for a, i in zip(_AXES[len(cell)], cell, strict=True))])
