"""Saliency, Grad-CAM and occlusion against finite differences, plain loops and PyTorch."""

import itertools
import re
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Network, StudioError
from cnnstudio.core.block import INPUT
from cnnstudio.learn.attribution import (
    answer_of,
    cam_block,
    class_gradients,
    grad_cam,
    occlusion,
    saliency,
)
from cnnstudio_layers import (
    Add,
    Conv,
    Dense,
    Flatten,
    GlobalAveragePool,
    LogSoftmax,
    MaxPool,
    ReLU,
    Sigmoid,
    Softmax,
    Upsample,
)
from support.learning import Wall
from support.networks import random_batch, random_network
from support.oracles import loop_trace, numeric_gradient

SHAPES = [(2, 12), (2, 8, 6)]
METHODS = [saliency, grad_cam, occlusion]


def residual(shape, *end, branch=None):
    conv = Conv(filters=3, kernel=3, padding="same")
    middle = [conv, branch or ReLU(), Add(), MaxPool(size=2)]
    network = Network(shape, [conv, *middle, Flatten(), Dense(units=4), *end])
    return network.wire("Add", network.ids[3], "Conv")


def traced(network, seed=0):
    return network.trace(random_batch(np.random.default_rng(seed), network, 1))


def for_each_output(method, trace):
    maps = [method(trace, output) for output in range(4)]
    assert np.any(maps)
    return maps


def looped_score(network, x, output):
    return loop_trace(network, x)[network.blocks[-1].name][0, output].mean()


@pytest.mark.parametrize("shape", SHAPES)
def test_saliency_is_the_steepest_slope_over_the_channels(shape):
    network = residual(shape)
    trace = traced(network)
    x = trace.batch.astype(float)
    slopes = numeric_gradient(lambda: looped_score(network, x, 2), x, range(x.size))
    assert_allclose(class_gradients(trace, 2)[INPUT].ravel(), slopes, atol=1e-5)
    assert_allclose(saliency(trace, 2), np.abs(slopes).reshape(shape).max(0), atol=1e-5)


@pytest.mark.parametrize("seed", range(25))
def test_any_network_is_explained_at_any_block(seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng)
    network = network.insert(len(network.blocks), Flatten(), Dense(units=2))
    trace = traced(network, seed)
    x = trace.batch.astype(float)
    cells = rng.choice(x.size, 3)
    slopes = numeric_gradient(lambda: looped_score(network, x, 1), x, cells)
    assert_allclose(class_gradients(trace, 1)[INPUT].ravel()[cells], slopes, 1e-2, 1e-4)
    cams = [grad_cam(trace, 1, block_id) for block_id in network.ids]
    for heat in (saliency(trace, 1), occlusion(trace, 1), *cams):
        assert heat.shape == network.input.shape[1:] and np.isfinite(heat).all()


@pytest.mark.peers
@pytest.mark.parametrize("shape", SHAPES)
def test_gradients_saliency_and_grad_cam_match_pytorch(shape):
    import torch
    from torch.nn import functional

    network, rank = residual(shape, LogSoftmax()), len(shape) - 1
    trace = traced(network)
    conv, pool = (getattr(functional, f"{name}{rank}d") for name in ("conv", "max_pool"))

    def weights(name):
        return [torch.tensor(values) for values in network.block(name).weights.values()]

    for output in range(4):
        maps = {"Input": torch.tensor(trace.batch, requires_grad=True)}
        maps["Conv"] = conv(maps["Input"], *weights("Conv"), padding=1)
        maps["Conv 2"] = conv(maps["Conv"], *weights("Conv 2"), padding=1)
        maps["Add"] = maps["Conv 2"].relu() + maps["Conv"]
        maps["MaxPool"] = pool(maps["Add"], 2)
        score = functional.linear(maps["MaxPool"].flatten(1), *weights("Dense"))[0, output]
        gradients = torch.autograd.grad(score, list(maps.values()))
        assert_allclose(saliency(trace, output), gradients[0][0].abs().amax(0), atol=1e-5)
        for (name, values), gradient in zip(maps.items(), gradients, strict=True):
            block_id = network.id_of(name)
            assert_allclose(class_gradients(trace, output)[block_id], gradient, atol=1e-5)
            mean = gradient.mean(list(range(2, 2 + rank)), keepdim=True)
            cam = (mean * values.detach()).sum(1, keepdim=True).relu()
            cam = functional.interpolate(cam, shape[1:], mode=["linear", "bilinear"][rank - 1])
            assert_allclose(grad_cam(trace, output, block_id), cam[0, 0], atol=1e-5)


