import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from cnnstudio import Layer, Network, StudioError, Weight, load, train
from cnnstudio.learn.events import Epoch, Finished, Progress, Started, with_weights
from cnnstudio_layers import Conv, Dense, Flatten, ReLU, Sigmoid
from support.learning import Trouble, Wall, bumps, small


class LogSoftmax(Layer, id="test.log_softmax"):
    def forward(self, x):
        return x - np.logaddexp.reduce(x, 1, keepdims=True)


class Mute(Layer, id="test.mute"):
    def weights(self, shape):
        return {"gain": Weight((1,), 1)}

    def forward(self, x, gain):
        return x * gain

    def backward(self, dy, x, y, gain):
        return dy * gain


def watched(network, data, **settings):
    events = []
    result = train(network, data, on_event=events.append, **settings)
    return result, [event for event in events if isinstance(event, Epoch)], events


def losses(result):
    return [record.loss for record in result.history]


def test_the_defaults_learn_a_tiny_set_and_the_accuracy_is_the_networks_own():
    x, y = bumps(100, seed=1)
    result, _, events = watched(small(), bumps(30), test=(x, y))
    assert result.test_accuracy == (result.network(x).argmax(1) == y).mean() > 0.95
    assert (type(events[0]), type(events[-1])) == (Started, Finished)
    assert events[-1].predictions.of_test
    assert result.network.classes == ("0", "1")


def test_the_seed_alone_decides_the_result_and_the_test_set_has_no_say():
    settings = {"epochs": 6, "reset": True, "noise": 0.1, "shift": 1, "patience": 2}
    x, y = bumps()
    first = train(small(), (x * 50, y), **settings).network
    assert first.input.deviation > 10
    assert first == train(small(), (x * 50, y), test=(x * 999, 1 - y), **settings).network
    assert first.blocks != train(small(), (x * 50, y), seed=1, **settings).network.blocks


@pytest.mark.parametrize("end", [[], [LogSoftmax()]])
def test_the_loss_is_the_same_with_and_without_a_last_softmax(end):
    expected = losses(train(small(), bumps(), epochs=3))
    assert losses(train(small(end=end), bumps(), epochs=3)) == expected


@pytest.mark.parametrize(("end", "threshold"), [([Sigmoid()], 0.5), ([], 0)])
def test_one_output_tells_two_classes_apart(end, threshold):
    x, y = bumps(seed=1)
    result = train(small(outputs=1, end=end), bumps(), test=(x, y), epochs=60)
    assert result.test_accuracy == ((result.network(x)[:, 0] > threshold) == y).mean() > 0.9


@pytest.mark.parametrize(("scale", "offset"), [(1, 0), (1e4, 3e5), (1e-4, 0)])
def test_regression_needs_no_tuning_whatever_the_size_of_the_targets(scale, offset):
    x, other = np.random.default_rng(0).normal(size=(2, 200, 3))
    y, truth = (offset + scale * each @ [0.5, -1, 0.2] for each in (x, other))
    network = Network((3,), [Dense(units=16), ReLU(), Dense(units=1)])
    result = train(network, (x, y), test=(other, truth))
    error = np.mean((result.network(other)[:, 0] - truth) ** 2)
    assert error < 0.02 * y.var()
    assert np.mean((result.network(x)[:, 0] - y) ** 2) < 0.01 * y.var()
    assert result.test_loss == pytest.approx(error, rel=0.01)
    assert result.test_accuracy is result.history[-1].accuracy is None
    assert train(result.network, (x, y), epochs=1).history[0].loss < 0.02 * y.var()


@pytest.mark.parametrize(
    ("schedule", "rates"),
    [("cosine", [1, 0.854, 0.5, 0.146]), ("step", [1, 1, 0.1, 0.01]), ("constant", [1] * 4)],
)
def test_the_learning_rate_follows_the_schedule(schedule, rates):
    result = train(small(), bumps(), epochs=4, schedule=schedule, learning_rate=0.01)
    assert_allclose([100 * record.learning_rate for record in result.history], rates, atol=1e-3)


def test_early_stopping_keeps_the_weights_of_the_lowest_validation_loss():
    labels = np.random.default_rng(0).integers(2, size=60)
    result, epochs, _ = watched(small(), (bumps()[0], labels), patience=3, validation=0.3)
    best = min(epochs, key=lambda epoch: epoch.record.validation_loss)
    assert len(epochs) == best.record.epoch + 3
    assert result.network.blocks == with_weights(small(), best.weights).blocks


def test_frozen_blocks_keep_weights_and_statistics_and_get_no_backward_work(monkeypatch):
    network = small().with_weights("BatchNorm", mean=[1, 0, -1, 0])
    network = network.with_block("Conv", frozen=True).with_block("BatchNorm", frozen=True)
    for layer in (Conv, ReLU, Flatten, Dense):
        monkeypatch.setattr(layer, "backward", lambda *_, **__: 1 / 0)
    x, y = bumps()
    result = train(network, (x, y), epochs=2, validation=0, batch_size=60, weight_decay=0.1)
    assert result.network.blocks[:2] == network.blocks[:2]
    assert result.network.block("Dense") != network.block("Dense")
    assert losses(result)[0] == pytest.approx(-np.log(network(x)[range(60), y]).mean(), rel=1e-5)


