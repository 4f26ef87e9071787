import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnnstudio import Network, train
from cnnstudio.learn import reordering
from cnnstudio.learn.events import with_weights
from cnnstudio.learn.learner import Learner
from cnnstudio.learn.settings import Settings
from cnnstudio_layers import (
    Add,
    AveragePool,
    BatchNorm,
    Clip,
    Conv,
    Dense,
    Flatten,
    LeakyReLU,
    MaxPool,
    ReLU,
    Softmax,
)
from support.networks import random_batch, random_network


def learner_for(network, x, y, **settings):
    return Learner(
        network.with_task("numbers" if y.dtype.kind == "f" else "classes"), Settings(**settings), x
    )


@pytest.mark.peers
@pytest.mark.parametrize(("decay", "shards"), [(0, 1), (0.05, 1), (0.05, 3)])
@pytest.mark.parametrize(("optimizer", "rate"), [("sgd", 0.02), ("adam", 0.003)])
def test_twenty_steps_match_pytorch(optimizer, rate, decay, shards, monkeypatch):
    import torch
    from torch.nn import functional

    monkeypatch.setattr(Learner, "_shards_for", lambda *_: shards)
    # A bias before batch norm has a gradient of pure rounding error, which Adam would follow.
    conv = Conv(filters=4, padding="same", bias=False)
    body = [conv, BatchNorm(), ReLU(), conv, BatchNorm(), Add(), ReLU(), MaxPool(size=2)]
    network = Network((2, 8, 8), [*body, Flatten(), Dense(units=3), Softmax()])
    network = network.wire("Add", "BatchNorm 2", "ReLU")
    theirs = {
        block.name: {
            name: torch.tensor(block.weights[name].copy(), requires_grad=spec.trainable)
            for name, spec in network.steps[block.id].specs.items()
        }
        for block in network.blocks
    }
    learned = [w for each in theirs.values() for w in each.values() if w.requires_grad]
    groups = [
        {"params": [w for w in learned if w.ndim > 1], "weight_decay": decay},
        {"params": [w for w in learned if w.ndim == 1], "weight_decay": 0},
    ]
    if optimizer == "sgd":
        rule = torch.optim.SGD(groups, rate, momentum=0.9)
    else:
        rule = torch.optim.AdamW(groups, rate)

    def stage(x, number):
        w = theirs[f"BatchNorm{number}"]
        x = functional.conv2d(x, theirs[f"Conv{number}"]["kernel"], padding=1)
        return functional.batch_norm(x, w["mean"], w["variance"], w["scale"], w["shift"], True)

    rng = np.random.default_rng(0)
    xs, ys = rng.normal(size=(20, 16, 2, 8, 8)).astype(np.float32), rng.integers(3, size=(20, 16))
    learner = learner_for(network, xs[0], ys[0], optimizer=optimizer, weight_decay=decay)
    for x, y in zip(xs, ys, strict=True):
        first = stage(torch.tensor(x), "").relu()
        pooled = functional.max_pool2d((stage(first, " 2") + first).relu(), 2)
        scores = functional.linear(pooled.flatten(1), *theirs["Dense"].values())
        loss = functional.cross_entropy(scores, torch.tensor(y))
        rule.zero_grad()
        loss.backward()
        rule.step()
        assert learner.step(x, y, rate)[0] == pytest.approx(loss.item(), rel=1e-5)
    for block in with_weights(network, learner.weights()).blocks:
        for name, values in block.weights.items():
            assert_allclose(values, theirs[block.name][name].detach().numpy(), atol=1e-5)


@pytest.mark.parametrize("seed", range(20))
def test_a_small_step_lowers_the_loss_of_any_network(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, head=True)
    network = network.remove(*(b.id for b in network.blocks if b.layer.id.endswith("dropout")))
    network = network.insert(len(network.blocks), Dense(units=3))
    x, y = random_batch(rng, network, 6), np.arange(6) ** 2 % 3
    learner = learner_for(network, x, y, optimizer="sgd")
    assert learner.step(x, y, 1e-3)[0] > learner.step(x, y, 0)[0]
    trained = with_weights(network, learner.weights())
    assert_allclose(learner.scores(x), trained(x), rtol=1e-4, atol=1e-5)


@pytest.mark.parametrize("optimizer", ["sgd", "adam"])
def test_decay_shrinks_matrices_and_spares_biases(optimizer):
    network = Network((2,), [Dense(units=1)]).with_weights(1, matrix=[[1, -2]], bias=[3])
    x, y = np.zeros((1, 2), np.float32), np.float32([3])
    learner = learner_for(network, x, y, optimizer=optimizer, weight_decay=0.5)
    learner.step(x, y, 0.2)
    assert_allclose(learner.weights()[1]["matrix"], [[0.9, -1.8]], rtol=1e-6)
    assert learner.weights()[1]["bias"] == 3


@pytest.mark.parametrize("has_arc", [False, True])
@pytest.mark.parametrize("activation", [ReLU(), LeakyReLU(), Clip(), LeakyReLU(slope=-1.0)])
@pytest.mark.parametrize("pool", [MaxPool(), MaxPool(size=3, stride=2, padding=1), AveragePool()])
def test_pooling_first_changes_no_step(pool, activation, has_arc, monkeypatch):
    arc = [pool, Add()] if has_arc else []
    layers = [Conv(filters=3), activation, pool, *arc, Flatten(), Dense(units=2)]
    network = Network((2, 8, 8), layers)
    if has_arc:
        network = network.wire(4, 2).wire("Add", 3, 4)
    is_swapped = reordering.pooling_first(network).blocks[1].layer == pool
    is_monotonic = getattr(activation, "slope", 1) > 0
    assert is_swapped == (isinstance(pool, MaxPool) and is_monotonic and not has_arc)
    data = np.random.default_rng(0).normal(size=(16, 2, 8, 8)), np.arange(16) % 2

    def kernel():
        return (
            train(network, data, epochs=3, optimizer="sgd").network.block("Conv").weights["kernel"]
        )

    swapped = kernel()
    monkeypatch.setattr("cnnstudio.learn.learner.pooling_first", lambda network: network)
    np.testing.assert_allclose(swapped, kernel(), atol=1e-6)
