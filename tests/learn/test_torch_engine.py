"""The PyTorch engine is held to the NumPy one. No test here needs a GPU."""

import os
import sys
from dataclasses import astuple

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnnstudio import Layer, Network, StudioError, load, read_dataset, train
from cnnstudio.learn.events import Finished, Progress, Snapshot, with_weights
from cnnstudio.learn.learner import Learner
from cnnstudio.learn.loop import Training
from cnnstudio.learn.settings import Settings
from cnnstudio_layers import BatchNorm, Conv, Dense, Dropout, Flatten, ReLU, Sigmoid, Softmax
from support.exported import random_case
from support.learning import Wall, bumps, small
from support.maps import boxes
from support.networks import random_batch

peers = pytest.mark.peers
SEEDS = range(300 if os.getenv("CNNSTUDIO_THOROUGH") else 20)


class Noisy(Layer, id="test.noisy"):
    def forward(self, x):
        return x

    def training(self, rng, x):
        return Dropout().training(rng, x)

    def export(self, op, x):
        return x


@pytest.fixture(autouse=True)
def on_the_cpu(request, monkeypatch):
    """A GPU rounds differently, so the comparisons are made on the CPU wherever they run."""
    if request.node.get_closest_marker("peers"):
        import torch

        monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
        monkeypatch.setattr(torch.backends.mps, "is_available", lambda: False)


def learning_case(seed, dropout=False):
    """A random network that learns, with a batch and targets of the kind that it predicts."""
    rng, network = np.random.default_rng(seed), random_case(seed)[0]
    if not dropout:  # the engines draw other masks
        for block in network.blocks:
            if isinstance(block.layer, Dropout):
                network = network.with_options(block.id, rate=0.0)
    x, is_map = random_batch(rng, network, 6), len(network.output_shape) > 1
    network = network.insert(len(network.blocks), Conv(kernel=1) if is_map else Dense(units=3))
    if not is_map and seed % 2:
        return network.with_task("classes", "abc"), x, np.arange(6) % 3
    y = rng.normal(size=(6, *network.output_shape)).astype(np.float32)
    return network.with_task("maps" if is_map else "numbers", ()), x, y


def assert_same_weights(one, other, **tolerance):
    for ours, theirs in zip(one.blocks, other.blocks, strict=True):
        for name, values in ours.weights.items():
            assert_allclose(theirs.weights[name], values, err_msg=ours.name, **tolerance)


def both(network, data, **settings):
    """Trains with each engine, holds one to the other, and gives PyTorch's result."""
    ours, theirs = (train(network, data, engine=e, **settings) for e in ("numpy", "torch"))
    for a, b in zip(ours.history, theirs.history, strict=True):
        assert_allclose(*(np.array(astuple(record)[:-1], float) for record in (b, a)), 2e-3)
    assert_same_weights(ours.network, theirs.network, rtol=1e-3, atol=2e-4)
    assert ours.message == theirs.message
    assert ours.network.input == theirs.network.input
    assert_allclose(ours.network.trained_on.samples, theirs.network.trained_on.samples, 0)
    return theirs


@peers
@pytest.mark.parametrize("seed", SEEDS)
def test_each_step_is_the_numpy_engines_on_any_network(seed):
    from cnnstudio.learn.torch_engine import TorchLearner

    network, x, y = learning_case(seed)
    settings = Settings(optimizer="sgd", weight_decay=0.1, momentum=0.5)
    ours, theirs = (kind(network, settings, x[:2]) for kind in (Learner, TorchLearner))
    rate = 0.01 / max(1, ours.step(x, y, 0)[0])
    theirs.step(x, y, 0)
    for _ in range(3):
        expected, found = (learner.step(x, y, rate, True) for learner in (ours, theirs))
        assert found[0] == pytest.approx(expected[0], rel=1e-4)
        assert_allclose(found[1], expected[1], atol=2e-4 * max(1, np.abs(expected[1]).max()))
    assert theirs.sizes.keys() == ours.sizes.keys()
    for block_id, sizes in ours.sizes.items():
        assert theirs.sizes[block_id] == pytest.approx(sizes, rel=0.01, abs=1e-4)
    theirs.scores(x, as_in_training=True)  # which must leave the statistics alone
    trained = [with_weights(network, learner.weights()) for learner in (ours, theirs)]
    assert_same_weights(*trained, rtol=1e-4, atol=1e-5)
    scores = trained[1].task.scores(trained[1].trace(x))
    assert_allclose(theirs.scores(x), scores, atol=2e-4 * max(1, np.abs(scores).max()))


