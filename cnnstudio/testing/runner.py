"""Runs every check on every trial, and collects the failures."""

import math
import traceback
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Shape, shape_text
from cnnstudio.core.errors import PLUGIN_FAILURES, ShapeError, StudioError, describe
from cnnstudio.core.layer import Layer
from cnnstudio.core.plan import plan_layer
from cnnstudio.testing import derivatives, exporting, fast_paths, values, windows
from cnnstudio.testing.case import Case, ContractError
from cnnstudio.testing.trials import SHAPES, variations

# A check takes a case and raises ContractError. Later ones rely on those in _BASIC.
CHECKS: dict[str, Callable[[Case], None]] = {
    "output": values.check_output,
    "purity": values.check_purity,
    "batch": values.check_batch,
    "memory order": values.check_memory_order,
    "gradients": derivatives.check_gradients,
    "training": derivatives.check_training,
    "fast paths": fast_paths.check_fast_paths,
    "window": windows.check_window,
    "piecewise linear": values.check_piecewise_linear,
    "saving": values.check_saving,
    "export": exporting.check_export,
}
_BASIC = ("output", "purity")
_MAX_VARIED_VALUES = 200_000


@dataclass
class Report:
    """The first failure of each check, by the check's name, and the inputs that were tried."""

    failures: dict[str, str] = field(default_factory=dict)
    tried: list[Shape] = field(default_factory=list)

    def lines(self) -> list[str]:
        """A line for each failure."""
        return [f"{check}: {message}" for check, message in self.failures.items()]


def check_layer(layer: Layer | type[Layer], shapes: Iterable[Sequence[Any]] | None = None) -> None:
    """Raise AssertionError, with what to change, if the layer breaks its contract.

    `shapes` omit the batch and must all be accepted. For a layer with `many=True`, an entry may
    also be a tuple with one shape an input.
    """
    __tracebackhide__ = True
    if lines := examine(layer, shapes).lines():
        raise AssertionError("\n".join(lines))


def examine(layer: Layer | type[Layer], shapes: Iterable[Sequence[Any]] | None = None) -> Report:
    """As `check_layer`, but returns what it finds."""
    if not issubclass(layer if isinstance(layer, type) else type(layer), Layer):
        raise StudioError(f"Only a Layer or a Layer class can be checked, not {layer!r:.60}.")
    try:
        layer = layer() if isinstance(layer, type) else layer
        varied = list(variations(layer))
    except PLUGIN_FAILURES as error:
        advice = "Give each option a valid default, and refuse values with StudioError."
        return Report({"options": f"{describe(error)}. {advice}"})
    groups: Sequence[Sequence[Any]] = SHAPES if shapes is None else [[each] for each in shapes]
    report = Report()
    with np.errstate(all="ignore"):
        for candidate in (layer, *varied):
            is_varied = candidate is not layer
            for group in groups:
                wanted = 1 if is_varied else 2
                for entry in group:
                    required = shapes is not None and not is_varied
                    wanted -= _try(candidate, _inputs(layer, entry), is_varied, required, report)
                    if not wanted:
                        break
            if not report.tried:
                report.failures.setdefault(
                    "shapes",
                    "The layer accepts none of the shapes tried. Correct output_shape, or give "
                    "check_layer the shapes that it is meant for.",
                )
                break
    return report


def _inputs(layer: Layer, entry: Any) -> list[Shape]:
    if not isinstance(entry, tuple | list) or not entry:
        raise StudioError("shapes must be a list of shapes, such as [(3, 32, 32)].")
    if isinstance(entry[0], tuple | list):
        return [tuple(shape) for shape in entry]
    return [tuple(entry)] * (2 if layer.many else 1)


def _try(layer: Layer, shapes: list[Shape], varied: bool, required: bool, report: Report) -> bool:
    """Whether the layer took these shapes."""
    place = f"[{layer!r} on {' and '.join(map(shape_text, shapes))}]"
    try:
        step = plan_layer(layer, shapes)
    except PLUGIN_FAILURES as error:
        if required or not isinstance(error, ShapeError):
            advice = "output_shape must refuse with ShapeError what the layer cannot take."
            if isinstance(error, ShapeError):
                advice = "Accept this shape, or leave it out."
            report.failures.setdefault("shapes", f"{_located(error)} {advice} {place}")
        return False
    if varied and max(step.values, step.parameters, math.prod(shapes[0])) > _MAX_VARIED_VALUES:
        return False
    report.tried.append(shapes[0])
    case = Case.drawn(layer, shapes, step, varied)
    for name, check in CHECKS.items():
        try:
            check(case)
        except PLUGIN_FAILURES as error:
            is_write = isinstance(error, ValueError) and "read-only" in str(error)
            message = str(error) if isinstance(error, ContractError) else _crash(error, is_write)
            report.failures.setdefault("purity" if is_write else name, f"{message} {place}")
            if name in _BASIC:
                break
    return True


def _crash(error: BaseException, is_write: bool) -> str:
    if is_write:
        return f"{_located(error)} Arguments are shared: write `x = x * 2`, not `x *= 2`."
    return f"{_located(error)} Mend that, or refuse this input with ShapeError in output_shape."


def _located(error: BaseException) -> str:
    """The error, and the last line of the author's own code that led to it."""
    libraries = (Path(__file__).parents[1], Path(np.__file__).parent)
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not any(map((path := Path(frame.filename)).is_relative_to, libraries)):
            return f"{frame.name} ({path.name}, line {frame.lineno}) raised {describe(error)}."
    return f"{describe(error).removesuffix('.')}."
