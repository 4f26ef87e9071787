"""What all devices have in common."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QInputDialog, QWidget

from cnnstudio.core.errors import StudioError

PERMISSION = "Another program may be using it, or the system's privacy settings may forbid it."


class Feed(QObject):
    arrived = Signal(object)  # a Sample: a picture, or the next piece of a signal
    failed = Signal(object)  # why nothing more will come
    stalled = Signal(object)  # why nothing has come yet

    def __init__(self, name: str) -> None:
        super().__init__()
        self.name = name

    def start(self) -> None:
        raise NotImplementedError

    def close(self) -> None:
        """Releases the device."""
        raise NotImplementedError


class _Device(Protocol):
    def description(self) -> str: ...
    def isDefault(self) -> bool: ...


D = TypeVar("D", bound=_Device)


def one_of(devices: Sequence[D], what: str, window: QWidget) -> D | None:
    """Asks only if there are several. None stands for Cancel."""
    if not devices:
        raise StudioError(f"No {what} was found. Plug one in, and try again.")
    if len(devices) == 1:
        return devices[0]
    names = [f"{number}. {each.description()}" for number, each in enumerate(devices, 1)]
    usual = next((i for i, each in enumerate(devices) if each.isDefault()), 0)
    name, is_chosen = QInputDialog.getItem(window, "Live", f"Which {what}?", names, usual, False)
    return devices[names.index(name)] if is_chosen else None
