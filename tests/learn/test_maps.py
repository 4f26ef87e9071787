"""Training autoencoders, denoisers and U-Nets."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Network, StudioError, load, read_dataset, starting_network, train
from cnnstudio.cli import main
from cnnstudio.data.perturb import Perturbation
from cnnstudio.data.sets import examples_for
from cnnstudio.learn.augment import training_batch
from cnnstudio.learn.learner import Learner
from cnnstudio.learn.settings import Settings
from cnnstudio.project.project import Project
from cnnstudio.project.state import Computed, Origin, Source, State
from cnnstudio.project.target import target_of
from cnnstudio_layers import Concat, Conv, Dense, Flatten, MaxPool, Resize, Sigmoid, Softmax, Tanh
from support.maps import boxes, write

X, MASKS = boxes(60)
ONE_HOT = np.eye(3, dtype=np.float32)[MASKS].transpose(0, 3, 1, 2)
BINARY = 1 - ONE_HOT[:, :1]
INPUTS = X[:, None] / np.float32(255)
ENDINGS = {
    "values": ([], "", INPUTS),
    "brightness": ([Sigmoid()], "", INPUTS),
    "logit": ([], "ab", BINARY),
    "sigmoid": ([Sigmoid()], "ab", BINARY),
    "logits": ([], "abc", ONE_HOT),
    "softmax": ([Softmax()], "abc", ONE_HOT),
}


def u_net(ending):
    link, classes, targets = ENDINGS[ending]
    down = [Conv(filters=2, padding="same"), Tanh(), MaxPool(), Conv(filters=2, padding="same")]
    up = [Resize(method="nearest"), Concat(), Conv(filters=targets.shape[1], kernel=1), *link]
    network = Network((1, 16, 16), [*down, *up], classes=classes, predicts="maps")
    return network.wire("Concat", "Resize", "Tanh"), targets


def command(capsys, *words):
    assert main([*map(str, words), "--json"]) == 0
    return json.loads(capsys.readouterr().out)


@pytest.mark.parametrize("ending", ENDINGS)
def test_each_losss_gradient_is_that_of_finite_differences(ending):
    network, targets = u_net(ending)
    task, flat = network.task, targets[:2].reshape(2, -1)
    scores, direction = np.random.default_rng(0).normal(size=(2, *flat.shape))
    above, below = (task.loss(scores + by * direction, flat)[0] for by in (1e-5, -1e-5))
    slope = (task.loss(scores, flat)[1] * direction).sum()
    assert slope == pytest.approx((above - below) / 2e-5, rel=1e-5)


@pytest.mark.peers
@pytest.mark.parametrize("ending", ENDINGS)
def test_twenty_steps_give_pytorchs_losses_and_weights(ending):
    torch = pytest.importorskip("torch")
    f, (network, targets) = torch.nn.functional, u_net(ending)
    theirs = {
        block.id: [torch.tensor(block.weights[n], requires_grad=True) for n in ("kernel", "bias")]
        for block in network.blocks
        if block.weights
    }
    first, second, third = theirs.values()
    optimiser = torch.optim.Adam([*first, *second, *third], 0.01)
    learner = Learner(network, Settings(), INPUTS[:2])
    losses = {
        "values": f.mse_loss,
        "brightness": lambda scores, y: f.mse_loss(scores.sigmoid(), y),
        "logits": f.cross_entropy,
        "softmax": f.cross_entropy,
    }
    for part in np.split(np.arange(60), 20):
        skip = f.conv2d(torch.tensor(INPUTS[part]), *first, padding=1).tanh()
        deep = f.interpolate(f.conv2d(f.max_pool2d(skip, 2), *second, padding=1), scale_factor=2)
        scores = f.conv2d(torch.cat([deep, skip], 1), *third)
        measure = losses.get(ending, f.binary_cross_entropy_with_logits)
        loss = measure(scores, torch.tensor(targets[part]))
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
        ours = learner.step(INPUTS[part], targets[part], 0.01)[0]
        assert ours == pytest.approx(loss.item(), rel=1e-4)
    for block, (kernel, _) in theirs.items():
        assert_allclose(learner.weights()[block]["kernel"], kernel.detach(), atol=1e-4)


@pytest.mark.parametrize("classes", [2, 3])
def test_the_starting_network_learns_masks_and_its_iou_is_its_own(classes):
    x, masks = boxes(20, seed=1)
    masks, data = masks.clip(0, classes - 1), read_dataset((X, MASKS.clip(0, classes - 1)))
    result = train(starting_network(data), data, test=(x, masks), epochs=30, batch_size=8)
    output = result.network(x)
    found = output.argmax(1) if classes > 2 else output[:, 0] > 0.5
    pairs = [(found == c, masks == c) for c in range(classes)]
    assert_allclose([*result.test.iou.values()], [(a & b).sum() / (a | b).sum() for a, b in pairs])
    assert result.test.baseline_iou == pytest.approx((masks == 0).mean() / classes)
    assert result.test.mean_iou > 0.9


def test_maps_of_large_numbers_are_learned_and_scored_in_their_own_units():
    clean = 2000 + 300 * np.sin(np.arange(32) / 3 + np.arange(200)[:, None, None])
    noisy = clean + np.random.default_rng(0).normal(0, 100, clean.shape)
    data, test = read_dataset((noisy[:160], clean[:160])), (noisy[160:], clean[160:])
    result = train(starting_network(data), data, test=test, epochs=40)
    error, baseline = (np.square(y - test[1]).mean() for y in (result.network(test[0]), test[0]))
    assert (result.test.loss, result.test.baseline_loss) == pytest.approx((error, baseline), 1e-3)
    assert error < baseline / 3


def test_an_autoencoder_gets_no_skip_arcs_and_may_end_in_a_dense():
    data = read_dataset((X, MASKS), target="input")
    assert all(len(step.sources) < 2 for step in starting_network(data).steps.values())
    flat = Network((1, 16, 16), [Flatten(), Dense(units=8), Dense(units=256)])
    history = train(flat, data, epochs=100, batch_size=8, flip=True).history
    assert history[-1].loss < history[0].loss / 2


@pytest.mark.parametrize("change", [{"flip": True}, {"shift": 3}, {"zoom": 0.3, "rotation": 40}])
def test_a_target_moves_with_its_input_and_gets_no_noise(change):
    data = read_dataset((BINARY, BINARY), task="masks")
    examples, rng = examples_for(starting_network(data), data), np.random.default_rng(0)
    inputs, targets = training_batch(examples, np.arange(60), Settings(noise=0.01, **change), rng)
    assert np.abs(targets - BINARY).mean() > 0.02
    assert 0 < np.abs(inputs - targets).max() < 0.06
    assert targets.min() == 0


def test_labels_are_no_target_for_maps_and_the_message_says_what_is():
    with pytest.raises(StudioError, match="set the target to input"):
        train(load("denoiser"), "digits")


def test_the_commands_read_train_and_score_masks_and_the_file_remembers(tmp_path, capsys):
    folder, model = tmp_path / "boxes", tmp_path / "m.cnn"
    write(folder, "images/{}.png", X)
    write(folder, "masks/{}.png", MASKS)
    said = command(capsys, "data", folder)
    assert (said["task"], said["classes"]) == ("maps", ["background", "1", "2"])
    trained = command(capsys, "train", "starter", folder, "-o", model, "--epochs", 8)
    scored = command(capsys, "run", model, folder)
    assert scored["unseen"] == trained["validation"]
    project = Project.open(model)
    assert project.runs[0].validation.iou == trained["validation"]["iou"]
    assert project.open_data().data.target.classes == ("background", "1", "2")


def test_the_denoiser_shows_a_noisy_digit_restores_it_and_trains_on():
    project = Project.open("denoiser")
    computed = Computed.of(project.state, None)
    target = target_of(computed, project.open_data())
    assert_array_equal(target, computed.values)
    noisy, restored = computed.trace.batch[0], computed.trace.output[0]
    error = np.square(restored - target).mean()
    assert error < np.square(noisy - target).mean() / 8
    assert project.network.task.score_of(restored, target) == f"error {error:.3g}"
    held = project.train(epochs=1).validation
    assert (held.samples, held.loss < held.baseline_loss / 10) == (500, True)


def test_run_adds_no_noise_to_pictures_that_it_is_given_to_restore(tmp_path, capsys):
    write(tmp_path, "{}.png", pixels := X[:3].repeat(2, 1).repeat(2, 2)[:, :28, :28])
    assert_allclose(
        command(capsys, "run", "denoiser", tmp_path)["outputs"], load("denoiser")(pixels), atol=1e-5
    )


def test_the_target_on_show_is_the_samples_own_mask_and_follows_the_sliders(tmp_path):
    np.savez(tmp_path / "a.npz", x=X, y=MASKS)
    network = starting_network(read_dataset(tmp_path / "a.npz"))
    opened = Project(network).open_data(tmp_path / "a.npz")
    source = Source(opened.data.samples, Origin(kind="data"))
    state = State(network, source.samples[4], source, 4, Perturbation(shift=1, noise=0.5))
    target = target_of(Computed.of(state, None), opened)
    assert_array_equal(target, np.roll(ONE_HOT[4], 1, -1))
    assert network.task.score_of(0.1 + 0.7 * target, target) == "IoU 100%"
    assert target_of(Computed.of(State.of(network), None), opened) is None
