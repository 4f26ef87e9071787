"""The process behind a Run. The job and commands come on its input, events leave on its output."""

import os
import pickle
import sys
import threading
import time
from queue import SimpleQueue
from typing import Any, BinaryIO

from cnnstudio.core.child import crash_quietly, own_pipes
from cnnstudio.core.errors import PLUGIN_FAILURES, explain
from cnnstudio.learn.event_queue import EventQueue
from cnnstudio.learn.events import Finished
from cnnstudio.learn.loop import Training
from cnnstudio.learn.tuning import set_for_training
from cnnstudio.learn.workers import CORES
from cnnstudio.registry.catalogue import catalogue

_SECONDS_BETWEEN_SENDS = 0.03
_NICENESS = 5


def main() -> None:
    incoming, outgoing = (os.fdopen(*each) for each in zip(own_pipes(), ("rb", "wb"), strict=True))
    if sys.platform != "win32":
        os.nice(_NICENESS)
    events, commands = EventQueue(), SimpleQueue[str]()
    sender = threading.Thread(target=_send, args=(events, outgoing), daemon=True)
    sender.start()
    try:
        catalogue()  # makes the plugins' classes importable
        network, data, settings, test, paused = pickle.load(incoming)
        threading.Thread(target=_listen, args=(incoming, commands), daemon=True).start()
        threads = CORES - 1  # one is left to the window
        with set_for_training():
            _serve(Training(network, data, settings, test, threads), paused, commands, events)
    except PLUGIN_FAILURES as error:
        events.put(Finished({}, explain(error), failed=True))
    sender.join()
    os._exit(0)  # an orderly exit would wait for the thread that is reading


def _serve(
    training: Training, paused: bool, commands: SimpleQueue[str], events: EventQueue
) -> None:
    events.put(training.started)
    while not training.finished:
        command = commands.get() if paused or not commands.empty() else "resume"
        paused = paused if command == "weights" else command != "resume"
        if command == "resume" and commands.empty():
            events.put(*training.advance())
        elif command == "step":
            events.put(*training.advance(show=True))
        elif command == "weights":
            events.put(training.snapshot())
        elif command == "stop":
            events.put(training.stop())


def _listen(pipe: BinaryIO, commands: SimpleQueue[Any]) -> None:
    try:
        while True:
            commands.put(pickle.load(pipe))
    finally:  # the pipe ends with the parent, however that dies
        os._exit(0)


def _send(queue: EventQueue, pipe: BinaryIO) -> None:
    try:
        while True:
            events = queue.take(wait=True)
            pickle.dump(events, pipe, pickle.HIGHEST_PROTOCOL)
            pipe.flush()
            if isinstance(events[-1], Finished):
                return
            time.sleep(_SECONDS_BETWEEN_SENDS)
    except PLUGIN_FAILURES:
        os._exit(1)


if __name__ == "__main__":
    crash_quietly()
    main()
