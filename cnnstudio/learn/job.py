"""All that is settled and checked before the first step."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.head import frozen_before_head, is_pretrained
from cnnstudio.core.limits import MAX_BATCH_ACTIVATIONS, MAX_BATCH_MACS, MAX_BATCH_READS
from cnnstudio.core.network import Network
from cnnstudio.core.seen import Seen
from cnnstudio.core.weights import Weights
from cnnstudio.data.sets import (
    DataSet,
    Examples,
    examples_for,
    fitted,
    misfit,
    named,
    scaled,
    settled,
    shaped_for,
    split,
)
from cnnstudio.data.sets.fitting import with_preparation
from cnnstudio.data.sets.matching import assumption
from cnnstudio.data.sets.sounds import NOTHING
from cnnstudio.data.sets.targets import map_shape
from cnnstudio.learn.augment import are_centred_figures, check_augmentation
from cnnstudio.learn.evaluation import parts
from cnnstudio.learn.settings import FOR_SOUNDS, UNEQUAL, Settings

_LOOKED_AT = 500
_SOUND_VALUES = 3_000_000  # that are looked at
_HEAVIEST = 10  # times the weight of the commonest class, or a few samples would steer every step
_UNKNOWN_PAST = (
    "The network does not say what it was trained on. If that was this data, its scores flatter it."
)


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
    tested: Array  # those of the test set that are not trained on
    class_weights: Array | None
    batches: int
    epochs: int
    notes: tuple[str, ...]


def job_for(network: Network, data: DataSet, settings: Settings, test: DataSet | None) -> Job:
    notes: list[str] = []
    if settings.fine_tune:
        network = frozen_before_head(network)
    if is_reset := settings.reset or settings.fine_tune:
        network = _reset(network, data, settings, notes)
    elif not (network.trained_on.is_complete or network.is_untrained):
        notes.append(_UNKNOWN_PAST)
    network = _suited(network, data, notes)
    data = shaped_for(network, data)
    earlier = Seen() if network.is_untrained else network.trained_on
    parted = split(data, settings.validation, settings.seed, earlier)
    training, validation = parted.training, parted.validation
    if is_reset:
        network, more = scaled(network, data, training)
        notes += more
    network = replace(network, trained_on=earlier | data.seen(training))
    check_augmentation(settings, network.input.shape, map_shape(network, data))
    batches = math.ceil(len(training) / settings.batch_size)
    _check_batch(network, math.ceil(len(training) / batches))
    examples = examples_for(network, data)
    notes += [*examples.notes, *parted.notes]
    test_examples, tested = _unseen(network, test, notes) if test else (None, training[:0])
    settings = _for_sounds(network, examples, training, settings, notes)
    if settings.shift is None:
        shift, reason = _harmless_shift(network, examples, training)
        settings = settings.with_options(shift=shift)
        notes += [f"{reason}, so shift is {shift}."] if shift else []
    if settings.patience and not len(validation):
        notes.append("No samples are held back, so early stopping watches the training loss.")
    return Job(
        network,
        settings,
        examples,
        training,
        validation,
        test_examples,
        tested,
        _class_weights(network, examples.targets[training], settings.class_weights, notes),
        batches,
        settings.epochs_for(batches),
        tuple(notes),
    )


def _reset(network: Network, data: DataSet, settings: Settings, notes: list[str]) -> Network:
    network, changes = fitted(network, data, settings.nothing is not False)
    network.check()
    blocks = tuple(b if b.frozen else replace(b, weights=Weights()) for b in network.blocks)
    but = ", except in frozen blocks" if is_pretrained(network) else ""
    notes += [*changes, f"Starting from new weights{but}."]
    return replace(network, blocks=blocks, seed=settings.seed)


def _suited(network: Network, data: DataSet, notes: list[str]) -> Network:
    network.check()
    notes += assumption(network, data)
    network = named(network, data)
    if cause := misfit(network, data):
        raise Misfit(cause)
    network.task.check_trainable(network)
    if network.is_untrained and not network.input.centre:
        # A first run must see the same pictures as a later one that is reset.
        network = with_preparation(network, shaped_for(network, data), notes)
    network, changes = settled(network, data)
    notes += changes
    return network


def _unseen(network: Network, test: DataSet, notes: list[str]) -> tuple[Examples, Array]:
    if cause := misfit(network, test):
        raise StudioError(f"The test set does not fit. {cause}")
    examples = examples_for(network, test)
    notes += [f"Test set: {note}" for note in examples.notes]
    is_seen = examples.data.akin_to(network.trained_on)
    what = "also trained on" if test.groups is None else "of groups that are trained on"
    if is_seen.all():
        notes.append(f"No test figure is given, since all test samples are {what}.")
    elif count := int(is_seen.sum()):
        notes.append(f"Test set: {count:,} of {len(test):,} are {what}, so are left out.")
    return examples, np.flatnonzero(~is_seen)


def _class_weights(
    network: Network, targets: Array, is_wanted: bool | None, notes: list[str]
) -> Array | None:
    """For each class, such that the mean over the training samples is 1."""
    if not network.task.classes:
        if is_wanted:
            raise StudioError("Class weights need classes, with one for each sample.")
        return None
    counts = np.bincount(targets, minlength=len(network.task.classes))
    is_unequal = counts.max() >= UNEQUAL * counts[counts > 0].min()
    if not (is_unequal if is_wanted is None else is_wanted):
        return None
    notes += ["The classes are unequal, so the rare ones count for more."] * (is_wanted is None)
    weights = np.minimum(counts.max() / np.where(counts, counts, counts.max()), _HEAVIEST)
    return np.asarray(weights / weights[targets].mean(), np.float32)


def _for_sounds(
    network: Network, examples: Examples, training: Array, settings: Settings, notes: list[str]
) -> Settings:
    """With the augmentation of sounds settled. Auto changes only sounds that have classes."""
    data, spec = examples.data, network.input
    if not data.is_sound or data.target or len(spec.shape) != 2:
        if asked := [name for name in FOR_SOUNDS if getattr(settings, name)]:
            notes.append(f"Only labelled sounds can use {', '.join(asked)}.")
        return settings.with_options(**dict.fromkeys(asked))
    if settings.nothing and examples.nothing is None:
        raise Misfit(f'The network has no class "{NOTHING}".')
    if not data.classes:
        return settings
    from cnnstudio.learn.sound_augment import usual_changes  # SciPy is slow to import

    count = min(_LOOKED_AT, _SOUND_VALUES // math.prod(spec.shape) + 1)
    some = np.random.default_rng(0).permutation(training)[:count]
    rate = spec.sample_rate or data.rate or 1
    usual, harmful = usual_changes(examples.inputs(some), examples.targets[some], rate, settings)
    auto: dict[str, float] = {}
    if settings.shift is None:
        auto["shift"] = min(spec.shape[1] - 1, int(Settings.options["shift"].range.high))
    if used := [name for name, value in (auto | usual).items() if value]:
        notes.append(f"The samples are sounds, so they vary in {', '.join(used)}.")
    if harmful:
        notes.append(f"They do not vary in {', '.join(harmful)}, which would blur their classes.")
    if settings.nothing is not False and examples.nothing is not None:
        auto["nothing"] = True
        name = network.task.classes[examples.nothing]
        notes.append(f'Made-up noise and silence teach the class "{name}".')
    return settings.with_options(**auto | usual)


def _harmless_shift(network: Network, examples: Examples, training: Array) -> tuple[int, str]:
    """A shift that cannot be what tells the classes apart, and the reason for it."""
    if examples.data.target:
        return 0, ""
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
