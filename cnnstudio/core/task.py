"""What a network's output means. The loss, the decoding and the metrics all come from here."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np

from cnnstudio.core import losses
from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.measuring import Behaviour, behaviour_of
from cnnstudio.core.metrics import Metrics

if TYPE_CHECKING:
    from cnnstudio.core.network import Network
    from cnnstudio.core.trace import Trace

Kind = Literal["classes", "numbers", "maps"]
KINDS: tuple[Kind, ...] = get_args(Kind)
Link = Literal["softmax", "sigmoid", ""]

_LINKS: dict[Behaviour, Link] = {
    "softmax": "softmax",
    "log_softmax": "softmax",
    "distribution": "softmax",
    "sigmoid": "sigmoid",
    "probability": "sigmoid",
}
_SMALLEST_AUTOENCODER = 32
_LEAST_PROBABILITY = {"softmax": 1e-30, "sigmoid": 1e-7}  # as near to 0, or to 1, as float32 gets


@dataclass(frozen=True)
class Task:
    """What a network's output means. It owns the loss, the predicted class and the metrics.

    Its methods take scores: the output of the block `source`, with one row a sample. A last softmax
    or sigmoid is folded into the loss, where it cannot round to 0 or 1, so `source` is then the
    block before it.
    """

    kind: Kind
    classes: tuple[str, ...]  # to choose from; a single output says yes to the second of two
    source: int
    link: Link = ""  # how the chain's end turns scores into probabilities, if it does
    link_block: int | None = None
    is_on_probabilities: bool = False  # the link has a formula of its own, so is not folded in
    mask_classes: tuple[str, ...] = ()  # if the maps are masks, each cell chooses among these
    channels: int = 0  # of masks; a single one says yes to the second of two classes

    @classmethod
    def of(cls, network: Network) -> Task:
        last, shape = network.ids[-1], network.output_shape
        if shape is None:
            return cls(network.predicts or "classes", (), last)
        end, behaviour = _ending(network)
        link = _LINKS.get(behaviour, "")
        kind = "maps" if len(shape) > 1 else _vector_kind(network, link)
        is_named = len(network.classes) == max(2, shape[0])
        if kind == "maps" == network.predicts and is_named:
            task = cls(kind, (), last, link, end if link else None)
            task = replace(task, mask_classes=network.classes, channels=shape[0])
            if link and (behaviour in ("distribution", "probability") or end != last):
                return replace(task, is_on_probabilities=behaviour != "log_softmax")
            return replace(task, source=network.steps[end].sources[0]) if link else task
        if kind != "classes":
            return cls(kind, (), last, link, end if link else None)
        names = network.class_names
        if shape == (1,):
            names = network.classes if len(network.classes) == 2 else ("0", "1")
        if not link:
            return cls(kind, names, last)
        # Flattened after a softmax across its channels, a map holds several distributions.
        is_whole = link == "sigmoid" or math.prod((network.steps[end].shape or ())[1:]) == 1
        if behaviour in ("distribution", "probability") or not is_whole:
            return cls(kind, names, last, link, end, behaviour != "log_softmax")
        return cls(kind, names, network.steps[end].sources[0], link, end)

    def scores(self, trace: Trace) -> Array:
        """The scores in a trace, for the other methods."""
        trace.check()
        return trace.outputs[self.source].reshape(len(trace.batch), -1)

    def loss(
        self, scores: Array, targets: Array, class_weights: Array | None = None
    ) -> tuple[float, Array]:
        """The mean over the batch, and its gradient for the scores.

        Maps are given as the output should be, flat or not. So a mask is one-hot, or 0 and 1.
        """
        if self.mask_classes:
            truth = self._classes_in(targets)
            loss, gradient = self._of_cell.loss(self._cells(scores), truth)
            by_channel = gradient.reshape(len(scores), -1, self.channels).swapaxes(1, 2)
            return loss, by_channel.reshape(scores.shape)
        if self.kind != "classes":
            return losses.squared_error(scores, targets)
        is_binary = self.is_binary(scores.shape[1])
        of_logits = losses.binary_cross_entropy if is_binary else losses.cross_entropy
        weights = None if class_weights is None else class_weights[targets]
        if not self.is_on_probabilities:
            return of_logits(scores, targets, weights)
        logits, slope = self._logits(scores)
        loss, gradient = of_logits(logits, targets, weights)
        return loss, gradient * slope

    def is_binary(self, outputs: int) -> bool:
        """Whether each output says yes or no on its own."""
        return self.link == "sigmoid" or outputs == 1

    def predicted(self, scores: Array) -> Array:
        """The index in `classes` of each sample's predicted class."""
        if scores.shape[1] > 1:
            return np.asarray(scores.argmax(1))
        return np.asarray(scores[:, 0] > (0.5 if self.is_on_probabilities else 0), np.intp)

    def probabilities(self, scores: Array) -> Array:
        """The probabilities, with a row for each sample and a column for each class."""
        logits = self._logits(scores)[0] if self.is_on_probabilities else scores
        if not self.is_binary(scores.shape[1]):
            powers = np.exp(logits - logits.max(1, keepdims=True))
            return np.asarray(powers / powers.sum(1, keepdims=True))
        yes = (1 + np.tanh(logits / 2)) / 2
        return np.asarray(yes if scores.shape[1] > 1 else np.hstack([1 - yes, yes]))

    def metrics(self, scores: Array, targets: Array, class_weights: Array | None = None) -> Metrics:
        """The loss, with the accuracy and recall for classes, or the IoU for masks."""
        if self.mask_classes:
            return self.metrics_of(self.tallies(scores, targets))
        with np.errstate(all="ignore"):
            loss = self.loss(scores, targets, class_weights)[0]
        if self.kind != "classes":
            return Metrics(len(scores), loss)
        return Metrics.of_classes(loss, targets, self.predicted(scores), self.classes)

    @np.errstate(all="ignore")
    def tallies(self, scores: Array, targets: Array, inputs: Array | None = None) -> Array:
        """A short row for each map, from which `metrics_of` scores any number of them."""
        rows = []
        for i in range(len(scores)):
            answer, target = scores[i : i + 1], targets[i : i + 1]
            row = [self.loss(answer, target)[0]]
            if self.mask_classes:
                true, found = self._classes_in(target), self._of_cell.predicted(self._cells(answer))
                for cells in (true, found, true[true == found]):
                    row += np.bincount(cells, minlength=len(self.mask_classes)).tolist()
            elif inputs is not None and inputs[i].size == target.size:
                row.append(losses.squared_error(inputs[i : i + 1], target)[0])
            rows.append(row)
        return np.array(rows)

    def metrics_of(self, tallies: Array) -> Metrics:
        count, (loss, *others) = len(tallies), tallies.mean(0).tolist()
        if self.mask_classes:
            return Metrics.of_masks(count, loss, np.reshape(others, (3, -1)), self.mask_classes)
        return Metrics(count, loss, baseline_loss=others[0] if others else None)

    def score_of(self, output: Array, target: Array) -> str:
        """The headline for one map, as the last block gave it."""
        task = replace(self, is_on_probabilities=self.link == "sigmoid")
        return task.metrics(output.reshape(1, -1), target.reshape(1, -1)).headline

    def sharpened(self, targets: Array) -> Array:
        """A batch of targets that were moved. Where that blended a mask's cells, the most wins."""
        if not self.mask_classes:
            return targets
        if self.channels == 1:
            return np.asarray(targets > 0.5, np.float32)
        one_hot: Array = np.eye(self.channels, dtype=np.float32)[targets.argmax(1)]
        return np.moveaxis(one_hot, -1, 1)

    @property
    def _of_cell(self) -> Task:
        """Each cell of a mask is classified as a sample would be."""
        return replace(self, kind="classes", classes=self.mask_classes, mask_classes=())

    def _cells(self, maps: Array) -> Array:
        """A row for each cell of each map, and a column a channel."""
        return maps.reshape(len(maps), self.channels, -1).swapaxes(1, 2).reshape(-1, self.channels)

    def _classes_in(self, masks: Array) -> Array:
        cells = self._cells(masks)
        return np.asarray(cells.argmax(1) if self.channels > 1 else cells[:, 0] > 0.5, np.intp)

    def leaders(self, trace: Trace, count: int = 1) -> list[str]:
        """The first sample's likeliest classes, such as '7 (99%)'; none if it has no answer."""
        if not self.classes or self.source == INPUT or trace.network.ids[-1] not in trace.outputs:
            return []
        scores = trace.outputs[self.source][:1].reshape(1, -1)
        if not np.isfinite(scores).all():
            return []
        probabilities, best = self.probabilities(scores)[0], int(self.predicted(scores)[0])
        order = np.argsort(-scores[0], kind="stable") if scores.size > 1 else [best, 1 - best]
        return [
            self.classes[i] + (f" ({probabilities[i]:.0%})" if self.link else "")
            for i in order[:count]
        ]

    def check_trainable(self, network: Network) -> None:
        is_single = self.channels == 1 or network.output_shape == (1,)
        if self.link == "softmax" and self.link_block and is_single:
            raise StudioError(
                f"{network.name_of(self.link_block)} gets one number, so its answer never changes. "
                "Give it one number a class, or use Sigmoid."
            )

    def _logits(self, probabilities: Array) -> tuple[Array, Array]:
        """The logits that would give these probabilities, and their slope."""
        least = _LEAST_PROBABILITY[self.link]
        if self.link == "softmax":
            p = np.maximum(probabilities, least)
            return np.log(p), 1 / p
        p = np.clip(probabilities, least, 1 - least)
        return np.log(p / (1 - p)), 1 / (p * (1 - p))


def _ending(network: Network) -> tuple[int, Behaviour]:
    """The last block that does more than pass values on, and what it does."""
    block_id = network.ids[-1]
    while block_id != INPUT:
        step = network.steps[block_id]
        if (behaviour := behaviour_of(network.block(block_id).layer, step)) != "reshape":
            return block_id, behaviour
        block_id = step.sources[0]
    return INPUT, "other"


def _vector_kind(network: Network, link: Link) -> Kind:
    """What the network says, or else what its shape suggests."""
    if network.predicts in ("classes", "numbers"):
        return network.predicts
    (count,) = network.output_shape or (0,)
    if count == 1:
        return "classes" if len(network.classes) == 2 else "numbers"
    smallest = 0 if network.predicts == "maps" else _SMALLEST_AUTOENCODER
    is_autoencoder = smallest <= count == math.prod(network.input.shape)
    is_named = len(network.classes) == count
    return "numbers" if is_autoencoder and link != "softmax" and not is_named else "classes"
