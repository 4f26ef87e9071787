"""Undo and redo over immutable values."""

from collections.abc import Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class History(Generic[T]):
    """A list of values. While a gesture lasts, each new value replaces the gesture's last one."""

    def __init__(self, first: T, budget: int = 2_000_000_000) -> None:
        self._entries: list[tuple[str, T, int]] = [("", first, 0)]
        self._budget = budget
        self._position = 0
        self._gesture_start: int | None = None

    @property
    def current(self) -> T:
        return self._entries[self._position][1]

    @property
    def base(self) -> T:
        """What the next value should be derived from: the value before the gesture, if any."""
        start = self._gesture_start
        return self.current if start is None else self._entries[start][1]

    @property
    def undo_label(self) -> str | None:
        return self._entries[self._position][0] if self._position else None

    @property
    def redo_label(self) -> str | None:
        ahead = self._entries[self._position + 1 : self._position + 2]
        return ahead[0][0] if ahead else None

    @property
    def is_nearly_full(self) -> bool:
        """Whether another step as large as this one would drop the oldest."""
        held = sum(entry[2] for entry in self._entries[: self._position + 1])
        size = self._entries[self._position][2]
        return size > 0 and held + size > self._budget

    @property
    def is_in_gesture(self) -> bool:
        return self._gesture_start is not None

    def begin_gesture(self) -> None:
        self._gesture_start = self._position

    def end_gesture(self) -> None:
        self._gesture_start = None

    def push(self, label: str, value: T, size: int = 0) -> None:
        """`size` is the bytes that the value adds. Past the budget, the oldest are forgotten."""
        start = self._position if self._gesture_start is None else self._gesture_start
        self._entries[start + 1 :] = [(label, value, size)]
        held = sum(entry[2] for entry in self._entries) if size else 0
        while held > self._budget and start > 0:
            held -= self._entries.pop(0)[2]
            start -= 1
        self._position = start + 1
        if self._gesture_start is not None:
            self._gesture_start = start

    def interject(self, label: str, value: T, size: int = 0) -> None:
        """A step of its own, even in the middle of a gesture."""
        was_in_gesture = self.is_in_gesture
        self.end_gesture()
        self.push(label, value, size)
        if was_in_gesture:
            self.begin_gesture()

    def rewrite(self, change: Callable[[T], T]) -> None:
        """Changes the value of every step."""
        self._entries = [(label, change(value), size) for label, value, size in self._entries]

    def revise(self, value: T) -> None:
        """Replaces the current step's value, without adding a step."""
        label, _, size = self._entries[self._position]
        self._entries[self._position] = (label, value, size)

    def step(self, by: int) -> None:
        self.end_gesture()
        self._position = min(max(self._position + by, 0), len(self._entries) - 1)
