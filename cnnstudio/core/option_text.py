"""An option's value as people type it: 3, 3×5, or (0, 1), (0, 1)."""

import ast
import re
from typing import Any

from cnnstudio.core.errors import StudioError
from cnnstudio.core.options import Option


def value_text(value: Any) -> str:
    if value is None:
        return "auto"
    if isinstance(value, tuple):
        return ", ".join(
            f"({value_text(item)})" if isinstance(item, tuple) else value_text(item)
            for item in value
        )
    return f"{value:.7g}" if isinstance(value, float) else str(value)


def parse_value(text: str, option: Option) -> Any:
    """The value that `text` stands for, checked against the option."""
    if str in option.kinds:
        return option.accept(text)
    if tuple[str, ...] in option.kinds:
        return option.accept([name.strip() for name in text.split(",") if name.strip()])
    listed = re.sub(r"(?<=[\d)])(\s*[×x;]\s*|\s+)(?=[-\d(])", ",", text.replace("−", "-").strip())
    try:
        items = ast.literal_eval(f"[{listed}]")
    except (ValueError, SyntaxError, TypeError):
        return option.accept(text)
    if len(items) == 1 and not isinstance(items[0], tuple):
        try:
            return option.accept(items[0])
        except StudioError:
            if {int, float} & set(option.kinds):
                raise
    return option.accept(items)


def stepped(value: Any, steps: int, option: Option) -> Any:
    """Every number in `value` moved up or down, within the option's range."""
    if isinstance(value, tuple):
        return tuple(stepped(item, steps, option) for item in value)
    if type(value) not in (int, float):
        return value
    moved = value + steps if isinstance(value, int) else round(value + steps * _step(option), 9)
    return type(value)(min(max(moved, option.range.low), option.range.high))


def slider_span(option: Option) -> tuple[float, float] | None:
    """The part of a number's range that a slider covers, if it has one."""
    limits = option.range
    if not {int, float} & set(option.kinds):
        return None
    return limits.slider or ((limits.low, limits.high) if limits.high - limits.low <= 100 else None)


def _step(option: Option) -> float:
    span = slider_span(option)
    return (span[1] - span[0]) / 100 if span else 0.1