def test_reset_draws_new_weights_except_in_frozen_blocks():
    network = train(small(), bumps(), epochs=2).network.with_block("Conv", frozen=True)
    start = watched(network, bumps(), epochs=1, reset=True)[2][0].network
    assert start.block("Conv") == network.block("Conv")
    assert start.block("Dense") == small().block("Dense") != network.block("Dense")


def test_blocks_that_no_gradient_reaches_are_named_and_left_alone():
    network = small(Wall(), Mute())
    result = train(network, bumps(), epochs=2, weight_decay=0.1)
    assert result.notes == (
        "Mute gives no gradient for gain, which will not change.",
        "No gradient passes back through Wall, so Conv, BatchNorm cannot learn.",
    )
    assert result.network.blocks[:5] == network.blocks[:5]


@pytest.mark.parametrize(
    ("network", "cause"),
    [
        (small(end=[Wall()]), "through Wall"),
        (Network((1, 16), [Flatten(), Dense(units=2)]).with_block(2, frozen=True), "frozen"),
        (Network((1, 16), [Flatten()]), "no block has weights"),
    ],
)
def test_it_says_why_nothing_can_be_trained(network, cause):
    with pytest.raises(StudioError, match=f"Nothing can be trained.*{cause}"):
        train(network, bumps())


@pytest.mark.parametrize(("how", "cause"), [("nan", "lower learning rate"), ("raise", "Trouble")])
def test_a_run_that_goes_wrong_keeps_its_last_good_epoch(how, cause):
    with pytest.warns(RuntimeWarning, match=f"{cause}.*epoch 3 are kept"):
        result, epochs, _ = watched(small(Trouble(after=8, how=how)), bumps())
    assert result.failed
    assert result.network == with_weights(result.network, epochs[2].weights)


@pytest.mark.parametrize("validation", [0, 0.1])
def test_weights_that_the_last_step_blew_up_are_not_handed_out(validation):
    with pytest.raises(StudioError, match=r"diverged.*lower learning rate"):
        train(small(), bumps(20), epochs=1, learning_rate=1e6, validation=validation)


def test_ctrl_c_gives_the_completed_epochs():
    epochs = []

    def interrupt(event):
        epochs.extend([event] * isinstance(event, Epoch))
        if len(epochs) == 2:
            raise KeyboardInterrupt

    with pytest.warns(RuntimeWarning, match="Interrupted"):
        result = train(small(), bumps(), on_event=interrupt)
    assert len(result.history) == 2
    assert result.network.blocks == with_weights(small(), epochs[1].weights).blocks


def test_a_bundled_set_is_found_by_name():
    assert train(load("spikes"), "spikes", epochs=1).history[0].validation_accuracy > 0.5


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [({"epoch": 1}, "no option 'epoch'"), ({"test": (np.ones((3, 1, 16)), [0, 1, 2])}, "test set")],
)
def test_mistakes_are_refused_before_training(arguments, cause):
    with pytest.raises(StudioError, match=cause):
        train(small(), bumps(), on_event=pytest.fail, **arguments)


def test_importing_the_package_does_not_load_training():
    code = "import sys, cnnstudio; sys.exit('cnnstudio.learn' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0


def test_auto_shifts_sounds_and_other_signals_not_at_all(tmp_path):
    for label, take in np.ndindex(2, 3):
        wave = np.sin(np.arange(4000 + take) * (label + 1) / 9)
        soundfile.write(tmp_path / f"{label}_me_{take}.wav", wave / 2, 8000)
    notes = train(small(), tmp_path, epochs=1, reset=True).notes
    assert "The samples are sounds, so they vary in shift, gain" in " ".join(notes)
    unshifted = train(small(), bumps(), epochs=1, shift=0).network
    assert train(small(), bumps(), epochs=1).network == unshifted


def test_lenet_learns_real_digits_in_three_epochs(shared):
    data, test = (shared / "mnist" / n for n in ("mnist_5k.csv.gz", "t10k-images-idx3-ubyte.gz"))
    result = train(load("lenet"), data, test=test, reset=True, epochs=3)
    assert "The images are centred figures, so shift is 1." in result.notes
    assert result.test_accuracy > 0.95


def test_the_code_in_the_manual_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "training.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec(page.split("```python")[1].split("```")[0], {})
    assert load("mine.cnn") != load("spikes")


def test_progress_gives_the_size_of_each_blocks_gradients_and_update():
    (x, y), network = bumps(), small().with_block("Conv", frozen=True)
    network = network.remove("BatchNorm")
    _, _, events = watched(network, (x, y), epochs=1, validation=0, batch_size=60, shift=0)
    (sizes,) = (event.sizes for event in events if isinstance(event, Progress))
    dense, features = network.block("Dense"), network.trace(x)["Flatten"]
    errors = (network(x) - np.eye(2)[y]) / len(x)
    gradients = np.append(errors.T @ features, errors.sum(0))
    before, after = (
        np.append(weights["matrix"], weights["bias"])
        for weights in (dense.weights, events[-1].weights[dense.id])
    )
    update = np.linalg.norm(after - before) / np.linalg.norm(before)
    assert sizes == {dense.id: pytest.approx((np.sqrt(np.mean(gradients**2)), update), rel=1e-4)}
