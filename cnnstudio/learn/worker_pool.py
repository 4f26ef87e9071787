"""The worker processes. They take a moment to start, so they stay for a little after a run.

They are plain child processes: a fork is not safe everywhere, and `multiprocessing` would run the
user's script again. Each ends when its input does, so none outlives this process.
"""

import atexit
import os
import socket
import struct
import subprocess
import sys
import threading
import time
from contextlib import suppress

from cnnstudio.core.accelerate import ONE_THREAD
from cnnstudio.core.child import child_command, child_environment, detached
from cnnstudio.learn import cores
from cnnstudio.learn.shared_memory import Memory

INVITATION = struct.Struct("3q")  # the memory's size and handle, and the worker's rank

_SECONDS_TO_STAY = 10.0
# Idle threads of BLAS would spin, and a worker needs no workers.
_ENVIRONMENT = {"OPENBLAS_NUM_THREADS": "1", "MKL_NUM_THREADS": "1", cores.VARIABLE: "1"}


class Process:
    def __init__(self) -> None:
        environment = child_environment() | _ENVIRONMENT
        for name in ONE_THREAD.keys() - os.environ.keys():
            del environment[name]  # so that Accelerate rounds as it does here
        # Only a socket can carry a file descriptor, which Windows has no need of.
        if sys.platform == "win32":
            theirs, self.outgoing = os.pipe()
        else:
            theirs, self.outgoing = (end.detach() for end in socket.socketpair())
        try:
            self._child = subprocess.Popen(
                child_command("cnnstudio.learn.worker_process"),
                stdin=theirs,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,  # whatever fails there is done again here
                env=environment,
                **detached(),
            )
        except BaseException:
            os.close(self.outgoing)
            raise
        finally:
            os.close(theirs)
        assert self._child.stdout
        self._output, self.incoming = self._child.stdout, self._child.stdout.fileno()

    @property
    def has_ended(self) -> bool:
        return self._child.poll() is not None

    def invite(self, memory: Memory, rank: int) -> None:
        message = INVITATION.pack(len(memory.bytes), memory.handle, rank)
        if sys.platform == "win32":
            os.write(self.outgoing, message)
        else:
            with socket.socket(fileno=os.dup(self.outgoing)) as channel:
                channel.setblocking(True)  # whatever default the user's program has set
                socket.send_fds(channel, [message], [memory.handle])

    def end(self) -> None:
        os.close(self.outgoing)
        self._child.kill()
        self._child.wait()
        self._output.close()


class Pool:
    """Whoever holds `lock` may use the processes. They serve one `user` at a time."""

    def __init__(self) -> None:
        self.lock = threading.RLock()
        self.processes: list[Process] = []
        self.user: object = None
        self.used_at = 0.0
        self.work_alone = 0  # that workers could have shared, since there last were any
        self._ended = threading.Event()

    def fill(self, count: int) -> None:
        """Starts processes without waiting for them."""
        if not self.processes:
            self._ended, self.used_at = threading.Event(), time.monotonic()
        while len(self.processes) < count:
            self.processes.append(Process())
            if len(self.processes) == 1:
                threading.Thread(target=self._watch, args=(self._ended,), daemon=True).start()

    def end(self) -> None:
        with self.lock:
            self.user, self.work_alone = None, 0
            self._ended.set()
            while self.processes:
                with suppress(OSError):
                    self.processes.pop().end()

    def _watch(self, ended: threading.Event) -> None:
        while not ended.wait(_SECONDS_TO_STAY / 10):
            is_idle = time.monotonic() - self.used_at > _SECONDS_TO_STAY
            if is_idle and self.lock.acquire(blocking=False):  # or a long step is under way
                try:
                    if not ended.is_set():
                        self.end()
                finally:
                    self.lock.release()

    def _forget(self) -> None:
        """In a fork, which only closes its copies of the pipes: the processes are not its own."""
        self.lock, self._ended = threading.RLock(), threading.Event()
        self.end()


POOL = Pool()
atexit.register(POOL.end)
if sys.platform != "win32":
    os.register_at_fork(after_in_child=POOL._forget)
