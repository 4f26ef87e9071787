"""The options and shapes that a layer is tried on."""

import math
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, get_args, get_origin

from cnnstudio.core.arrays import Shape
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.options import Option

# Signals, images and vectors. Later shapes serve layers that refuse the earlier ones.
SHAPES: tuple[tuple[Shape, ...], ...] = (
    ((4, 13), (1, 16), (3, 16), (2, 64), (16, 32), (1, 256), (2, 1024), (1, 4096)),
    ((4, 9, 7), (1, 8, 6), (3, 8, 12), (4, 8, 8), (16, 8, 8), (1, 28, 28), (3, 32, 32)),
    ((6,), (16,), (64,), (784,)),
)
_LARGEST = 256


def variations(layer: Layer) -> Iterator[Layer]:
    """The layer with one option changed at a time."""
    for name, option in layer.options.items():
        current = getattr(layer, name)
        for value in dict.fromkeys(_values(option, current)):
            if value != current:
                with suppress(StudioError):  # out of range, or refused by the layer itself
                    yield layer.with_options(**{name: value})


def _values(option: Option, current: Any) -> list[Any]:
    values = list(option.choices)
    if bool in option.kinds:
        values += [False, True]
    limits = option.range
    ends = [end for end in (limits.low, *(limits.slider or [limits.high])) if abs(end) <= _LARGEST]
    number = current if type(current) in (int, float) else 1
    if int in option.kinds:
        values += [int(number) + 1, *map(math.ceil, ends)]
        if any(get_origin(k) is tuple and get_args(k) == (int, ...) for k in option.kinds):
            values.append((int(number), int(number) + 1))
    if float in option.kinds:
        values += [number / 2, number * 1.5 or 0.5, *ends]
    if type(current) is tuple and all(type(item) in (int, float) for item in current):
        values.append(tuple(item + index for index, item in enumerate(current)))
    return values
