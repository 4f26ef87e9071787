"""A training run in another process, steered without ever waiting for it."""

import pickle
import subprocess
import threading
from contextlib import suppress
from copy import copy
from dataclasses import is_dataclass
from queue import SimpleQueue
from typing import Any

from cnnstudio.core.child import child_command, child_environment, detached
from cnnstudio.core.errors import PLUGIN_FAILURES, explain
from cnnstudio.core.network import Network
from cnnstudio.data.sets import DataSet
from cnnstudio.learn.event_queue import EventQueue
from cnnstudio.learn.events import BlockWeights, Epoch, Event, Finished
from cnnstudio.learn.settings import Settings


class _Pickler(pickle.Pickler):
    def reducer_override(self, obj: Any) -> Any:
        """Takes a copy of the attributes, since other threads add cached ones meanwhile."""
        if not is_dataclass(obj) or isinstance(obj, type):
            return NotImplemented
        parts = obj.__reduce_ex__(pickle.HIGHEST_PROTOCOL)
        return parts if isinstance(parts, str) else (*parts[:2], *map(copy, parts[2:3]), *parts[3:])


class Run:
    """Its events end with exactly one Finished, unless it is closed first.

    A plain child process: `multiprocessing` would import the caller's main module again, Qt and
    all, and leave its resource tracker behind.
    """

    def __init__(
        self,
        network: Network,
        data: DataSet,
        settings: Settings,
        test: DataSet | None = None,
        paused: bool = False,
    ) -> None:
        self._events, self._commands = EventQueue(), SimpleQueue[object]()
        self._failure, self._is_closed = "", False
        self._process = subprocess.Popen(
            child_command("cnnstudio.learn.run_process"),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=child_environment(),
            **detached(low_priority=True),
        )
        self._commands.put((network, data, settings, test, paused))
        self._threads = [threading.Thread(target=f, daemon=True) for f in (self._send, self._read)]
        for thread in self._threads:
            thread.start()

    @property
    def pid(self) -> int:
        return self._process.pid

    def pause(self) -> None:
        self._commands.put("pause")

    def resume(self) -> None:
        self._commands.put("resume")

    def step(self) -> None:
        """Pause, and learn from one more batch. Progress and a Snapshot follow."""
        self._commands.put("step")

    def stop(self) -> None:
        """Finished follows soon, with the current weights."""
        self._commands.put("stop")

    def ask_weights(self) -> None:
        """One Snapshot follows."""
        self._commands.put("weights")

    def poll(self) -> list[Event]:
        """What has happened since the last call. After `close`, what had arrived by then."""
        return self._events.take()

    def close(self) -> None:
        self._is_closed = True
        self._process.kill()
        for thread in self._threads:
            thread.join()

    def _send(self) -> None:
        assert self._process.stdin
        # A broken pipe means that the worker has ended, which the reader reports.
        with suppress(OSError), self._process.stdin as pipe:
            while (command := self._commands.get()) is not None:
                try:
                    _Pickler(pipe, pickle.HIGHEST_PROTOCOL).dump(command)
                except OSError:
                    raise
                except PLUGIN_FAILURES as error:
                    self._failure = f"The network cannot be sent to be trained: {explain(error)}"
                    self._process.kill()
                    return
                pipe.flush()

    def _read(self) -> None:
        assert self._process.stdout
        weights: BlockWeights = {}
        epoch, last = 0, None
        with self._process.stdout as pipe:
            try:
                while not isinstance(last, Finished):
                    events = pickle.load(pipe)
                    for last in events:
                        if isinstance(last, Epoch):
                            weights, epoch = last.weights, last.record.epoch
                    self._events.put(*events)
            except (EOFError, pickle.UnpicklingError):
                pass
            except PLUGIN_FAILURES as error:  # such as a plugin that was removed meanwhile
                self._failure = f"Training failed: {explain(error)}"
        self._process.kill()
        self._process.wait()
        self._commands.put(None)
        if not isinstance(last, Finished) and not self._is_closed:
            cause = self._failure or (
                f"The training process ended suddenly (code {self._process.returncode}). "
                "It may have run out of memory, or a plugin may have crashed it."
            )
            kept = f" The weights of epoch {epoch} are kept." if epoch else ""
            self._events.put(Finished(weights, cause + kept, failed=True))
