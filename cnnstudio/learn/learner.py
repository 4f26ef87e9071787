"""One training step: forward, loss, backward, update. No Network is built on the way."""

import math
from dataclasses import replace

import numpy as np

from cnnstudio.core.arrays import Array, sealed, shorten_buffers
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import defines
from cnnstudio.core.network import Network
from cnnstudio.learn.backward import calls_of
from cnnstudio.learn.cores import physical_cores
from cnnstudio.learn.events import BlockWeights, Sizes
from cnnstudio.learn.optimisers import OPTIMISERS
from cnnstudio.learn.reordering import pooling_first
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.shards import Aim, ByPlace, Chain, Lesson, Order, added, in_lockstep
from cnnstudio.learn.shared_memory import Layout
from cnnstudio.learn.workers import Workers

_FLOAT = np.dtype(np.float32)
_FEWEST_IN_A_SHARD = 4  # samples; with fewer, rows are short
# What one more shard costs, in multiply-accumulates.
_COST_OF_A_SHARD = 1_500_000
_COST_OF_A_MEETING = 100_000
_COST_A_WEIGHT = 10


class Learner:
    """A network's weights while they change. `sample` is a batch to try the gradients on.

    The result is the same for any number of `cores`.
    """

    def __init__(
        self,
        network: Network,
        settings: Settings,
        sample: Array,
        cores: int = 1,
        class_weights: Array | None = None,
    ) -> None:
        self._task, self._cores = network.task, cores
        self._network = network = pooling_first(network.cut_after(self._task.source))
        network.check()
        self._calls = calls_of(network)
        self._work = sum(call.work for call in self._calls)
        self._fixed = {block.id for block in network.blocks if block.frozen}
        self._trainable = {
            call.id: names
            for call in self._calls
            if call.id not in self._fixed
            and (names := [n for n, w in network.steps[call.id].specs.items() if w.trainable])
        }
        self._sums: list[int] = []  # how many values the layers yield, each time in a step
        with np.errstate(all="ignore"):
            self.notes = self._keep_what_learns(sample)
        mixing = [c.owner for c in self._calls if c.owner.mixes_batch and c.id not in self._fixed]
        self._is_divisible = all(defines(layer, "training_in_parts") for layer in mixing)
        self._lay_out(settings, bool(mixing), class_weights)
        self._layout: Layout = {}
        self._workers: Workers | None = None
        self._steps = 0
        self.sizes: Sizes = {}  # of the last step that was measured

    @np.errstate(all="ignore")
    def step(
        self, batch: Array, targets: Array, rate: float, is_measured: bool = False
    ) -> tuple[float, Array]:
        """Learn from a batch. Gives its loss and scores from before the change."""
        order = self._order(Aim.LEARN, len(batch), self._steps)
        arrays, statistics = self._run(order, batch, targets)
        gradients = arrays["gradients"][: order.shards]
        if is_measured:
            self._measured_update(gradients, rate)
        else:
            self._optimiser.step(self._values, gradients, rate)
        for place, values in statistics.items():
            self._arrays[place][...] = values
        self._steps += 1
        return sum(arrays["losses"][: order.shards].tolist()), arrays["scores"][: len(batch)].copy()

    @np.errstate(all="ignore")
    def scores(self, batch: Array, as_in_training: bool = False) -> Array:
        order = self._order(Aim.SCORE_AS_IN_TRAINING if as_in_training else Aim.SCORE, len(batch))
        return self._run(order, batch)[0]["scores"][: len(batch)].copy()

    def is_finite(self) -> bool:
        return bool(np.isfinite(self._values[: self._changing]).all())

    def weights(self) -> BlockWeights:
        """A copy, which later steps leave alone."""
        copy: BlockWeights = {}
        for (block_id, name), values in self._arrays.items():
            copy.setdefault(block_id, {})[name] = sealed(values.copy())
        return copy

    def restore(self, weights: BlockWeights) -> None:
        for (block_id, name), values in self._arrays.items():
            values[...] = weights[block_id][name]

    def _order(self, aim: Aim, samples: int, step: int = 0) -> Order:
        is_divisible = self._is_divisible or aim == Aim.SCORE
        return Order(aim, samples, self._shards_for(samples) if is_divisible else 1, step)

    def _shards_for(self, samples: int) -> int:
        """One more shard, for as long as it saves more time than it costs.

        That depends on the machine, but not on how many of its cores are free or allowed.
        """
        count, work = 1, samples * self._work
        while work > count * (count + 1) * self._shard_cost:
            if count >= min(samples // _FEWEST_IN_A_SHARD, physical_cores()):
                break
            count += 1
        return count

    def _run(
        self, order: Order, batch: Array, targets: Array | None = None
    ) -> tuple[dict[str, Array], ByPlace]:
        shorten_buffers()
        workers = self._with_room_for(batch, targets)
        workers.arrays["batch"][: len(batch)] = batch
        if targets is not None:
            workers.arrays["targets"][: len(batch)] = targets
        return workers.arrays, workers.run(order)

    def _with_room_for(self, batch: Array, targets: Array | None) -> Workers:
        """The arrays are made anew when a batch is larger than any before it."""
        layout = self._layout
        room = max(len(batch), layout["batch"][0][0] if layout else 0)
        needed = {"batch": ((room, *batch.shape[1:]), _FLOAT)}
        if targets is not None:
            needed["targets"] = (room, *targets.shape[1:]), targets.dtype
        if self._workers and needed.items() <= layout.items():
            return self._workers
        shards = self._shards_for(room)
        layout |= needed | {
            "values": (self._values.shape, _FLOAT),
            "gradients": ((shards, self._learned), _FLOAT),
            "losses": ((shards,), np.dtype(np.float64)),
            "scores": ((room, self._network.steps[self._task.source].values), _FLOAT),
        }
        if "targets" in layout:
            (_, *shape), kind = layout["targets"]
            layout["targets"] = (room, *shape), kind
        workers = Workers(self._lesson, layout, self._cores, self._work, max(self._sums, default=0))
        workers.arrays["values"][...] = self._values
        self._keep_in(workers.arrays["values"])
        self._workers = workers
        return workers

    def _measured_update(self, gradients: Array, rate: float) -> None:
        for row in gradients[1:]:
            gradients[0] += row
        norms = self._norms(gradients[0])  # first, since the optimiser uses the gradient up
        learned = self._values[: self._learned]
        weights, before = self._norms(learned), learned.copy()
        self._optimiser.step(self._values, gradients[:1], rate)
        changes = self._norms(np.subtract(learned, before, out=before))
        self.sizes = {
            i: (
                norms[i] / math.sqrt(sum(self._arrays[i, name].size for name in names)),
                changes[i] / weights[i] if weights[i] else 0.0,
            )
            for i, names in self._trainable.items()
        }

    def _norms(self, flat: Array) -> dict[int, float]:
        """For each block, over all that it learns."""
        arrays = self._lesson.views(flat)
        return {
            i: math.sqrt(sum(_sum_of_squares(arrays[i, name]) for name in names))
            for i, names in self._trainable.items()
        }

    def _chain(self) -> Chain:
        wanted = set(self._trainable)  # no gradient is needed before the first block that learns
        for call in self._calls:
            if wanted.intersection(call.sources):
                wanted.add(call.id)
        in_training = {call.id for call in self._calls if defines(call.owner, "training")}
        return Chain(
            Network(self._network.input),
            self._task,
            self._calls,
            frozenset(in_training - self._fixed),
            self._trainable,
            frozenset(wanted),
        )

    def _keep_what_learns(self, sample: Array) -> list[str]:
        """Only a trial shows which weights get a gradient. The others are left as they are."""
        if not self._trainable:
            raise StudioError(
                "Nothing can be trained: every block with weights is frozen. Unfreeze one."
                if self._network.parameters
                else "Nothing can be trained: no block has weights. Add a Conv or a Dense."
            )

        def counted(sums: list[Array]) -> Array:
            self._sums.append(sums[0].size)
            return added(sums)

        ((_, walk),) = in_lockstep([self._chain().trial(sample)], counted)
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
        return notes

    def _lay_out(self, settings: Settings, is_mixing: bool, class_weights: Array | None) -> None:
        """One flat array: kernels and matrices, other learned weights, stored ones, fixed ones."""
        given = {(c.id, name): values for c in self._calls for name, values in c.weights.items()}
        self._unfixed = [place for place in given if place[0] not in self._fixed]
        learned = [(i, name) for i, names in self._trainable.items() for name in names]
        decaying = [place for place in learned if given[place].ndim > 1]
        order = list(dict.fromkeys([*decaying, *learned, *self._unfixed, *given]))
        starts = np.cumsum([0, *(given[place].size for place in order)]).tolist()
        places = {p: (slice(*starts[i : i + 2]), given[p].shape) for i, p in enumerate(order)}
        chain = replace(self._chain(), calls=[call._replace(weights={}) for call in self._calls])
        self._lesson = Lesson(chain, places, is_mixing, class_weights, settings.seed)
        self._learned, self._changing = starts[len(learned)], starts[len(self._unfixed)]
        self._keep_in(np.concatenate([given[place].ravel() for place in order]))
        kind = OPTIMISERS[settings.optimizer]
        self._optimiser = kind(self._learned, starts[len(decaying)], settings)
        self._shard_cost = (
            _COST_OF_A_SHARD + _COST_OF_A_MEETING * len(self._sums) + _COST_A_WEIGHT * self._learned
        )

    def _keep_in(self, values: Array) -> None:
        views = self._lesson.views(values)
        self._values, self._arrays = values, {place: views[place] for place in self._unfixed}


def _sum_of_squares(values: Array) -> float:
    """In float64 where float32 would lose it, as it would a vanishing gradient's."""
    total = float(np.vdot(values, values))
    return total if 1e-20 < total < math.inf else float(np.square(values, dtype=np.float64).sum())