def test_a_max_pool_passes_the_gradient_to_its_winners_alone():
    trace = Network((1, 6), [MaxPool(size=2)]).trace([[1, 3, 5, 5, 4, 2]])
    assert_allclose(class_gradients(trace, 0)[INPUT], np.array([[[0, 1, 1, 0, 1, 0]]]) / 3)


def test_grad_cam_keeps_only_evidence_for_the_class():
    network = Network((1, 3), [GlobalAveragePool(), Dense(units=2)])
    trace = network.with_weights("Dense", matrix=[[-3], [3]]).trace([[1, 2, 3]])
    assert_array_equal(grad_cam(trace, 0), [0, 0, 0])
    assert_allclose(grad_cam(trace, 1), [1, 2, 3])


@pytest.mark.parametrize("at", [6, 10, 16])
@pytest.mark.parametrize("more", [[], [Upsample(factor=3)]])
def test_grad_cam_lies_over_its_cause_though_the_maps_have_lost_their_edges(at, more):
    network = Network((1, 24), [Conv(filters=1, kernel=9, stride=2), *more, GlobalAveragePool()])
    trace = network.with_weights("Conv", kernel=[[np.eye(9)[4]]]).trace([np.eye(24)[at]])
    heat = grad_cam(trace, 0)
    assert np.average(np.arange(24), weights=heat) == pytest.approx(at, abs=0.01)


def test_grad_cam_falls_back_on_the_last_maps():
    network = residual((2, 12), Softmax())
    asked = [None, network.id_of("Dense"), network.id_of("Softmax"), 999, network.id_of("Add")]
    names = [network.name_of(cam_block(network, each)) for each in asked]
    assert names == ["MaxPool"] * 4 + ["Add"]
    assert cam_block(network.remove("Flatten")) == network.id_of("MaxPool")


@pytest.mark.parametrize("shape", SHAPES)
def test_occlusion_of_a_small_input_covers_one_position_at_a_time(shape):
    network = residual(shape)
    x = traced(network).batch.astype(float)
    if len(shape) == 3:
        x[..., [0, -1], :] = x[..., [0, -1]] = 0.25
    fill = np.median(x[0], 1) if len(shape) == 2 else 0.25
    drops = np.zeros(shape[1:])
    for position in np.ndindex(shape[1:]):
        covered = x.copy()
        covered[0, :, *position] = fill
        drops[position] = looped_score(network, x, 1) - looped_score(network, covered, 1)
    assert_allclose(occlusion(network.trace(x), 1), drops, atol=1e-5)


def test_occlusion_of_a_larger_image_averages_patches_that_overlap_by_half():
    network = Network((1, 28, 28), [Conv(filters=2), ReLU(), Flatten(), Dense(units=2)])
    x = np.pad(np.random.default_rng(0).random((1, 8, 8)), [(0, 0), (14, 6), (4, 16)])
    drops, covers = np.zeros((2, 28, 28))
    for top, left in itertools.product(range(0, 25, 2), repeat=2):
        patch, covered = np.s_[..., top : top + 4, left : left + 4], x.copy()
        covered[patch] = 0
        drops[patch] += network(x)[0, 1] - network(covered)[0, 1]
        covers[patch] += 1
    heat = occlusion(network.trace(x), 1)
    assert_allclose(heat, drops / covers, atol=1e-5)
    assert not heat[:10].any()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("end", [[Softmax()], [LogSoftmax()], [Sigmoid()], [Softmax(), Flatten()]])
