import itertools

import numpy as np
import onnx
import pytest

from cnnstudio import InputSpec, Network, export
from cnnstudio.formats.onnx_out import own_network
from cnnstudio.registry.catalogue import catalogue
from cnnstudio_layers import AveragePool, Conv, Dropout, Function, MaxPool, Pad, Sigmoid, Upsample
from support import networks
from support.cortex_m4 import CORTEX_M4
from support.exported import (
    STRICT,
    assert_same,
    command,
    random_case,
    run_c,
    run_onnx,
    run_pytorch,
)


def alone(kind, rank):
    rng = np.random.default_rng([rank, networks.KINDS.index(kind)])
    shape = (6,) if kind == "Dense" else (4, 6, 8)[: rank + 1]
    network = Network(shape, [networks.random_layer(rng, kind, shape)])
    if network.blocks[0].layer.many:
        network = network.insert(0, Sigmoid())
        return network.wire(kind, 0, "Sigmoid")
    return network.with_weights(1, **networks.random_weights(rng, network.steps[1].specs))


def awkward():
    """Functions, last windows that would start in the padding, a dead end, and no block at all."""
    for name in Function.options["function"].choices:
        yield Network((5,), [Sigmoid(), Function(function=name)])
    for padding, last in itertools.product((1, ((0, 1), (1, 0))), (MaxPool, AveragePool)):
        yield Network((1, 5, 6), [last(size=2, padding=padding, ceil_mode=True)])
    yield Network((1, 5, 6), [AveragePool(size=2, padding=1, ceil_mode=True, count_padding=False)])
    yield Network((1, 5), [Upsample(factor=41)])
    yield Network((1, 5), [Conv(), Pad(), MaxPool(size=3)])
    yield Network((1, 5), [Conv(), Dropout(), Sigmoid()]).wire("Sigmoid", 0)
    yield Network((3,))


@pytest.fixture(scope="module")
def cases():
    rng = np.random.default_rng(0)
    fixed = [alone(kind, 1 + i % 2) for i, kind in enumerate(networks.KINDS)]
    found = [(each, networks.random_batch(rng, each)) for each in (*fixed, *awkward())]
    for normalise in ("standard", "standard by channel", "peak"):
        x = np.stack([np.full((2, 300), 0.1), np.zeros((2, 300)), 1e4 + rng.random((2, 300))])
        found.append((Network(InputSpec(shape=(2, 300), normalise=normalise)), x.astype("f4")))
    return found + [random_case(seed) for seed in range(12)]


@pytest.mark.parametrize("opset", [None, 13])
def test_onnx_gives_our_outputs_and_comes_back_block_for_block(cases, opset, tmp_path):
    for network, x in cases:
        assert_same(run_onnx(network, x, tmp_path, opset), network, x, network)
        assert own_network(onnx.load(tmp_path / "net.onnx"), catalogue().layers) == network


def test_c_gives_our_outputs_under_the_sanitizers_all_linked_together(cases, tmp_path):
    for found, (network, x) in zip(run_c(cases, tmp_path), cases, strict=True):
        assert_same(found, network, x, network)


@pytest.mark.peers
def test_pytorch_gives_our_outputs(cases, tmp_path):
    for network, x in cases:
        assert_same(run_pytorch(network, x, tmp_path), network, x, network)


@pytest.mark.peers
def test_c_builds_for_cortex_m4_with_no_double_and_no_heap(cases, tmp_path):
    sources = [export(network, tmp_path / f"n{i}.c")[0] for i, (network, _) in enumerate(cases)]
    command(
        "arm-none-eabi-gcc",
        *STRICT,
        *CORTEX_M4,
        "-O2",
        "-Wdouble-promotion",
        "-c",
        *sources,
        cwd=tmp_path,
    )
    needed = command("arm-none-eabi-nm", "-u", *tmp_path.glob("*.o"))
    assert b"expf" in needed and b"alloc" not in needed and b"__aeabi_d" not in needed
