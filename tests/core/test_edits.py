import os
import subprocess
import sys

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from cnnstudio import Network, StudioError
from cnnstudio.core.chain import excerpt
from cnnstudio.core.limits import MAX_BLOCKS
from cnnstudio_layers import Add, Clip, Conv, Dense, Flatten, MaxPool, Pad, ReLU, Tanh
from support.networks import random_edit, random_network, random_weights


def wiring(network):
    return {
        block.name: [network.name_of(source) for source in network.steps[block.id].sources]
        for block in network.blocks
    }


@pytest.fixture
def residual():
    network = Network((2, 8), [ReLU(), Conv(filters=2, padding="same"), Add()])
    return network.wire("Add", "Conv", "ReLU")


@pytest.fixture
def trained():
    network = Network((1, 8, 8), [Conv(), Flatten(), Dense()])
    rng = np.random.default_rng(0)
    for key in (1, 3):
        network = network.with_weights(key, **random_weights(rng, network.steps[key].specs))
    return network


def test_an_inserted_block_joins_the_chain_and_leaves_arcs_alone(residual):
    assert wiring(residual.insert(1, Tanh()).insert(3, ReLU())) == {
        "ReLU": ["Input"],
        "Tanh": ["ReLU"],
        "Conv": ["Tanh"],
        "ReLU 2": ["Conv"],
        "Add": ["ReLU 2", "ReLU"],
    }
    assert len(residual.blocks) == 3


def test_an_arc_from_a_removed_block_starts_at_its_source(residual):
    assert wiring(residual.remove("ReLU")) == {"Conv": ["Input"], "Add": ["Conv", "Input"]}
    assert residual.remove(1, 2, 3).output_shape == (2, 8)


def test_moving_keeps_ids_and_drops_arcs_that_would_point_back(residual):
    assert residual.move("Conv", 0).ids == (0, 2, 1, 3)
    assert residual.move(["ReLU", "Conv"], 3).ids == (0, 3, 1, 2)
    assert residual.move("Conv", 1) == residual.move("Conv", 2) == residual
    assert wiring(residual.move("ReLU", 3))["Add"] == ["Conv"]


def test_a_pasted_residual_unit_skips_round_itself(residual):
    pasted = residual.insert(3, *excerpt(residual.blocks, {2, 3}))
    assert wiring(pasted)["Add 2"] == ["Conv 2", "Add"]
    assert pasted.block("Conv 2").weights == residual.block("Conv").weights
    assert excerpt(residual.blocks, set()) == ()


@pytest.mark.parametrize(
    ("edit", "words"),
    [
        (lambda n: n.wire("Conv", "Add"), "only blocks that come before"),
        (lambda n: n.wire("Conv", "Conv"), "only blocks that come before"),
        (lambda n: n.rename("Conv", " ReLU "), "already named"),
        (lambda n: n.rename("Conv", "Input"), "already named"),
        (lambda n: n.rename("Conv", " "), "needs a name"),
        (lambda n: n.remove("Pool"), "The blocks are: Input, ReLU, Conv, Add"),
        (lambda n: n.remove("Input"), "not a layer"),
        (lambda n: n.insert(0, ReLU), r"such as ReLU\(\)"),
        (lambda n: n.insert(0, *[ReLU()] * MAX_BLOCKS), "past the limit"),
        (lambda n: n.with_options("Conv", size=3), "no option 'size'"),
        (lambda n: n.with_weights("Conv", kernel=[1]), r"kernel \(2×2×3\)"),
        (lambda n: n.with_input(shape=(1, 1, 8, 8)), "without the batch"),
        (lambda n: n.with_input(shape=(3, 9000, 9000)), "past the limit"),
        (lambda n: n.with_input(mean=(1, 2, 3)), "3 values for 2 channel"),
        (lambda n: Network(16), "shape must be a list"),
        (lambda n: Network((1, 4), seed=0.5), "seed must be a whole number"),
    ],
)
def test_an_impossible_edit_says_why(residual, edit, words):
    with pytest.raises(StudioError, match=words):
        edit(residual)


def test_one_more_filter_keeps_the_others_and_their_dense_weights(trained):
    grown = trained.with_options("Conv", filters=9)
    for name, old in trained.block("Conv").weights.items():
        assert_array_equal(grown.block("Conv").weights[name][:8], old)
    assert grown.block("Conv").weights["kernel"][8].all()
    old = trained.block("Dense").weights["matrix"]
    assert_array_equal(grown.block("Dense").weights["matrix"][:, : 8 * 36], old)