def body(*end, shape=(1, 16)):
    # A bias before batch norm has a gradient of pure rounding error, which Adam would follow.
    return Network(shape, [Conv(filters=4, padding="same", bias=False), BatchNorm(), ReLU(), *end])


@peers
@pytest.mark.parametrize("optimizer", ["adam", "sgd"])
def test_classes_with_augmentation_decay_and_class_weights(optimizer):
    x, y = bumps(90)
    keep = (y == 0) | (np.arange(90) < 20)
    network = body(Flatten(), Dense(units=2), Softmax())
    settings = {"shift": 1, "noise": 0.05, "class_weights": True, "weight_decay": 0.05}
    result = both(network, (x[keep], y[keep]), epochs=5, optimizer=optimizer, **settings)
    assert result.network.block("BatchNorm").weights["mean"].any()
    assert "PyTorch trains on the CPU, as it finds no GPU." in result.notes


@peers
def test_numbers_in_their_own_units():
    x, _ = bumps()
    y = (5000 + 300 * x[:, 0, 3]).astype(np.float32)
    result = both(body(Flatten(), Dense(units=1)), (x, y), epochs=8)
    assert abs(result.network(x).mean() - y.mean()) < 200


@peers
@pytest.mark.parametrize("are_masks", [False, True])
def test_maps_and_masks(are_masks):
    x, masks = boxes(24)
    y = masks if are_masks else (masks / 2).astype(np.float32)
    end = (
        [Conv(filters=3, kernel=1), Softmax()]
        if are_masks
        else [Conv(filters=1, kernel=1), Sigmoid()]
    )
    result = both(body(*end, shape=(1, 16, 16)), (x, y), epochs=3, flip=True, batch_size=8)
    assert bool(result.validation.iou) == are_masks


@peers
@pytest.mark.parametrize("flip", [False, True])
def test_fine_tuning_leaves_the_frozen_blocks_alone(flip):
    network = small(Dropout())
    result = both(network, bumps(), epochs=3, fine_tune=True, flip=flip)
    assert result.network.block("BatchNorm").weights == network.block("BatchNorm").weights


@peers
def test_early_stopping_keeps_the_same_epoch():
    x, _ = bumps()
    y = np.random.default_rng(1).integers(2, size=len(x))
    result = both(body(Flatten(), Dense(units=2)), (x, y), epochs=60, patience=2, validation=0.3)
    assert len(result.history) < 60


@peers
def test_batch_norm_takes_batches_of_one():
    network = Network((1, 16), [Flatten(), Dense(units=4), BatchNorm(), Dense(units=2)])
    both(network, bumps(12), epochs=1, batch_size=1, optimizer="sgd")


@peers
def test_dropout_follows_the_seed_and_leaves_the_callers_generator_alone():
    import torch

    before, threads = torch.get_rng_state(), torch.get_num_threads()
    with torch.no_grad():
        first, again, plain = (
            train(small(Dropout(rate=rate)), bumps(), epochs=2, engine="torch").network
            for rate in (0.5, 0.5, 0.0)
        )
    assert first == again
    assert first.block("Dense").weights != plain.block("Dense").weights
    assert (torch.get_rng_state() == before).all()
    assert torch.get_num_threads() == threads


@peers
def test_dropout_drops_its_share_and_keeps_the_mean():
    from cnnstudio.learn.torch_engine import TorchLearner

    network = Network((2,), [Dense(units=5000), Dropout(rate=0.2)], predicts="numbers")
    x = np.ones((2, 2), np.float32)
    learner = TorchLearner(network, Settings(), x)
    factors = learner.scores(x, as_in_training=True) / learner.scores(x)
    assert (factors == 0).mean() == pytest.approx(0.2, abs=0.02)
    assert_allclose(factors[factors != 0], 1.25, 1e-5)


@peers
def test_it_steps_shows_and_stops():
    training = Training(
        load("spikes"), read_dataset("spikes"), Settings(engine="torch"), threads=99
    )
    progress, snapshot = training.advance(show=True)
    assert (type(progress), type(snapshot)) == (Progress, Snapshot)
    kept = {name: values.copy() for name, values in snapshot.weights[1].items()}
    training.advance()
    end = training.stop()
    assert isinstance(end, Finished)
    assert end.validation.accuracy > 0.5
    assert_allclose(snapshot.weights[1]["kernel"], kept["kernel"], 0)
    assert (end.weights[1]["kernel"] != kept["kernel"]).any()


@peers
def test_a_run_that_diverges_says_so():
    with pytest.raises(StudioError, match="diverged"):
        train(small(), bumps(), engine="torch", optimizer="sgd", learning_rate=1e12)


