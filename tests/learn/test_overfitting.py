import numpy as np
import pytest

from cnnstudio import train
from cnnstudio.cli import main
from cnnstudio.learn.events import Record, with_weights
from cnnstudio.learn.overfitting import best_epoch, overfitting
from support.learning import bumps, small

FALLING = [1, 0.6, 0.4, 0.3, 0.2, 0.1, 0.05]


def history(trained, held):
    pairs = enumerate(zip(trained, held, strict=True), 1)
    return [Record(epoch, a, None, b, None, 0.1, 1) for epoch, (a, b) in pairs]


def noise():
    rng = np.random.default_rng(0)
    return rng.normal(size=(120, *bumps()[0].shape[1:])), rng.integers(2, size=120)


def test_overfitting_is_named_with_the_epoch_where_it_began():
    records = history(FALLING, [1, 0.7, 0.5, 0.6, 0.7, 0.8, 0.9])
    assert best_epoch(records) == 3
    assert overfitting(records).startswith("Overfitting began after epoch 3:")


@pytest.mark.parametrize(
    ("trained", "held"),
    [
        (FALLING, FALLING),
        (FALLING, [1, 0.7, 0.5, 0.51, 0.52, 0.51, 0.9]),
        ([1, 0.6, 0.4, 0.6, 0.8, 0.9, 1], [1, 0.6, 0.4, 0.9, 1.5, 2, 2]),
        ([1, 0.001, *[0.0001] * 5], [1, 0.001, *[0.003] * 5]),
        (FALLING, [None] * 7),
        ([], []),
    ],
)
def test_one_bad_epoch_divergence_and_losses_near_zero_are_no_overfitting(trained, held):
    assert overfitting(history(trained, held)) == ""


def test_automatic_epochs_stop_when_it_overfits_and_keep_the_best_weights():
    events = []
    result = train(small(), noise(), validation=0.5, on_event=events.append)
    best = best_epoch(result.history)
    assert best + 30 <= len(result.history) <= events[0].epochs / 2
    assert events[-1].best_epoch == best
    assert result.validation.loss == result.history[best - 1].validation_loss
    (kept,) = (e for e in events if getattr(e, "record", None) is result.history[best - 1])
    assert result.network.blocks == with_weights(small(), kept.weights).blocks


@pytest.mark.parametrize("settings", [{"epochs": 300, "validation": 0.5}, {"validation": 0.2}])
def test_epochs_that_are_asked_for_all_run_and_a_few_samples_choose_nothing(settings):
    events = []
    result = train(small(), noise(), batch_size=100, on_event=events.append, **settings)
    assert (len(result.history), events[-1].best_epoch) == (300, None)
    assert overfitting(result.history)


def test_the_command_names_overfitting(tmp_path, capsys):
    np.savez(tmp_path / "a.npz", *noise())
    words = ["train", "starter", tmp_path / "a.npz", "-o", tmp_path / "a.cnn", "--epochs", 40]
    assert main([*map(str, words), "--validation", "0.5"]) == 0
    assert "Overfitting began after epoch" in capsys.readouterr().out
