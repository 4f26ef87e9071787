"""The numbers that are shown: formulas and the table of blocks."""

import math
import re

import numpy as np
import pytest

from cnnstudio import Network
from cnnstudio.core.arrays import bytes_text, compact
from cnnstudio.core.formulas import formulas
from cnnstudio.core.summary import block_rows, mlp_row, total_row
from cnnstudio_layers import BatchNorm, Conv, Dense, Dropout, Flatten, MaxPool, ReLU
from support.networks import random_network

AS_PYTHON = str.maketrans(
    {"⌊": "floor(", "⌈": "ceil(", "⌋": ")", "⌉": ")", "−": "-", "×": "*", "·": "*", ",": ""}
)


def sections(network, key):
    return dict(formulas(network.block(key).layer, network.steps[key]))


def test_every_shown_sum_is_true():
    rng, checked = np.random.default_rng(0), 0
    for _ in range(60):
        network = random_network(rng)
        for block in network.blocks:
            shown = sections(network, block.id)
            del shown["Computes"]
            for line in (line for lines in shown.values() for line in lines if " = " in line):
                plain = re.sub(r"height: |width: | cells| \(all padding\)", "", line)
                left, right = plain.translate(AS_PYTHON).split(" = ")
                assert eval(left, {"floor": math.floor, "ceil": math.ceil}) == int(right), line
                checked += 1
    assert checked > 500


def test_a_convolution_shows_its_own_numbers():
    shown = sections(Network((1, 28, 28), [Conv()]), 1)
    assert shown["Size"][0] == "1×28×28 → 8×26×26"
    assert shown["Size"][-1] == "⌊(28 − 3 + 0) / 1⌋ + 1 = 26"
    assert shown["Parameters"] == ["kernel + bias", "8×1×3×3 + 8 = 80"]
    assert shown["MACs"] == ["5,408 cells × 9 = 48,672"]


def test_a_small_dropout_rate_is_not_rounded_away():
    assert "0.5%" in sections(Network((4,), [Dropout(rate=0.005)]), 1)["Computes"][0]


def test_a_block_that_does_not_fit_has_no_formulas_and_an_empty_row():
    network = Network((1, 8), [Conv(), Dense(), ReLU()])
    assert sections(network, 2) == {}
    assert block_rows(network)[2].cells() == ("ReLU", "", "0", "0", "0 B", "")
    assert total_row(block_rows(network)).parameters == 32


def test_57_parameters_against_an_mlp_of_643():
    layers = [Conv(filters=4), MaxPool(), Conv(filters=2), MaxPool(), Flatten(), Dense(units=3)]
    network = Network((1, 16), layers)
    assert [row.parameters for row in block_rows(network)] == [16, 0, 26, 0, 0, 15]
    assert (network.parameters, mlp_row(network, 32).parameters) == (57, 643)


def test_macs_leave_out_the_bias():
    network = Network((1, 28, 28), [Conv(bias=False), ReLU(), MaxPool(), Flatten(), Dense()])
    total = total_row(block_rows(network))
    assert (total.parameters, total.macs) == (13_602, 62_192)
    assert total.memory == sum(y.nbytes for y in network.trace(np.ones((1, 28, 28))).values())


def test_stored_weights_are_shown_apart():
    assert block_rows(Network((64, 2), [BatchNorm()]))[0].cells()[2] == "128 + 128 stored"


@pytest.mark.parametrize(
    ("count", "text", "size"),
    [(999, "999", "999 B"), (62_192, "62.2 k", "62.2 kB"), (999_600, "1 M", "1 MB")],
)
def test_large_counts_are_shortened(count, text, size):
    assert (compact(count), bytes_text(count)) == (text, size)