@peers
def test_a_full_gpu_keeps_the_last_epoch(monkeypatch):
    import torch

    def full(*_):
        raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2 GiB.\nMore.")

    def fill(event):
        if getattr(event, "record", None):
            monkeypatch.setattr(torch.autograd, "backward", full)

    with pytest.warns(RuntimeWarning, match="smaller batch size. The weights of epoch 1 are kept"):
        result = train(small(), bumps(), epochs=3, engine="torch", on_event=fill)
    assert result.network != small()


@peers
def test_a_blocks_name_is_never_run():
    network = small().rename("Conv", "x = 1 / 0 #\n{0}").rename("Dense", "train")
    assert train(network, bumps(), epochs=1, engine="torch").history


@peers
def test_nothing_to_learn_is_said():
    network = small()
    for block in network.blocks:
        network = network.with_block(block.id, frozen=True)
    with pytest.raises(StudioError, match="Nothing can be trained"):
        train(network, bumps(), engine="torch")


@peers
@pytest.mark.parametrize(
    ("cuda", "mps", "expected"), [(True, True, "cuda"), (False, True, "mps"), (False, False, "cpu")]
)
def test_the_best_device_is_chosen(cuda, mps, expected, monkeypatch):
    import torch

    from cnnstudio.learn.torch_module import best_device

    monkeypatch.setattr(torch.cuda, "is_available", lambda: cuda)
    monkeypatch.setattr(torch.backends.mps, "is_available", lambda: mps)
    assert best_device().type == expected


@peers
@pytest.mark.parametrize("seed", SEEDS[: len(SEEDS) // 3])
def test_every_tensor_is_on_the_device_and_in_float32(seed, monkeypatch):
    """PyTorch's meta device stands in for a GPU: it has shapes and types, but no numbers."""
    import torch
    from torch.utils._python_dispatch import TorchDispatchMode
    from torch.utils._pytree import tree_leaves

    from cnnstudio.learn import torch_module
    from cnnstudio.learn.torch_engine import TorchLearner

    class Strict(TorchDispatchMode):
        def __torch_dispatch__(self, function, types, arguments=(), keywords=None):
            given = [t for t in tree_leaves((arguments, keywords)) if torch.is_tensor(t)]
            if function is torch.ops.aten._to_copy.default and str(keywords.get("device")) == "cpu":
                return torch.ones(given[0].shape, dtype=given[0].dtype)
            if any(t.is_meta for t in given):
                # A GPU takes single numbers and indices from the CPU, and nothing else.
                assert all(t.is_meta or not (t.ndim and t.is_floating_point()) for t in given)
                assert all(t.dtype != torch.float64 for t in given), "MPS has no float64"
            return function(*arguments, **(keywords or {}))

    monkeypatch.setattr(torch_module, "best_device", lambda: torch.device("meta"))
    monkeypatch.setattr(torch_module.TorchModule, "generator", lambda *_: torch.Generator())
    network, x, y = learning_case(seed, dropout=True)
    with Strict():
        learner = TorchLearner(network, Settings(optimizer=("adam", "sgd")[seed % 2]), x)
        learner.step(x, y, 0.1, True)
        learner.restore(weights := learner.weights())
        assert learner.is_finite()
        assert learner.scores(x, as_in_training=True).shape == learner.scores(x).shape
    assert all((values == 1).all() for values in weights[network.ids[-1]].values())


def test_without_pytorch_it_says_what_to_do_before_it_reads_the_data(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(StudioError, match="needs PyTorch, which is not installed"):
        train(small(), "no such file", engine="torch")


def test_a_pytorch_that_does_not_load_is_named(tmp_path, monkeypatch):
    (tmp_path / "torch.py").write_text("raise OSError('libcudnn.so is missing')")
    monkeypatch.syspath_prepend(tmp_path)
    for name in ("torch", "cnnstudio.learn.torch_engine"):
        monkeypatch.delitem(sys.modules, name, raising=False)
    with pytest.raises(StudioError, match=r"PyTorch does not load \(OSError: libcudnn"):
        train(small(), bumps(), engine="torch")


@pytest.mark.parametrize(
    ("layer", "words"),
    [(Wall(), "Wall cannot be written as PyTorch.* no export"), (Noisy(), "Noisy works different")],
)
def test_a_block_that_pytorch_cannot_train_is_named_first(layer, words, monkeypatch):
    monkeypatch.setattr("cnnstudio.learn.engines.has_torch", lambda: True)
    events = []
    with pytest.raises(StudioError, match=f"{words}.*choose numpy"):
        train(small(layer), bumps(), engine="torch", on_event=events.append)
    assert not events
