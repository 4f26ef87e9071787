"""The forward and backward pass over a shard: the part of a batch that one core takes.

A pass is a generator. Where a layer needs sums over the whole batch, as batch norm does, the pass
yields its shard's sums and is sent the totals. So the same code gives the same bits whether each
shard has a process of its own, or all take turns in one.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum
from typing import NamedTuple, TypeVar

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError
from cnnstudio.core.forward import forward
from cnnstudio.core.layer import InParts, defines
from cnnstudio.core.network import Network
from cnnstudio.core.task import Task
from cnnstudio.core.trace import first_output
from cnnstudio.learn.backward import (
    Call,
    checked,
    checked_inputs,
    checked_weights,
    input_gradients,
    pass_on,
    weight_gradients,
)

T = TypeVar("T")
Place = tuple[int, str]  # a block's id and the name of one of its weights
ByPlace = dict[Place, Array]
Reached = list[tuple[Call, dict[str, Array], bool]]

_CACHED_VALUES = 700_000  # in the largest map of a piece
_FEWEST_IN_A_PIECE = 4  # samples; with fewer, rows are short


class Aim(IntEnum):
    LEARN = 0
    SCORE = 1
    SCORE_AS_IN_TRAINING = 2


class Order(NamedTuple):
    """What to do with the batch that lies in the arrays."""

    aim: int
    samples: int
    shards: int
    step: int = 0


class Forwarded(NamedTuple):
    calls: list[Call]
    outputs: dict[int, Array]
    statistics: ByPlace  # new values of stored weights
    scores: Array


@dataclass(frozen=True)
class Chain:
    """A network as training runs it."""

    entry: Network  # the input alone
    task: Task
    calls: list[Call]
    in_training: frozenset[int]  # the blocks that hand a step to a stand-in
    trainable: dict[int, list[str]]
    wanted: frozenset[int]  # the outputs whose gradient is needed

    def forward(self, batch: Array, rng: np.random.Generator | None) -> InParts[Forwarded]:
        """As in training, if there is an `rng`."""
        outputs = {INPUT: first_output(self.entry, batch)}
        calls: list[Call] = []
        statistics: ByPlace = {}
        for call in self.calls:
            x = call.inputs(outputs)
            try:
                if rng and call.id in self.in_training:
                    layer, stored = yield from call.owner.training_in_parts(rng, x, **call.weights)
                    call = call if layer is call.owner else call._replace(layer=layer)
                    for name, values in stored.items():
                        shape = call.weights[name].shape
                        statistics[call.id, name] = checked(values, shape, "training")
                outputs[call.id] = forward(call.layer, x, call.weights, (len(batch), *call.shape))
            except PLUGIN_FAILURES as error:
                raise call.failure(error) from error
            calls.append(call)
        scores = outputs[self.task.source].reshape(len(batch), -1)
        return Forwarded(calls, outputs, statistics, scores)

    def backward(self, done: Forwarded, dy: Array) -> InParts[Reached]:
        """Each call that a gradient reaches, its weights' gradients, and whether it stops there."""
        outputs, wanted, reached = done.outputs, self.wanted, Reached()
        waiting = {self.task.source: sealed(dy.reshape(outputs[self.task.source].shape))}
        for call in reversed(done.calls):
            if call.id not in waiting:
                continue
            dy, names = waiting.pop(call.id), self.trainable.get(call.id, ())
            goes_on = not wanted.isdisjoint(call.sources)
            if goes_on and call.id in self.in_training and defines(call.layer, "backward_in_parts"):
                x, y = call.inputs(outputs), outputs[call.id]
                try:
                    dx, given = yield from call.layer.backward_in_parts(dy, x, y, **call.weights)
                    dxs, found = checked_inputs(call, dx, x), checked_weights(call, names, given)
                except PLUGIN_FAILURES as error:
                    raise call.failure(error) from error
            else:
                found = weight_gradients(call, names, dy, outputs) if names else {}
                dxs = input_gradients(call, dy, outputs) if goes_on else []
            del outputs[call.id]  # its memory is still in the cache, and serves the next map
            reached.append((call, found, pass_on(call, dxs, waiting, wanted)))
        return reached

    def trial(self, batch: Array) -> InParts[tuple[Array, Reached]]:
        done = yield from self.forward(batch, np.random.default_rng(0))
        return done.scores, (yield from self.backward(done, np.ones_like(done.scores)))


