"""All that is settled and checked before the first step."""

import math
from dataclasses import dataclass, replace

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.head import frozen_before_head
from cnnstudio.core.limits import MAX_BATCH_ACTIVATIONS, MAX_BATCH_MACS, MAX_BATCH_READS
from cnnstudio.core.network import Network
from cnnstudio.core.weights import Weights
from cnnstudio.data.sets import (
    DataSet,
    Examples,
    examples_for,
    fitted,
    misfit,
    named,
    scaled,
    split,
)
from cnnstudio.learn.augment import are_centred_figures, check_augmentation
from cnnstudio.learn.evaluation import parts
from cnnstudio.learn.settings import Settings

_SOUND_SHIFT = 0.005  # seconds
_LOOKED_AT = 500


class Misfit(StudioError):
    """The network does not fit the data, which `reset` would mend."""


@dataclass(frozen=True, eq=False)
class Job:
    network: Network
    settings: Settings  # with nothing left on auto but the learning rate
    examples: Examples
    training: Array
    validation: Array
    test: Examples | None
    batches: int
    epochs: int
    notes: tuple[str, ...]


def job_for(network: Network, data: DataSet, settings: Settings, test: DataSet | None) -> Job:
    notes: list[str] = []
    training, validation = split(data.labels, settings.validation, settings.seed)
    if settings.fine_tune:
        network = frozen_before_head(network)
    if settings.reset or settings.fine_tune:
        network, notes = _reset(network, data, training, settings.seed)
    network.check()
    network = named(network, data)
    if cause := misfit(network, data):
        raise Misfit(cause)
    network.task.check_trainable(network)
    check_augmentation(settings, network.input.shape)
    batches = math.ceil(len(training) / settings.batch_size)
    _check_batch(network, math.ceil(len(training) / batches))
    examples = examples_for(network, data)
    notes += examples.notes
    tested = None
    if test is not None:
        if cause := misfit(network, test):
            raise StudioError(f"The test set does not fit. {cause}")
        tested = examples_for(network, test)
        notes += [f"Test set: {note}" for note in tested.notes]
    if settings.shift is None:
        shift, reason = _harmless_shift(network, examples, training)
        settings = settings.with_options(shift=shift)
        notes += [f"{reason}, so shift is {shift}."] if shift else []
    if settings.patience and not len(validation):
        notes.append("No samples are held back, so early stopping watches the training loss.")
    epochs = settings.epochs_for(batches)
    return Job(
        network, settings, examples, training, validation, tested, batches, epochs, tuple(notes)
    )


def _reset(
    network: Network, data: DataSet, training: Array, seed: int
) -> tuple[Network, list[str]]:
    network, notes = fitted(network, data)
    network.check()
    blocks = tuple(b if b.frozen else replace(b, weights=Weights()) for b in network.blocks)
    network = replace(network, blocks=blocks, seed=seed)
    network, more = scaled(network, data, training)
    but = ", except in frozen blocks" if any(b.frozen and b.weights for b in blocks) else ""
    return network, [*notes, *more, f"Starting from new weights{but}."]


def _harmless_shift(network: Network, examples: Examples, training: Array) -> tuple[int, str]:
    """A shift that cannot be what tells the classes apart, and the reason for it."""
    data, spec = examples.data, network.input
    if data.rates and data.classes and len(spec.shape) == 2:
        # Or the network learns by heart where each wave's crests fall.
        cells = min(round(_SOUND_SHIFT * (spec.sample_rate or data.rates[0])), spec.shape[1] // 100)
        return cells, "The samples are sounds"
    some = next(parts(network, training[:: len(training) // _LOOKED_AT + 1]))
    is_centred = are_centred_figures(examples.inputs(some), examples.targets[some])
    return int(is_centred), "The images are centred figures"


def _check_batch(network: Network, batch_size: int) -> None:
    steps = network.steps.values()
    costs = (
        (sum(step.values for step in steps), MAX_BATCH_ACTIVATIONS, "values in its maps"),
        (network.macs, MAX_BATCH_MACS, "MACs"),
        (sum(step.reads for step in steps), MAX_BATCH_READS, "cells read by its windows"),
    )
    most, limit, what = min((limit // max(1, cost), limit, what) for cost, limit, what in costs)
    if batch_size > most:
        raise StudioError(
            f"A batch of {batch_size:,} samples is past the limit of {limit:,} {what}. "
            f"Use a batch size of {most:,} or less."
        )