@pytest.mark.parametrize(
    "there_and_back",
    [
        lambda n: n.with_options(1, filters=2).with_options(1, filters=8),
        lambda n: n.with_options(1, bias=False).with_options(1, bias=True),
        lambda n: n.with_options(1, kernel=99).with_options(1, kernel=3),
        lambda n: n.with_input(shape=(3, 20)).with_input(shape=(1, 8, 8)),
        lambda n: n.insert(1, MaxPool()).remove("MaxPool"),
        lambda n: n.move("Dense", 0).move("Dense", 3),
    ],
)
def test_taking_an_edit_back_restores_the_weights(trained, there_and_back):
    assert there_and_back(trained) == trained


def test_unchanged_weights_are_shared_and_read_only(trained):
    kernel = trained.block("Conv").weights["kernel"]
    assert trained.with_options("Dense", units=3).block("Conv").weights["kernel"] is kernel
    assert not kernel.flags.writeable


def test_new_weights_depend_on_the_seed_and_the_block_alone():
    def kernel(seed, key):
        return Network((8, 9), [Conv(), Conv()], seed=seed).block(key).weights["kernel"].tolist()

    assert kernel(0, 1) != kernel(0, 2) and kernel(0, 1) != kernel(1, 1)
    code = (
        "from cnnstudio import Network; from cnnstudio_layers import Conv;"
        "print(Network((8, 9), [Conv()]).block(1).weights['kernel'].tolist())"
    )
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.check_output([sys.executable, "-c", code], env=environment, text=True)
    assert printed.strip() == str(kernel(0, 1))


@pytest.mark.parametrize(
    ("shape", "layer", "label", "output"),
    [
        ((1, 4, 4), Dense(), "Insert Flatten", (10,)),
        ((1, 4, 9), Conv(kernel=5), "Shrink the kernel to 4×5", (8, 1, 5)),
        ((1, 6), Conv(kernel=5, dilation=2), "Shrink the kernel to 3", (8, 2)),
        ((1, 2), MaxPool(size=3), "Shrink the size to 2", (1, 1)),
        ((1, 8), MaxPool(padding=2), "Remove the padding", (1, 4)),
        ((6, 8), Conv(groups=4), "Set groups to 2", (8, 6)),
        ((1, 8), Conv(kernel=(3, 5)), "Set it for 1D", (8, 4)),
        ((1, 4, 4), Pad(padding=((1, 2),)), "Set it for 2D", (1, 7, 7)),
        ((4,), Clip(low=7), "Swap the limits", (4,)),
    ],
)
def test_one_click_mends_a_block(shape, layer, label, output):
    network = Network(shape, [layer])
    fix = network.steps[1].fault.fix
    assert (fix.label, network.apply_fix(1, fix).output_shape) == (label, output)


def test_an_inserted_fix_takes_over_the_arc():
    network = Network((1, 8), [Conv(), Dense()]).wire("Dense", "Input")
    mended = network.apply_fix("Dense", network.steps[2].fault.fix)
    assert wiring(mended) == {"Conv": ["Input"], "Flatten": ["Input"], "Dense": ["Flatten"]}


def test_a_lone_add_offers_the_skip_round_the_last_convolution():
    network = Network((2, 8), [Tanh(), Conv(filters=2, padding="same"), ReLU(), Add()])
    assert wiring(network.apply_fix(4, network.steps[4].fault.fix))["Add"] == ["ReLU", "Tanh"]


def test_every_offered_fix_ends_the_fault_that_offered_it():
    rng, offered = np.random.default_rng(0), 0
    for _ in range(30):
        network = random_network(rng)
        for _ in range(8):
            network = random_edit(rng, network)
            for key, step in network.steps.items():
                if step.fault and step.fault.fix:
                    assert network.apply_fix(key, step.fault.fix).steps[key].fault != step.fault
                    offered += 1
    assert offered > 20


@pytest.mark.parametrize(
    "layers",
    [
        [Flatten(), Dense(units=1_000_000)],
        [Pad(padding=60_000)],
        [Conv(padding=60_000, stride=60_000)],
    ],
)
def test_a_block_too_large_for_memory_is_refused_before_it_runs(layers):
    network = Network((1, 28, 28), layers)
    assert "past the limit" in network.steps[len(layers)].fault.message