def test_the_score_is_read_before_it_becomes_a_probability(method, end):
    expected = for_each_output(method, traced(residual((2, 12))))
    assert_allclose(for_each_output(method, traced(residual((2, 12), *end))), expected, atol=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_the_input_is_explained_as_the_first_block_gets_it(method):
    plain = residual((2, 12))
    trace = traced(plain.with_input(normalise="standard", mean=1.0, deviation=2.0))
    expected = for_each_output(method, plain.trace(trace.outputs[INPUT]))
    assert_allclose(for_each_output(method, trace), expected, atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
def test_a_block_without_backward_is_named_even_beside_a_skip_arc(shape):
    network = residual(shape, branch=Wall())
    trace = traced(network)
    for ask in (class_gradients, saliency, lambda *a: grad_cam(*a, network.id_of("Conv"))):
        with pytest.raises(StudioError, match="No gradient passes back through Wall"):
            ask(trace, 0)
    without = traced(network.remove("Wall"))
    for method in (grad_cam, occlusion):
        assert_allclose(for_each_output(method, trace), for_each_output(method, without), atol=1e-6)


def test_a_flat_input_has_saliency_and_occlusion_but_no_grad_cam():
    network = Network((3,), [Dense(units=1)]).with_weights("Dense", matrix=[[2, -1, 0]])
    trace = network.trace([1, 3, 5])
    assert_allclose(saliency(trace, 0), [2, 1, 0])
    assert_allclose(occlusion(trace, 0), [2, -3, 0])
    with pytest.raises(StudioError, match="flat list"):
        grad_cam(trace, 0)


@pytest.mark.parametrize("method", [class_gradients, *METHODS])
def test_what_cannot_be_explained_is_refused_with_the_cause(method):
    network = residual((2, 12))
    for trace, output, cause in [
        (traced(network), 4, "no output 4"),
        (traced(network), -1, "no output -1"),
        (network.trace(np.ones((2, 2, 12))), 0, "One sample"),
        (traced(network.remove("Flatten")), 0, "Dense: "),
        (traced(network.with_weights("Dense", bias=[np.inf] * 4)), 0, "not a finite"),
    ]:
        with pytest.raises(StudioError, match=cause):
            method(trace, output)


def test_the_manuals_examples_run():
    page = (Path(__file__).parents[2] / "docs" / "explaining.md").read_text("utf-8")
    names = {}
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), names)
    assert len(names["best"].found) == 5 and len(names["shifts"]) == 15


@pytest.mark.parametrize("classes", [(), ("faulty", "sound")])
def test_either_answer_of_a_single_sigmoid_is_explained(classes):
    blocks = [Conv(filters=1, kernel=1), ReLU(), GlobalAveragePool(), Dense(units=1), Sigmoid()]
    network = Network((1, 8, 8), blocks, classes=classes)
    network = network.with_weights("Conv", kernel=[[[[1]]]], bias=[0])
    network = network.with_weights("Dense", matrix=[[-105.6]], bias=[2])
    patch = np.zeros((8, 8), np.float32)
    patch[1:3, 4:6] = 1
    trace = network.trace(patch[None])
    assert trace.output.item() == pytest.approx(0.01, abs=1e-3) and answer_of(trace) == 0
    assert answer_of(network.trace(np.zeros((1, 8, 8)))) == 1
    for method in METHODS:
        assert_array_equal(method(trace, 0) > 0, patch > 0)
    assert not grad_cam(trace, 1).any()
    assert_allclose(occlusion(trace, 1), -occlusion(trace, 0))
    assert_allclose(class_gradients(trace, 1)[INPUT], -class_gradients(trace, 0)[INPUT])
    with pytest.raises(StudioError, match="from 0 to 1"):
        saliency(trace, 2)


def test_a_single_number_is_explained_as_it_is():
    network = Network((3,), [Dense(units=1)]).with_weights("Dense", matrix=[[1, -2, 3]])
    assert_allclose(class_gradients(network.trace(np.ones(3)), 0)[INPUT], [[1, -2, 3]])
