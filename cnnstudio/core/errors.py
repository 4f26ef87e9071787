"""What can go wrong, in words meant for the user."""

from __future__ import annotations

import traceback
from dataclasses import dataclass
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

if TYPE_CHECKING:
    from cnnstudio.core.layer import Layer

# A plugin's `sys.exit` must not end the app, while Ctrl-C still does.
PLUGIN_FAILURES = (Exception, SystemExit)

# The package of each third-party layer. It is still known after the plugin has gone.
PLUGIN_OF: WeakKeyDictionary[type[Layer], str] = WeakKeyDictionary()


class StudioError(ValueError):
    """A mistake that the user can mend. Its message is shown as it is."""


@dataclass(frozen=True)
class Fix:
    """One click that mends a block: put a layer before it, swap its layer, or add an input."""

    label: str
    insert: Layer | None = None
    replace: Layer | None = None
    source: int | None = None


class ShapeError(StudioError):
    """A layer cannot take the shape that it is given."""

    def __init__(self, message: str, fix: Fix | None = None) -> None:
        super().__init__(message)
        self.fix = fix


@dataclass(frozen=True)
class Fault:
    """Why a block has no output. `details` is a traceback for the layer's author."""

    message: str
    fix: Fix | None = None
    details: str = ""

    @classmethod
    def of(cls, error: BaseException, layer: Layer) -> Fault:
        if isinstance(error, StudioError):
            return cls(str(error), error.fix if isinstance(error, ShapeError) else None)
        if isinstance(error, MemoryError):
            return cls("There is not enough memory for this block.")
        origin = f" of the plugin {name}" if (name := PLUGIN_OF.get(type(layer))) else ""
        return cls(
            f"The layer {layer.id}{origin} failed: {describe(error)}",
            details="".join(traceback.format_exception(error)),
        )


def describe(error: BaseException) -> str:
    return f"{type(error).__name__}: {error}".removesuffix(": ")


def explain(error: BaseException) -> str:
    """The one line that a user sees for a mistake or a file that cannot be used."""
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return "There is not enough memory for this."
    return str(error) if isinstance(error, StudioError | OSError) else describe(error)
