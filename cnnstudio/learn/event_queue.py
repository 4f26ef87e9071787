"""Events on their way from one thread to another."""

import threading
from dataclasses import replace

from cnnstudio.learn.events import Epoch, Event


class EventQueue:
    """Keeps every epoch's record, but only the newest one's weights, however late it is emptied."""

    def __init__(self) -> None:
        self._events: list[Event] = []
        self._newest: tuple[int, Epoch] | None = None
        self._changed = threading.Condition()

    def put(self, *events: Event) -> None:
        with self._changed:
            for event in events:
                if isinstance(event, Epoch):
                    if self._newest:
                        index, older = self._newest
                        self._events[index] = Epoch(older.record, {}, None)
                    self._newest = len(self._events), event
                self._events.append(event)
                self._changed.notify()

    def take(self, wait: bool = False) -> list[Event]:
        """Epochs that waited together all come with the weights and predictions of the newest."""
        with self._changed:
            self._changed.wait_for(lambda: self._events or not wait)
            events, newest = self._events, self._newest
            self._events, self._newest = [], None
        return [
            replace(newest[1], record=event.record)
            if newest and isinstance(event, Epoch)
            else event
            for event in events
        ]