@dataclass(frozen=True)
class Lesson:
    """All that a worker must be told. The chain has no weights: those lie in the arrays."""

    chain: Chain
    places: dict[Place, tuple[slice, Shape]]  # of each weight, in the flat arrays
    is_mixing: bool  # whether one sample sways another in training
    class_weights: Array | None
    seed: int

    def views(self, flat: Array) -> ByPlace:
        """Of the weights that the array is long enough for."""
        return {
            place: flat[cells].reshape(shape)
            for place, (cells, shape) in self.places.items()
            if cells.stop <= len(flat)
        }


class Shards:
    """Works on arrays that may be shared. It reads `values`, `batch` and `targets`, and writes
    `scores`, and a row of `gradients` and of `losses` for each shard."""

    def __init__(self, lesson: Lesson, arrays: dict[str, Array]) -> None:
        self._lesson, self._arrays = lesson, arrays
        weights: dict[int, dict[str, Array]] = {call.id: {} for call in lesson.chain.calls}
        for (block_id, name), values in lesson.views(arrays["values"]).items():
            weights[block_id][name] = sealed(values)
        calls = [call._replace(weights=weights[call.id]) for call in lesson.chain.calls]
        self._chain = replace(lesson.chain, calls=calls)
        self._gradients = [lesson.views(row) for row in arrays["gradients"]]
        self._largest = max(math.prod(call.shape) for call in calls)

    def work(self, order: Order, shard: int) -> InParts[ByPlace]:
        """Gives the new values of stored weights."""
        arrays, chain, rng = self._arrays, self._chain, None
        if order.aim != Aim.SCORE and chain.in_training:
            rng = np.random.default_rng([self._lesson.seed, 1, order.step, shard])
        own = part_of(slice(0, order.samples), shard, order.shards)
        # Pieces whose maps stay in the cache are quicker than the whole shard at once.
        size = 0 if rng and self._lesson.is_mixing else own.stop - own.start
        count = (
            min(math.ceil(size * self._largest / _CACHED_VALUES), size // _FEWEST_IN_A_PIECE) or 1
        )
        loss = 0.0
        for i in range(count):
            piece = part_of(own, i, count)
            done = yield from chain.forward(arrays["batch"][piece], rng)
            arrays["scores"][piece] = done.scores
            if order.aim == Aim.LEARN:
                targets, share = arrays["targets"][piece], len(done.scores) / order.samples
                mean, dy = chain.task.loss(done.scores, targets, self._lesson.class_weights)
                reached = yield from chain.backward(done, dy if share == 1 else dy * share)
                self._collect(reached, self._gradients[shard], is_first=not i)
                loss += mean * share
        arrays["losses"][shard] = loss
        return done.statistics

    def fingerprint(self) -> int:
        """Two processes that agree on this run the same code in the same way."""
        batch = self._arrays["batch"][:2]
        ((scores, reached),) = in_lockstep([self._chain.trial(batch)])
        checksum = zlib.crc32(scores.tobytes())
        if self._chain.in_training:  # those layers do something else when they score
            (plain,) = in_lockstep([self._chain.forward(batch, None)])
            checksum = zlib.crc32(plain.scores.tobytes(), checksum)
        for values in (values for _, found, _ in reached for values in found.values()):
            checksum = zlib.crc32(values.tobytes(), checksum)
        return checksum

    @staticmethod
    def _collect(reached: Reached, totals: ByPlace, is_first: bool) -> None:
        given = {call.id: found for call, found, _ in reached}
        for (block_id, name), total in totals.items():
            values = given[block_id].get(name, 0) if block_id in given else 0
            if is_first:
                total[...] = values
            else:
                total += values


def part_of(whole: slice, index: int, count: int) -> slice:
    size = whole.stop - whole.start
    return slice(whole.start + size * index // count, whole.start + size * (index + 1) // count)


def added(sums: Sequence[Array] | Array) -> Array:
    """Always in the same order, since another would round differently."""
    total = sums[0]
    for i in range(1, len(sums)):
        total = total + sums[i]
    return np.array(total)


def in_lockstep(
    passes: Sequence[InParts[T]], total: Callable[[list[Array]], Array] = added
) -> list[T]:
    """Runs passes to their ends, each in turn as far as its next sums."""
    totals = None
    while True:
        sums, results = [], []
        for each in passes:
            try:
                asked = next(each) if totals is None else each.send(totals)
                sums.append(np.asarray(asked, np.float64))
            except StopIteration as end:
                results.append(end.value)
        if not sums:
            return results
        if results:
            raise StudioError("A layer yields more often for one part of a batch than another.")
        totals = total(sums)
        totals.flags.writeable = False
