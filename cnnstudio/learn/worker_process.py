"""A worker. It is invited to one run after another, and ends at the first thing that goes wrong."""

import mmap
import os
import pickle
import socket
import sys
from functools import partial
from typing import Any

import numpy as np

from cnnstudio.core.arrays import shorten_buffers
from cnnstudio.core.child import crash_quietly, own_pipes
from cnnstudio.learn import workers
from cnnstudio.learn.shards import Order, Shards
from cnnstudio.learn.shared_memory import Link, Memory, arrays_in, in_whole_lines
from cnnstudio.learn.tuning import set_for_training
from cnnstudio.learn.worker_pool import INVITATION
from cnnstudio.registry.catalogue import catalogue


def main() -> None:
    incoming, outgoing = own_pipes()
    try:
        while True:
            memory, rank = _invitation(incoming)
            with set_for_training():
                _serve(memory, rank, incoming, outgoing)
                del memory
    finally:
        os._exit(0)


def _invitation(incoming: int) -> tuple[Memory, int]:
    if sys.platform == "win32":
        size, handle, rank = INVITATION.unpack(os.read(incoming, INVITATION.size))
    else:
        with socket.socket(fileno=os.dup(incoming)) as channel:
            message, (handle,), _, _ = socket.recv_fds(channel, INVITATION.size, 1)
        size, _, rank = INVITATION.unpack(message)
    return Memory(size, handle), rank


@np.errstate(all="ignore")
def _serve(memory: Memory, rank: int, incoming: int, outgoing: int) -> None:
    if not memory.bytes[0]:  # on Windows, where the memory of a short run may be gone already
        os.read(incoming, workers.COMMAND.size)
        return
    shorten_buffers()
    lesson, layout = _unpickled(memory.bytes)
    arrays = arrays_in(memory.bytes, layout, in_whole_lines(memory.bytes.tell()))
    shards, counts = Shards(lesson, arrays), arrays["counts"][rank - 1]
    link = Link(incoming, outgoing, counts[workers.TO], counts[workers.FROM])
    counts[workers.READY] = 1
    while True:
        what, count, *order = workers.COMMAND.unpack(link.receive(workers.COMMAND.size))
        if what == workers.LEAVE:
            return
        if what == workers.PROVE:
            link.send(shards.fingerprint().to_bytes(4))
        else:
            meet = partial(_meet, link)
            workers.share_of(shards, arrays["sums"], Order(*order), rank, count, meet)
            link.send(workers.DONE)


def _unpickled(file: mmap.mmap) -> Any:
    try:
        return pickle.load(file)
    except ImportError:
        catalogue()  # makes the installed plugins' classes importable
        file.seek(0)
        return pickle.load(file)


def _meet(link: Link) -> None:
    link.send(workers.SUMS_ARE_IN)
    link.receive(1)


if __name__ == "__main__":
    crash_quietly()
    main()
