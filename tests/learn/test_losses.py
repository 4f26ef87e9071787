import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnnstudio import Network, StudioError
from cnnstudio.learn.losses import BinaryCrossEntropy, CrossEntropy, SquaredError, loss_for
from cnnstudio_layers import Dense, Flatten, Softmax

CLASSES = np.array([0, 1, 1, 0])


@pytest.mark.parametrize(
    ("kind", "width", "targets"),
    [
        (CrossEntropy, 3, CLASSES),
        (BinaryCrossEntropy, 1, CLASSES),
        (BinaryCrossEntropy, 3, CLASSES),
        (SquaredError, 2, np.arange(8.0).reshape(4, 2)),
    ],
)
def test_the_gradient_is_the_slope_of_the_loss(kind, width, targets):
    loss, scores = kind(0), np.random.default_rng(0).normal(size=(4, width))
    slopes = [
        (loss(scores + nudge, targets)[0] - loss(scores - nudge, targets)[0]) / 2e-6
        for nudge in 1e-6 * np.eye(scores.size).reshape(-1, *scores.shape)
    ]
    assert_allclose(loss(scores, targets)[1].ravel(), slopes, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "scores", "target"),
    [(CrossEntropy, [[5e3, -5e3]], 1), (BinaryCrossEntropy, [[1e4]], 0)],
)
def test_a_confident_mistake_has_its_true_loss_and_a_full_gradient(kind, scores, target):
    loss, gradient = kind(0)(np.float32(scores), np.array([target]))
    assert loss == pytest.approx(1e4)
    assert gradient[0, 0] == pytest.approx(1)


def test_a_softmax_before_a_last_flatten_is_still_folded_in():
    network = Network((4,), [Dense(units=2), Softmax(), Flatten()])
    assert loss_for(network, CLASSES) == CrossEntropy(network.id_of("Dense"))


def test_a_softmax_of_one_number_is_refused():
    with pytest.raises(StudioError, match="never changes"):
        loss_for(Network((4,), [Dense(units=1), Softmax()]), CLASSES)
