"""Typed fields as options: one annotation gives validation, the form and the saved value."""

from __future__ import annotations

import dataclasses
import math
import numbers
from dataclasses import dataclass
from functools import cached_property
from types import NoneType, UnionType
from typing import (
    Annotated,
    Any,
    ClassVar,
    Literal,
    Self,
    Union,
    dataclass_transform,
    get_args,
    get_origin,
    get_type_hints,
)

import numpy as np

from cnnstudio.core.errors import StudioError

_PLAIN = {bool: "true or false", int: "a whole number", float: "a number", str: "text"}


@dataclass(frozen=True)
class Range:
    """The values that a number may take, ends included. `slider` is the part worth sliding over."""

    low: float = -math.inf
    high: float = math.inf
    slider: tuple[float, float] | None = None

    def __str__(self) -> str:
        if self.high == math.inf:
            return f"at least {self.low:g}"
        if self.low == -math.inf:
            return f"at most {self.high:g}"
        return f"between {self.low:g} and {self.high:g}"


@dataclass(frozen=True)
class Option:
    name: str
    hint: Any
    range: Range
    help: str

    @classmethod
    def from_annotation(cls, name: str, annotation: Any) -> Option:
        hint, *notes = get_args(annotation) if get_origin(annotation) is Annotated else [annotation]
        if not _is_supported(hint):
            raise TypeError(
                f"The option {name!r} has the type {hint}. Use bool, int, float, str, Literal, "
                "None, or tuples and unions of these."
            )
        limits = next((note for note in notes if isinstance(note, Range)), Range())
        return cls(name, hint, limits, next((n for n in notes if isinstance(n, str)), ""))

    @cached_property
    def kinds(self) -> tuple[Any, ...]:
        return _members(self.hint)

    @cached_property
    def choices(self) -> tuple[Any, ...]:
        """The named values: every literal, and None where it is allowed."""
        literals = [v for kind in self.kinds if get_origin(kind) is Literal for v in get_args(kind)]
        return (*literals, *([None] if NoneType in self.kinds else []))

    @cached_property
    def _kept_kinds(self) -> set[object]:
        """The types whose values `_conform` would give back as they are."""
        return {bool, str, NoneType, *([] if float in self.kinds else [int])} & set(self.kinds)

    def accept(self, value: Any) -> Any:
        """The value in its declared type: lists become tuples, NumPy numbers plain ones."""
        kind, limits = type(value), self.range
        if kind in self._kept_kinds and (kind is not int or limits.low <= value <= limits.high):
            return value
        if kind is str and value in self.choices:
            return value
        try:
            accepted = _conform(value, self.hint)
        except (TypeError, OverflowError):
            raise StudioError(
                f"{self.name} must be {_in_words(self.hint)}, not {value!r:.60}."
            ) from None
        for number in _numbers(accepted):
            if not self.range.low <= number <= self.range.high:
                raise StudioError(f"{self.name} must be {self.range}, not {number!r:.60}.")
        return accepted


@dataclass_transform(frozen_default=True, kw_only_default=True)
class Options:
    """Makes each subclass a frozen dataclass whose fields are checked on construction."""

    options: ClassVar[dict[str, Option]] = {}
    __dataclass_fields__: ClassVar[dict[str, Any]]

    def __init_subclass__(cls, checked: bool = True) -> None:
        dataclass(frozen=True, kw_only=True)(cls)
        cls.options = {}
        if checked:
            hints = get_type_hints(cls, include_extras=True)
            for field in dataclasses.fields(cls):
                cls.options[field.name] = Option.from_annotation(field.name, hints[field.name])

    def __post_init__(self) -> None:
        for name, option in self.options.items():
            object.__setattr__(self, name, option.accept(getattr(self, name)))

    def option_values(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in self.options}

    @classmethod
    def from_options(cls, values: dict[str, Any]) -> Self:
        for name in values.keys() - cls.options.keys():
            known = ", ".join(cls.options) or "none"
            raise StudioError(f"{cls.__name__} has no option {name!r}. Its options: {known}.")
        return cls(**values)

    def with_options(self, **changes: Any) -> Self:
        return self.from_options(self.option_values() | changes)


def _members(hint: Any) -> tuple[Any, ...]:
    return get_args(hint) if get_origin(hint) in (Union, UnionType) else (hint,)


def _is_supported(hint: Any) -> bool:
    return all(
        all(item is ... or _is_supported(item) for item in get_args(kind))
        if get_origin(kind) is tuple
        else kind in _PLAIN or kind is NoneType or get_origin(kind) is Literal
        for kind in _members(hint)
    )


def _conform(value: Any, hint: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        value = value.tolist()
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    for kind in _members(hint):
        args = get_args(kind)
        if kind is float:
            if is_number and math.isfinite(value):
                return float(value)
        elif get_origin(kind) is Literal:
            if any(type(value) is type(choice) and value == choice for choice in args):
                return value
        elif get_origin(kind) is tuple:
            if isinstance(value, list | tuple):
                items = args[:1] * len(value) if args[-1] is ... else args
                try:
                    return tuple(_conform(v, item) for v, item in zip(value, items, strict=True))
                except (TypeError, ValueError):
                    continue
        elif type(value) is kind:
            return value
    raise TypeError


def _numbers(value: Any) -> list[float]:
    if isinstance(value, tuple):
        return [number for item in value for number in _numbers(item)]
    return [value] if type(value) in (int, float) else []


def _in_words(hint: Any) -> str:
    words: list[str] = []
    for kind in _members(hint):
        if get_origin(kind) is Literal:
            words += map(repr, get_args(kind))
        elif get_origin(kind) is tuple:
            words.append(f"a list (each item {_in_words(get_args(kind)[0])})")
        else:
            words.append(_PLAIN.get(kind, "auto (None)"))
    return " or ".join(words)
