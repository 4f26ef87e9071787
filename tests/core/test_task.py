import json

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnnstudio import Layer, Network, StudioError, load, save, train
from cnnstudio.cli import main
from cnnstudio.core.losses import binary_cross_entropy, cross_entropy, squared_error
from cnnstudio.registry.catalogue import catalogue
from cnnstudio_layers import (
    Dense,
    Dropout,
    Flatten,
    HardSigmoid,
    LogSoftmax,
    ReLU,
    Sigmoid,
    Softmax,
    Tanh,
)

CLASSES = np.array([0, 1, 1, 0])


@pytest.mark.parametrize(
    ("kind", "width", "targets"),
    [
        (cross_entropy, 3, CLASSES),
        (binary_cross_entropy, 1, CLASSES),
        (binary_cross_entropy, 3, CLASSES),
        (squared_error, 2, np.arange(8.0).reshape(4, 2)),
    ],
)
def test_the_gradient_is_the_slope_of_the_loss(kind, width, targets):
    loss, scores = kind, np.random.default_rng(0).normal(size=(4, width))
    slopes = [
        (loss(scores + nudge, targets)[0] - loss(scores - nudge, targets)[0]) / 2e-6
        for nudge in 1e-6 * np.eye(scores.size).reshape(-1, *scores.shape)
    ]
    assert_allclose(loss(scores, targets)[1].ravel(), slopes, atol=1e-6)


@pytest.mark.parametrize(
    ("kind", "scores", "target"),
    [(cross_entropy, [[5e3, -5e3]], 1), (binary_cross_entropy, [[1e4]], 0)],
)
def test_a_confident_mistake_has_its_true_loss_and_a_full_gradient(kind, scores, target):
    loss, gradient = kind(np.float32(scores), np.array([target]))
    assert loss == pytest.approx(1e4)
    assert gradient[0, 0] == pytest.approx(1)


class Squash(Layer, id="acme.squash"):
    """A sigmoid as a plugin for 0.1.0 wrote it: it declares nothing."""

    steepness: float = 1.0

    def forward(self, x):
        return 1 / (1 + np.exp(-self.steepness * x))

    def backward(self, dy, x, y):
        return dy * self.steepness * y * (1 - y)


class Soften(Layer, id="acme.soften"):
    temperature: float = 1.0

    def forward(self, x):
        powers = np.exp((x - x.max(1, keepdims=True)) / self.temperature)
        return powers / powers.sum(1, keepdims=True)

    def backward(self, dy, x, y):
        return y * (dy - (dy * y).sum(1, keepdims=True)) / self.temperature


@pytest.fixture(autouse=True)
def plugin(monkeypatch):
    monkeypatch.setitem(catalogue().layers, Squash.id, Squash)


def blobs(classes, count=300):
    rng = np.random.default_rng(0)
    y = np.arange(count) % classes
    return (rng.normal(size=(count, 4)) + 4 * np.eye(4)[y]).astype(np.float32), y


def run(capsys, network, tmp_path, *options, **arrays):
    save(network, tmp_path / "m.cnn")
    np.savez(tmp_path / "d.npz", **arrays)
    assert main(["run", str(tmp_path / "m.cnn"), str(tmp_path / "d.npz"), *options]) == 0
    return capsys.readouterr()


@pytest.mark.parametrize(
    ("ending", "link", "is_folded"),
    [
        ([Softmax()], "softmax", True),
        ([LogSoftmax()], "softmax", True),
        ([Softmax(), Flatten(), Dropout()], "softmax", True),
        ([Soften()], "softmax", True),
        ([Soften(temperature=3)], "softmax", False),
        ([Sigmoid()], "sigmoid", True),
        ([Squash()], "sigmoid", True),
        ([Squash(steepness=4)], "sigmoid", False),
        ([HardSigmoid()], "sigmoid", False),
        ([Tanh()], "", False),
        ([ReLU()], "", False),
    ],
)
def test_the_link_is_found_by_what_it_does(ending, link, is_folded):
    network = Network((4,), [Dense(units=3), *ending])
    assert network.task.link == link
    assert network.task.source == (network.id_of("Dense") if is_folded else network.ids[-1])


@pytest.mark.parametrize(
    ("units", "ending"), [(3, Soften(temperature=3)), (1, Squash(steepness=4))]
)
def test_a_loss_on_probabilities_is_minus_the_log_of_the_right_one(units, ending):
    network = Network((4,), [Dense(units=units), ending], predicts="classes")
    p = network(blobs(2, 4)[0] / 4).astype(float)
    both = p if units > 1 else np.hstack([1 - p, p])
    loss, gradient = network.task.loss(p, CLASSES)
    assert loss == pytest.approx(-np.log(both[range(4), CLASSES]).mean(), 1e-5)
    assert_allclose(network.task.probabilities(p), both, 1e-5)
    nudge = 1e-7 * np.random.default_rng(0).normal(size=p.shape)
    slope = network.task.loss(p + nudge, CLASSES)[0] - loss
    assert (gradient * nudge).sum() == pytest.approx(slope, 1e-3)


@pytest.mark.parametrize("ending", [[Squash()], [Squash(steepness=4)], [Sigmoid()], []])
def test_one_output_scores_the_same_in_training_and_in_run(ending, tmp_path, capsys):
    (x, y), (unseen, labels) = blobs(2), blobs(2, 400)
    unseen = unseen + 0.5
    result = train(
        Network((4,), [Dense(units=1), *ending]),
        (x, y),
        test=(unseen, labels),
        epochs=30,
        learning_rate=0.1,
    )
    found = json.loads(run(capsys, result.network, tmp_path, "--json", x=unseen, y=labels).out)
    assert found["accuracy"] == result.test_accuracy > 0.95
    assert np.mean(np.array(found["predictions"]) == labels.astype(str)) == found["accuracy"]


def test_a_plugins_softmax_with_an_option_is_not_applied_twice():
    ours, theirs, warmer = (
        train(Network((4,), [Dense(units=3), end]), blobs(3), epochs=100, learning_rate=0.03)
        for end in (Softmax(), Soften(), Soften(temperature=2))
    )
    assert theirs.history[-1].loss == ours.history[-1].loss < 0.05
    assert warmer.history[-1].loss < 0.05


def test_a_network_that_predicts_numbers_prints_them(tmp_path, capsys):
    x = np.random.default_rng(0).normal(size=(40, 8)).astype(np.float32)
    trained = train(Network((8,), [Dense(units=640)]), (x, np.tile(x, 80)), epochs=1).network
    autoencoder = Network((640,), [Dense(units=8), Dense(units=640)])
    for network, given in ((trained, x), (autoencoder, np.tile(x, 80))):
        text = run(capsys, network, tmp_path, x=given).out
        assert "Class" not in text and f"{network(given)[0, 0]:.4g}" in text
    assert load(tmp_path / "m.cnn").task.kind == "numbers"


def test_a_guessed_task_is_said_and_can_be_set(tmp_path, capsys):
    network, x = Network((4,), [Dense(units=3)]), blobs(3, 5)[0]
    assert "--task numbers" in run(capsys, network, tmp_path, x=x).err
    out, err = run(capsys, network, tmp_path, "--task", "numbers", "--json", x=x)
    assert (json.loads(out)["predictions"], err) == ([], "")


def test_a_softmax_of_one_number_is_refused():
    with pytest.raises(StudioError, match="never changes"):
        train(Network((4,), [Dense(units=1), Softmax()]), blobs(2))
