"""How far a long job has got. Whoever started it may watch, and may cancel it by raising."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

Watcher = Callable[[str, int, int], object]  # what is being done, how much of it, and of how much

_watcher: ContextVar[Watcher | None] = ContextVar("watcher", default=None)


class Cancelled(BaseException):
    """No mistake, so nothing that skips a bad file may catch it."""


def report(what: str, done: int, total: int) -> None:
    if watcher := _watcher.get():
        watcher(what, done, total)


@contextmanager
def watched(watcher: Watcher) -> Iterator[None]:
    token = _watcher.set(watcher)
    try:
        yield
    finally:
        _watcher.reset(token)
