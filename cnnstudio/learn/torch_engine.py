"""Training steps by PyTorch. The loss is still the task's own, so the engines cannot disagree."""

import math
from collections.abc import Iterable
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.data.sets import Examples
from cnnstudio.learn.events import BlockWeights, Sizes
from cnnstudio.learn.frozen_front import FrozenFront
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.torch_module import TorchModule, array_of, device_text, in_plain_words


class TorchFront(FrozenFront):
    def __init__(self, network: Network, examples: Examples, threads: int = 1) -> None:
        super().__init__(network, examples)
        self._threads = threads

    @cached_property
    def _module(self) -> TorchModule:
        assert self._front is not None
        return TorchModule(self._front, self._threads)

    @in_plain_words()
    @torch.no_grad()
    def features(self, batch: Array) -> Array:
        return array_of(self._module(batch)) if self else batch


class TorchLearner:
    """What `Learner` is to the loop. Only batches, scores and their gradients change device."""

    @in_plain_words()
    def __init__(
        self,
        network: Network,
        settings: Settings,
        sample: Array,
        threads: int = 1,
        class_weights: Array | None = None,
    ) -> None:
        self._task, self._class_weights = network.task, class_weights
        self._network = network = network.cut_after(self._task.source)
        self._module = module = TorchModule(network, threads)
        self._random = module.generator(settings.seed, 1)
        self._learned = self._what_learns(sample)
        self._tensors = {
            (i, name): tensor
            for (i, name), tensor in module.tensors.items()
            if not network.block(i).frozen
        }
        self._optimiser = _optimiser([t for own in self._learned.values() for t in own], settings)
        self.notes = [f"PyTorch trains on {device_text(module.device)}."]
        if idle := [name for i, name in _meant_to_learn(network) if i not in self._learned]:
            self.notes.append(f"No gradient reaches {', '.join(idle)}, which cannot learn.")
        self.sizes: Sizes = {}  # of the last step that was measured

    @in_plain_words()
    @torch.enable_grad()
    def step(
        self, batch: Array, targets: Array, rate: float, is_measured: bool = False
    ) -> tuple[float, Array]:
        """Learn from a batch. Gives its loss and scores from before the change."""
        output = self._module(batch, self._random).reshape(len(batch), -1)
        scores = array_of(output)
        with np.errstate(all="ignore"):
            loss, gradient = self._task.loss(scores, targets, self._class_weights)
        self._optimiser.zero_grad()
        torch.autograd.backward(output, self._module.tensor_of(gradient))
        for group in self._optimiser.param_groups:
            group["lr"] = rate
        (self._measured_update if is_measured else self._optimiser.step)()
        return loss, scores

    @in_plain_words()
    @torch.no_grad()
    def scores(self, batch: Array, as_in_training: bool = False) -> Array:
        if not as_in_training:
            return array_of(self._module(batch)).reshape(len(batch), -1)
        stored = [(t, t.clone()) for t in self._tensors.values() if not t.requires_grad]
        output = self._module(batch, self._module.generator(0, 0))
        for tensor, before in stored:
            tensor.copy_(before)
        return array_of(output).reshape(len(batch), -1)

    @in_plain_words()
    def is_finite(self) -> bool:
        return bool(
            array_of(torch.stack([t.isfinite().all() for t in self._tensors.values()])).all()
        )

    @in_plain_words()
    def weights(self) -> BlockWeights:
        """A copy, which later steps leave alone."""
        copy: BlockWeights = {}
        for (i, name), tensor in self._tensors.items():
            # A weight that the export does not read stays as it is.
            copy.setdefault(i, dict(self._network.block(i).weights))[name] = array_of(tensor)
        return copy

    @torch.no_grad()
    def restore(self, weights: BlockWeights) -> None:
        for (i, name), tensor in self._tensors.items():
            tensor.copy_(self._module.tensor_of(weights[i][name]))

    @torch.enable_grad()
    def _what_learns(self, sample: Array) -> dict[int, list[Tensor]]:
        """Only a trial shows which weights get a gradient."""
        if (output := self._module(sample)).requires_grad:
            torch.autograd.backward(output.sum())
        learned: dict[int, list[Tensor]] = {}
        for (i, _), tensor in self._module.tensors.items():
            if tensor.grad is not None:
                learned.setdefault(i, []).append(tensor)
        if not learned:
            raise StudioError(
                "Nothing can be trained: no gradient reaches a block that is not frozen."
                if self._network.parameters
                else "Nothing can be trained: no block has weights. Add a Conv or a Dense."
            )
        return learned

    @torch.no_grad()
    def _measured_update(self) -> None:
        blocks = self._learned.values()
        gradients = [_flat(t.grad for t in own if t.grad is not None) for own in blocks]
        before = [_flat(own) for own in blocks]
        self._optimiser.step()
        changes = [_flat(own) - old for own, old in zip(blocks, before, strict=True)]
        norms = array_of(torch.stack([_norm(each) for each in (*gradients, *before, *changes)]))
        self.sizes = {
            i: (gradient / math.sqrt(len(old)), change / weight if weight else 0.0)
            for i, old, (gradient, weight, change) in zip(
                self._learned, before, norms.reshape(3, -1).T.tolist(), strict=True
            )
        }


def _meant_to_learn(network: Network) -> list[tuple[int, str]]:
    return [
        (b.id, b.name) for b in network.blocks if network.steps[b.id].parameters and not b.frozen
    ]


def _optimiser(learned: list[Tensor], settings: Settings) -> torch.optim.Optimizer:
    groups = [
        {"params": [t for t in learned if t.ndim > 1], "weight_decay": settings.weight_decay},
        {"params": [t for t in learned if t.ndim <= 1], "weight_decay": 0.0},
    ]
    if settings.optimizer == "sgd":
        return torch.optim.SGD(groups, momentum=settings.momentum)
    return torch.optim.AdamW(groups, betas=(float(settings.momentum), 0.999))


def _flat(tensors: Iterable[Tensor]) -> Tensor:
    return torch.cat([tensor.reshape(-1) for tensor in tensors])


def _norm(values: Tensor) -> Tensor:
    """Scaled first, since a vanishing gradient squares to 0 in float32 and MPS has no float64."""
    largest = values.abs().max().clamp(min=torch.finfo(torch.float32).tiny)
    return (values / largest).square().sum().sqrt() * largest
