"""One training step: forward, loss, backward, update. No Network is built on the way."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from cnnstudio.core.arrays import Array, sealed, shorten_buffers
from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.errors import StudioError
from cnnstudio.core.forward import forward, forward_pass
from cnnstudio.core.layer import defines
from cnnstudio.core.network import Network
from cnnstudio.core.trace import first_output
from cnnstudio.learn.backward import Call, calls_of, checked, walk_back, weight_gradients
from cnnstudio.learn.events import BlockWeights, Sizes
from cnnstudio.learn.optimisers import OPTIMISERS
from cnnstudio.learn.reordering import pooling_first
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.workers import Workers, cut, is_worth_a_thread, joined

Place = tuple[int, str]  # a block's id and the name of one of its weights


class _Pass(NamedTuple):
    calls: list[Call]
    outputs: dict[int, Array]
    statistics: dict[Place, Array]
    scores: Array


class ShardResult(NamedTuple):
    """What a part of a batch gave. Its loss and gradients are weighted by its size."""

    loss: float
    scores: Array
    gradients: dict[Place, Array]
    statistics: dict[Place, Array]


class Learner:
    """A network's weights while they change. `sample` is a batch to try the gradients on."""

    def __init__(
        self,
        network: Network,
        settings: Settings,
        sample: Array,
        threads: int = 1,
        class_weights: Array | None = None,
    ) -> None:
        self._task, self._workers = network.task, Workers(threads)
        self._class_weights = class_weights
        self._network = network = pooling_first(network.cut_after(self._task.source))
        self._rngs = [np.random.default_rng([settings.seed, 1])]  # one a part of the batch
        self._calls = {call.id: call for call in calls_of(network)}
        self._work = sum(call.work for call in self._calls.values())
        self._fixed = {block.id for block in network.blocks if block.frozen}
        self._has_training = {b.id for b in network.blocks if defines(b.layer, "training")}
        self._mixes_samples = any(b.layer.mixes_batch and not b.frozen for b in network.blocks)
        self._trainable = {
            call.id: names
            for call in self._calls.values()
            if call.id not in self._fixed
            and (names := [n for n, w in network.steps[call.id].specs.items() if w.trainable])
        }
        with np.errstate(all="ignore"):
            self.notes = self._keep_what_learns(sample)
        self._lay_out(settings)
        self.sizes: Sizes = {}  # of the last step that was measured

    @np.errstate(all="ignore")
    def step(
        self, batch: Array, targets: Array, rate: float, is_measured: bool = False
    ) -> tuple[float, Array]:
        """Learn from a batch. Gives its loss and scores from before the change."""
        shorten_buffers()
        parts = cut(len(batch), 0 if self._mixes_samples else self._work)
        while len(self._rngs) < len(parts):
            self._rngs += self._rngs[0].spawn(1)
        results = self._workers.run(
            [
                partial(self._learn, batch[part], targets[part], len(batch), rng)
                for part, rng in zip(parts, self._rngs, strict=False)
            ]
        )
        loss, scores, gradients, statistics = next(results)
        for place, total in self._gradients.items():
            total[...] = gradients.get(place, 0)
        for result in results:
            loss, scores = loss + result.loss, np.concatenate([scores, result.scores])
            for place, total in self._gradients.items():
                total += result.gradients.get(place, 0)
        (self._measured_update if is_measured else self._optimiser.step)(rate)
        for place, values in statistics.items():
            self._arrays[place][...] = values
        return loss, scores

    @np.errstate(all="ignore")
    def scores(self, batch: Array, as_in_training: bool = False) -> Array:
        def of(part: slice) -> Array:
            rng = np.random.default_rng(0) if as_in_training else None
            return self._forward(batch[part], rng).scores

        parts = cut(len(batch), 0 if as_in_training and self._mixes_samples else self._work)
        return np.concatenate(list(self._workers.run([partial(of, part) for part in parts])))

    def is_finite(self) -> bool:
        return bool(np.isfinite(self._values).all())

    def weights(self) -> BlockWeights:
        """A copy, which later steps leave alone."""
        copy: BlockWeights = {}
        for (block_id, name), values in self._arrays.items():
            copy.setdefault(block_id, {})[name] = sealed(values.copy())
        return copy

    def restore(self, weights: BlockWeights) -> None:
        for (block_id, name), values in self._arrays.items():
            values[...] = weights[block_id][name]

    def _measured_update(self, rate: float) -> None:
        gradients = self._norms(self._gradients)  # first, since the optimiser uses them up
        before = {place: self._arrays[place].copy() for place in self._gradients}
        self._optimiser.step(rate)
        weights = self._norms(before)
        changes = self._norms({place: self._arrays[place] - old for place, old in before.items()})
        self.sizes = {
            i: (
                gradients[i] / math.sqrt(sum(before[i, name].size for name in names)),
                changes[i] / weights[i] if weights[i] else 0.0,
            )
            for i, names in self._trainable.items()
        }

    def _norms(self, arrays: dict[Place, Array]) -> dict[int, float]:
        """For each block, over all that it learns. In float32 a vanishing one would square to 0."""
        return {
            i: math.sqrt(sum(np.square(arrays[i, name], dtype=np.float64).sum() for name in names))
            for i, names in self._trainable.items()
        }

    def _learn(
        self, batch: Array, targets: Array, total: int, rng: np.random.Generator
    ) -> ShardResult:
        done, share = self._forward(batch, rng), len(batch) / total
        loss, dy = self._task.loss(done.scores, targets, self._class_weights)
        gradients = {
            (call.id, name): values
            for call, found, _ in self._backward(done, dy if share == 1 else dy * share, share == 1)
            for name, values in found.items()
        }
        return ShardResult(loss * share, done.scores, gradients, done.statistics)

    def _forward(self, batch: Array, rng: np.random.Generator | None) -> _Pass:
        outputs = {INPUT: first_output(self._network, batch)}
        calls: list[Call] = []
        statistics: dict[Place, Array] = {}

        def compute(block: Block, x: Any) -> Array:
            call = self._calls[block.id]
            if rng and call.id in self._has_training and call.id not in self._fixed:
                layer, stored = call.owner.training(rng, x, **call.weights)
                call = call if layer is call.owner else call._replace(layer=layer)
                for name, values in stored.items():
                    shape = call.weights[name].shape
                    statistics[call.id, name] = checked(values, shape, "training")
            calls.append(call)
            if self._mixes_samples and rng and call.is_dense_work:
                return self._in_parts(call, x)
            return forward(call.layer, x, call.weights, (len(batch), *call.shape))

        if faults := forward_pass(self._network, outputs, compute):
            self._network.raise_first(faults)
        return _Pass(calls, outputs, statistics, outputs[self._task.source].reshape(len(batch), -1))

    def _in_parts(self, call: Call, x: Array) -> Array:
        """Where the whole chain cannot be run in parts, a block that does much work still can."""
        jobs = [
            partial(forward, call.layer, x[part], call.weights, (len(x[part]), *call.shape))
            for part in cut(len(x), call.work)
        ]
        return sealed(joined(list(self._workers.run(jobs))))

    def _backward(
        self, done: _Pass, dy: Array, is_whole: bool
    ) -> list[tuple[Call, dict[str, Array], bool]]:
        """Each call that a gradient reaches, its weights' gradients, and whether it stops there."""
        source, outputs = self._task.source, done.outputs
        waiting = {source: sealed(dy.reshape(outputs[source].shape))}
        reached = []
        for call, gradient, stops in walk_back(done.calls, outputs, waiting, self._wanted):
            find: Callable[[], dict[str, Array]] = dict
            if names := self._trainable.get(call.id):
                find = partial(weight_gradients, call, names, gradient, outputs)
                # Nothing waits for these, so a helper may find them while the walk goes on.
                is_offered = is_whole and is_worth_a_thread(len(dy) * call.work)
                find = self._workers.start(find) if is_offered else find().copy
            reached.append((call, find, stops))
        # Last first, so that the caller takes over what the helpers have not come to.
        return [(call, find(), stops) for call, find, stops in reversed(reached)][::-1]

    def _find_wanted(self) -> None:
        """No gradient is needed before the first block that learns."""
        self._wanted = set(self._trainable)
        for call in self._calls.values():
            if self._wanted.intersection(call.sources):
                self._wanted.add(call.id)

    def _keep_what_learns(self, sample: Array) -> list[str]:
        """Only a trial shows which weights get a gradient. The others are left as they are."""
        if not self._trainable:
            raise StudioError(
                "Nothing can be trained: every block with weights is frozen. Unfreeze one."
                if self._network.parameters
                else "Nothing can be trained: no block has weights. Add a Conv or a Dense."
            )
        self._find_wanted()
        done = self._forward(sample, np.random.default_rng(0))
        walk = self._backward(done, np.ones_like(done.scores), False)
        reached = {call.id: list(found) for call, found, _ in walk}
        notes = [
            f"{call.name} gives no gradient for {', '.join(missing)}, which will not change."
            for call, found, _ in walk
            if (missing := [n for n in self._trainable.get(call.id, ()) if n not in found])
        ]
        unreached = ", ".join(self._network.name_of(i) for i in self._trainable if i not in reached)
        if walls := ", ".join(call.name for call, _, stops in walk if stops):
            so = f"{unreached} cannot learn" if unreached else "only the other paths teach"
            notes.append(f"No gradient passes back through {walls}, so {so}.")
        elif unreached:
            notes.append(f"The output does not depend on {unreached}, which cannot learn.")
        learning = {i: reached[i] for i in self._trainable if reached.get(i)}
        if not learning:
            raise StudioError(" ".join(["Nothing can be trained.", *notes]))
        self._fixed |= self._trainable.keys() - learning.keys()
        self._trainable = learning
        self._find_wanted()
        return notes

    def _lay_out(self, settings: Settings) -> None:
        """One flat array: kernels and matrices, then other learned weights, then stored ones."""
        given = {
            (call.id, name): values
            for call in self._calls.values()
            if call.id not in self._fixed
            for name, values in call.weights.items()
        }
        learned = [(i, name) for i, names in self._trainable.items() for name in names]
        decaying = [place for place in learned if given[place].ndim > 1]
        order = list(dict.fromkeys([*decaying, *learned, *given]))
        self._values = np.concatenate([given[place].ravel() for place in order])
        starts = np.cumsum([0, *(given[place].size for place in order)]).tolist()

        def views(flat: Array, count: int) -> dict[Place, Array]:
            return {
                place: flat[starts[i] : starts[i + 1]].reshape(given[place].shape)
                for i, place in enumerate(order[:count])
            }

        kind = OPTIMISERS[settings.optimizer]
        self._optimiser = kind(
            self._values[: starts[len(learned)]], starts[len(decaying)], settings
        )
        self._gradients = views(self._optimiser.gradient, len(learned))
        arrays = views(self._values, len(order))
        self._arrays = {place: arrays[place] for place in given}
        for block_id in self._calls.keys() - self._fixed:
            call = self._calls[block_id]
            weights = {name: sealed(arrays[block_id, name]) for name in call.weights}
            self._calls[block_id] = call._replace(weights=weights)
