"""A batch that is cut into parts for several workers teaches what the whole batch does."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Layer, Network, StudioError
from cnnstudio.learn import backward, learner, workers
from cnnstudio.learn.settings import Settings
from cnnstudio_layers import BatchNorm, Conv, Dense, Dropout, Flatten, ReLU

CONV = Conv(filters=3, padding="same")
HEAD = [Flatten(), Dense(units=3)]


@pytest.fixture
def cut_finely(monkeypatch):
    def cut():
        monkeypatch.setattr(learner, "cut", workers.cut.__wrapped__)
        monkeypatch.setattr(backward, "_WORK_TO_REPAY_A_COPY", 1)
        for name in ("_WORK_A_PART", "_SAMPLES_A_PART"):
            monkeypatch.setattr(workers, name, 2)

    return cut


def trained(network, threads=1):
    """The losses of a few steps, the scores, and every weight after them, as one array."""
    rng = np.random.default_rng(0)
    x, y = rng.standard_normal((11, *network.input.shape), np.float32), np.arange(11) % 3
    pupil = learner.Learner(network, Settings(optimizer="sgd"), x, threads)
    losses = [pupil.step(x, y, 0.01)[0] for _ in range(3)]
    weights = [w.ravel() for block in pupil.weights().values() for w in block.values()]
    return np.concatenate([losses, pupil.scores(x).ravel(), *weights])


@pytest.mark.parametrize("middle", [ReLU(), BatchNorm()])
def test_a_batch_in_parts_teaches_what_the_whole_does(middle, cut_finely):
    network = Network((2, 6, 6), [CONV, middle, CONV, *HEAD])
    whole = trained(network)
    cut_finely()
    assert_allclose(trained(network, threads=2), whole, atol=1e-5)


@pytest.mark.parametrize("middle", [Dropout(), BatchNorm()])
def test_the_result_does_not_depend_on_the_cores(middle, cut_finely):
    cut_finely()
    network = Network((2, 6, 6), [CONV, middle, CONV, *HEAD])
    alone = trained(network)
    for threads in (2, 3, 8):
        assert_array_equal(trained(network, threads), alone)


def test_a_plugin_with_a_training_step_sees_whole_batches(cut_finely):
    sizes = set()

    class Watcher(Dropout, id="test.watcher"):
        def training(self, rng, x):
            sizes.add(len(x))
            return self, {}

    cut_finely()
    trained(Network((2, 6, 6), [CONV, Watcher(), *HEAD]), threads=2)
    assert sizes == {11}


def test_a_failure_in_any_part_names_its_block(cut_finely):
    class Picky(Layer, id="test.picky"):
        def forward(self, x):
            if len(x) == 3:
                raise ValueError("three")
            return x

    cut_finely()
    with pytest.raises(StudioError, match=r"Picky: .*three"):
        trained(Network((2, 6, 6), [Picky(), *HEAD]), threads=2)
