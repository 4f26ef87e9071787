"""The frozen blocks at a network's front give a sample the same features in every epoch."""

import math
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, shorten_buffers
from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.forward import forward, forward_pass
from cnnstudio.core.layer import defines
from cnnstudio.core.limits import MAX_INPUT_VALUES
from cnnstudio.core.network import Network
from cnnstudio.core.trace import first_output
from cnnstudio.data.sets import Examples
from cnnstudio.learn.reordering import pooling_first

KEPT_BYTES = 500_000_000
_WORK_A_PART = 30_000_000  # with less, threads mostly wait for the interpreter's lock
_SAMPLES_A_PART = 16  # with fewer, rows are short


class FrozenFront:
    """Makes inputs into what `rest` takes. With no frozen front, that is the whole network.

    The features of `examples` are kept as they are first met, for as many samples as fit.
    """

    def __init__(self, network: Network, examples: Examples, threads: int = 1) -> None:
        self.rest, self._examples, self._threads = network, examples, threads
        self.seconds = 0.0  # spent on the features that are kept
        self._front: Network | None = None
        self._count, room = 0, 0
        if count := _length_of_front(network):
            self._front = pooling_first(network.cut_after(network.ids[count]))
            self.rest = _after(network, count)
            room = min(len(examples), KEPT_BYTES // (4 * math.prod(self.rest.input.shape)))
        self._kept = np.empty((room, *self.rest.input.shape), np.float32)
        self._rows = np.full(len(examples) if count else 0, -1)  # each sample's, in `_kept`

    def __bool__(self) -> bool:
        return self._front is not None

    @property
    def seconds_left(self) -> float:
        """Until all that can be kept is."""
        return self.seconds * (len(self._kept) / self._count - 1) if self._count else 0.0

    def features_at(self, examples: Examples, indices: Array) -> Array:
        if self._front is None or examples is not self._examples:
            return self.features(examples.inputs(indices))
        rows = self._rows[indices]
        if (is_known := rows >= 0).all():
            return np.asarray(self._kept[rows])
        began, new = time.perf_counter(), indices[~is_known]
        found = np.empty((len(indices), *self._kept.shape[1:]), np.float32)
        found[is_known] = self._kept[rows[is_known]]
        found[~is_known] = computed = self.features(examples.inputs(new))
        if count := min(len(new), len(self._kept) - self._count):
            self._rows[new[:count]] = free = np.arange(self._count, self._count + count)
            self._kept[free] = computed[:count]
            self._count += count
            self.seconds += time.perf_counter() - began
        return found

    def features(self, batch: Array) -> Array:
        if (front := self._front) is None:
            return batch
        work = len(batch) * sum(step.work for step in front.steps.values())
        parts = np.array_split(batch, min(len(batch) // _SAMPLES_A_PART, work // _WORK_A_PART) or 1)
        if min(len(parts), self._threads) <= 1:
            return np.concatenate([_output(front, part) for part in parts])
        # Threads, since one pass over the samples is often over before a process has started.
        with ThreadPoolExecutor(self._threads) as threads:
            return np.concatenate(list(threads.map(partial(_output, front), parts)))


@np.errstate(all="ignore")
def _output(front: Network, batch: Array) -> Array:
    def compute(block: Block, x: Any) -> Array:
        shape = (len(batch), *(front.steps[block.id].shape or ()))
        return forward(block.layer, x, block.weights.arrays, shape)

    shorten_buffers()
    outputs = {INPUT: first_output(front, batch)}
    front.raise_first(forward_pass(front, outputs, compute))
    return outputs[front.ids[-1]]


def _length_of_front(network: Network) -> int:
    """The most blocks that training does not change, and that no arc leaves but from the last."""
    blocks = network.cut_after(network.task.source).blocks
    changing = (i for i, b in enumerate(blocks) if not b.frozen and _changes(b))
    fixed = next(changing, 0)
    if not any(block.weights and not block.frozen for block in blocks):
        return 0
    for count in range(fixed, 0, -1):
        read = {i for later in network.ids[count + 1 :] for i in network.steps[later].sources}
        step = network.steps[network.ids[count]]
        is_input = step.values <= MAX_INPUT_VALUES and len(step.shape or ()) <= 3
        if is_input and read.isdisjoint(network.ids[:count]):
            return count if any(block.weights for block in blocks[:count]) else 0
    return 0


def _changes(block: Block) -> bool:
    return bool(block.weights) or defines(block.layer, "training")


def _after(network: Network, count: int) -> Network:
    """The later blocks with their own ids, taking the front's output as their input."""
    last = network.ids[count]
    blocks = [
        replace(block, inputs=tuple(INPUT if i == last else i for i in block.inputs))
        for block in network.blocks[count:]
    ]
    shape = network.steps[last].shape or ()
    return Network(shape, blocks, classes=network.classes, predicts=network.predicts)
