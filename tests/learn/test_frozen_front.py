from collections import Counter
from dataclasses import replace

import numpy as np
import pytest

from cnnstudio import Layer, Network, train
from cnnstudio.data.sets import dataset_of
from cnnstudio.learn import frozen_front
from cnnstudio.learn.events import Progress
from cnnstudio.learn.loop import Training
from cnnstudio.learn.settings import Settings
from cnnstudio_layers import Add, BatchNorm, Conv, Dense, Dropout, Flatten, MaxPool, ReLU, Softmax

SEEN = Counter()
COUNT = 60


class Tally(Layer, id="test.tally"):
    """Counts how often it meets each sample."""

    def forward(self, x):
        SEEN.update(each.tobytes() for each in x)
        return x


@pytest.fixture
def data():
    labels = np.arange(COUNT) % 3
    x = np.random.default_rng(0).normal(size=(COUNT, 2, 8, 8)) + labels[:, None, None, None]
    return dataset_of(x.astype(np.float32), labels)


def frozen_until(name):
    conv = Conv(filters=4, padding="same")
    front = [Tally(), conv, BatchNorm(), ReLU(), conv, ReLU(), conv, Add(), MaxPool(), Flatten()]
    network = Network((2, 8, 8), [*front, Dropout(), Dense(units=3), Softmax()])
    network = network.wire("Add", "Conv 3", "ReLU").with_input(mean=0.5, deviation=2.0)
    last = network.id_of(name)
    return replace(network, blocks=[replace(b, frozen=b.id <= last) for b in network.blocks])


def passes(training, data):
    """How often the front meets each sample as it is."""
    SEEN.clear()
    while not training.finished:
        training.advance()
    return [SEEN[((each - 0.5) / 2).tobytes()] for each in np.asarray(data.values)]


def assert_alike(one, other):
    for a, b in zip(one.history, other.history, strict=True):
        assert (a.loss, a.validation_loss) == pytest.approx((b.loss, b.validation_loss), rel=1e-4)
    for a, b in zip(one.network.blocks, other.network.blocks, strict=True):
        for name in a.weights:
            np.testing.assert_allclose(a.weights[name], b.weights[name], atol=1e-5)


@pytest.mark.parametrize("last", ["BatchNorm", "Conv 2", "Conv 3", "Dropout"])
@pytest.mark.parametrize(
    "options", [{}, {"flip": True, "shift": 1, "noise": 0.1}], ids=["plain", "augmented"]
)
def test_the_result_is_that_of_running_the_whole_network(data, monkeypatch, last, options):
    network, options = frozen_until(last), options | {"epochs": 4, "optimizer": "sgd"}
    kept = train(network, data, test=dataset_of(-data.values, data.labels), **options)
    monkeypatch.setattr(frozen_front, "_length_of_front", lambda network: 0)
    whole = train(network, data, test=dataset_of(-data.values, data.labels), **options)
    assert_alike(kept, whole)
    assert kept.test_loss == pytest.approx(whole.test_loss, rel=1e-4)
    assert kept.network.block("Dense").weights != network.block("Dense").weights


def test_maps_are_learned_alike(data, monkeypatch):
    conv = Conv(filters=2, padding="same")
    network = Network((2, 8, 8), [conv, ReLU(), conv]).with_block("Conv", frozen=True)
    pair = data.values, np.asarray(data.values)[:, ::-1] * 50
    kept = train(network, pair, epochs=3, optimizer="sgd")
    monkeypatch.setattr(frozen_front, "_length_of_front", lambda network: 0)
    assert_alike(kept, train(network, pair, epochs=3, optimizer="sgd"))


def test_each_sample_passes_the_front_once(data):
    training = Training(frozen_until("Flatten"), data, Settings(epochs=5))
    assert sorted(passes(training, data)) == [0, 0] + [1] * (COUNT - 2)  # two were tried at first


def test_what_does_not_fit_in_memory_is_computed_again(data, monkeypatch):
    network = frozen_until("Flatten")
    roomy = train(network, data, epochs=5, optimizer="sgd")
    monkeypatch.setattr(frozen_front, "KEPT_BYTES", 20 * 64 * 4)
    counts = passes(Training(network, data, Settings(epochs=5)), data)
    assert sum(count <= 1 for count in counts) == 20
    assert sum(count >= 5 for count in counts) == COUNT - 20
    assert_alike(roomy, train(network, data, epochs=5, optimizer="sgd"))


def test_augmentation_reaches_the_front_in_every_epoch(data):
    training = Training(frozen_until("Flatten"), data, Settings(epochs=5, noise=0.1, validation=0))
    passes(training, data)
    assert len(SEEN) >= 5 * COUNT
    assert any("computed again" in note for note in training.started.notes)


def test_the_first_pass_reports_and_can_be_stopped(data):
    training = Training(frozen_until("Flatten"), data, Settings(batch_size=6))
    SEEN.clear()
    [progress] = [event for event in training.advance() if isinstance(event, Progress)]
    assert 0 < progress.epoch < 1
    assert training.stop().message.startswith("Stopped after 0.1111 epochs")
    assert len(SEEN) < COUNT / 2
