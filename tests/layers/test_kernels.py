"""Every built-in layer, with random options, against plain loops and finite differences."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnnstudio.core.arrays import sealed
from cnnstudio.learn.shards import in_lockstep
from cnnstudio_layers import BatchNorm, Conv, Dropout, Function, GlobalMaxPool, MaxPool
from cnnstudio_layers.kernels import correlation, gemm_sizes, row_sums, tiling, winograd
from support.networks import KINDS, Fast, random_case, random_weights
from support.oracles import loop_forward, numeric_gradient

every_layer = pytest.mark.parametrize(("kind", "rank"), [(k, r) for k in KINDS for r in (1, 2)])


both_paths = pytest.mark.parametrize("path", [lambda layer: layer, Fast], ids=["plain", "fast"])


def cases(kind, rank):
    for seed in range(40 if kind in ("Conv", "MaxPool", "AveragePool") else 6):
        rng = np.random.default_rng([seed, rank])
        yield rng, *random_case(rng, kind, rank)


def check_gradients(rng, layer, x, weights, shape, training=False):
    def stepped():
        return layer.training(np.random.default_rng(0), x, **weights)[0] if training else layer

    y = stepped().forward(x, **weights)
    dy = rng.normal(size=y.shape)
    dx = stepped().backward(dy, x, y, **weights)
    found = stepped().gradients(dy, x, y, **weights)
    assert found.keys() == {name for name, spec in layer.weights(shape).items() if spec.trainable}
    pairs = list(zip(x, dx, strict=True)) if layer.many else [(x, dx)]
    for values, gradient in [*pairs, *((weights[name], found[name]) for name in found)]:
        assert gradient.shape == values.shape, layer
        cells = rng.permutation(values.size)[:8]
        slopes = numeric_gradient(
            lambda: (stepped().forward(x, **weights) * dy).sum(), values, cells
        )
        assert_allclose(gradient.flat[cells], slopes, atol=1e-5, rtol=1e-5, err_msg=repr(layer))


def check_fast_convolution(rng, layer, x, weights, shape):
    assert_allclose(Fast(layer).forward(x, **weights), loop_forward(layer, x, weights), atol=1e-10)
    check_gradients(rng, Fast(layer), x, weights, shape)


@both_paths
@every_layer
def test_forward_matches_plain_loops(kind, rank, path):
    for _, layer, x, weights, shape in cases(kind, rank):
        y, expected = path(layer).forward(x, **weights), loop_forward(layer, x, weights)
        assert layer.output_shape(shape) == y.shape[1:] == expected.shape[1:], layer
        # GELU's erf is only as exact as float32.
        assert_allclose(y, expected, atol=1e-6 if kind == "GELU" else 1e-10, err_msg=repr(layer))


@pytest.mark.parametrize("function", Function.options["function"].choices)
def test_each_plain_function_and_its_gradient(function):
    rng, layer = np.random.default_rng(0), Function(function=function)
    x = rng.uniform(0.1, 3, (2, 3, 5))
    assert_allclose(layer.forward(x), loop_forward(layer, x, {}))
    check_gradients(rng, layer, x, {}, (3, 5))


@both_paths
@every_layer
def test_gradients_match_finite_differences(kind, rank, path):
    for rng, layer, *case in cases(kind, rank):
        check_gradients(rng, path(layer), *case)


@pytest.mark.parametrize("kind", ["BatchNorm", "Dropout"])
@pytest.mark.parametrize("rank", [1, 2])
def test_training_gradients_match_finite_differences(kind, rank):
    for case in cases(kind, rank):
        check_gradients(*case, training=True)


@every_layer
def test_read_only_float32_stays_float32(kind, rank):
    for rng, layer, x, weights, _ in list(cases(kind, rank))[:6]:
        x = tuple(map(sealed, x)) if layer.many else sealed(x)
        weights = {name: sealed(values) for name, values in weights.items()}
        stand_in, stored = layer.training(rng, x, **weights)
        for each in (Fast(layer), Fast(stand_in)):
            y = each.forward(x, **weights)
            dx = each.backward(sealed(y), x, sealed(y), **weights)
            found = each.gradients(sealed(y), x, sealed(y), **weights)
            arrays = [y, *(dx if layer.many else [dx]), *found.values(), *stored.values()]
            assert {array.dtype.name for array in arrays} == {"float32"}, layer


@pytest.mark.parametrize("rank", [1, 2])
@pytest.mark.parametrize(("columns", "values"), [(3, 60), (14, 900), (90, 10_000), (999, 999)])
def test_a_convolution_gives_the_same_however_it_is_tiled(rank, columns, values, monkeypatch):
    def sizes(rows):
        return gemm_sizes.Sizes(3, columns, bands=next((n for n in (2, 3) if rows % n == 0), 1))

    monkeypatch.setattr(correlation, "tiling", tiling.tiling.__wrapped__)
    monkeypatch.setattr(tiling, "for_outputs", lambda filters, *_: sizes(filters))
    monkeypatch.setattr(tiling, "for_gradients", lambda _, depth: sizes(depth))
    monkeypatch.setattr(tiling, "_TILE_VALUES", values)
    for rng, layer, x, weights, shape in list(cases("Conv", rank))[:20]:
        check_fast_convolution(rng, layer, x, weights, shape)


@pytest.mark.parametrize("seed", range(25))
def test_a_convolution_by_mixed_rows_gives_the_same(seed, monkeypatch):
    monkeypatch.setattr(winograd, "suits", lambda _, w, *__: w.size[0] == 3)
    rng = np.random.default_rng(seed)
    width, stride, dilation = rng.integers(1, 4, 3)
    sliding = {"kernel": (3, width), "stride": (1, stride), "dilation": (1, dilation)}
    layer = Conv(filters=3, padding=rng.integers(0, 4, (2, 2)), bias=seed % 3 > 0, **sliding)
    shape = (2, *rng.integers((3, 7), 12).tolist())
    x, weights = rng.normal(size=(1 + seed % 4, *shape)), random_weights(rng, layer.weights(shape))
    check_fast_convolution(rng, layer, x, weights, shape)


@pytest.mark.parametrize("seed", range(25))
def test_a_convolution_by_row_sums_gives_the_same(seed, monkeypatch):
    monkeypatch.setattr(row_sums, "suits", lambda *_: True)
    rng = np.random.default_rng(seed)
    sliding = {"kernel": rng.integers(1, 6, 2), "dilation": rng.integers(1, 3, 2)}
    padding, stride = rng.integers(0, 7, (2, 2)), (1, rng.integers(1, 4))
    layer = Conv(filters=3, padding=padding, stride=stride, bias=seed % 3 > 0, **sliding)
    shape = (2, *np.maximum(9 - padding.sum(1), rng.integers(1, 10, 2)).tolist())
    x, weights = rng.normal(size=(1 + seed % 4, *shape)), random_weights(rng, layer.weights(shape))
    check_fast_convolution(rng, layer, x, weights, shape)


@pytest.mark.parametrize("batch", [1, 16])
@pytest.mark.parametrize(("channels", "kernel"), [(64, 3), (48, 5), (130, 1)])
def test_wide_convolutions_keep_float32s_precision(batch, channels, kernel):
    rng, layer = np.random.default_rng(0), Fast(Conv(filters=64, kernel=kernel, padding="same"))
    x = rng.standard_normal((batch, channels, 15, 16), np.float32)
    weights = {n: sealed(w) for n, w in random_weights(rng, layer.weights(x.shape[1:])).items()}
    padded = np.pad(x.astype(float), [(0, 0), (0, 0), *[(kernel // 2,) * 2] * 2])
    patches = np.lib.stride_tricks.sliding_window_view(padded, (kernel, kernel), (2, 3))
    expected = np.einsum("nchwij,fcij->nfhw", patches, weights["kernel"], optimize=True)
    y = layer.forward(x, **weights)
    assert_allclose(y, expected + weights["bias"][:, None, None], atol=3e-5)
    found = layer.gradients(y, x, y, **weights)["kernel"]
    wanted = np.einsum("nchwij,nfhw->fcij", patches, y, optimize=True)
    assert_allclose(found, wanted, atol=1e-5 * abs(wanted).max())
    # Both sides of Σ dy · conv(x) = Σ dx · x.
    assert (layer.backward(y, x, y, **weights) * x).sum() == pytest.approx(
        (y * expected).sum(), 1e-4
    )


def test_a_long_kernel_on_a_long_signal_needs_bounded_memory():
    x, kernel = np.ones((1, 1, 20_000), np.float32), np.ones((1, 1, 500), np.float32)
    tracemalloc.start()
    y = Fast(Conv(filters=1, kernel=500)).forward(x, kernel)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert (y == 500).all()
    assert peak < 10_000_000  # all patches at once take 39 MB


def test_batch_norm_trains_on_the_batch_and_moves_its_statistics():
    x = np.random.default_rng(0).normal(3, 2, (5, 2, 7))
    ones, zeros = np.ones(2), np.zeros(2)
    weights = {"scale": 2 * ones, "shift": -ones, "mean": zeros, "variance": ones}
    stand_in, stored = BatchNorm().training(None, x, **weights)
    y = stand_in.forward(x, **weights)
    assert_allclose([y.mean((0, 2)), y.std((0, 2))], [[-1, -1], [2, 2]], rtol=1e-4)
    assert_allclose(stored["mean"], 0.1 * x.mean((0, 2)))
    assert_allclose(stored["variance"], 0.9 + 0.1 * x.var((0, 2), ddof=1))


@pytest.mark.parametrize("rate", [0, 0.25, 0.9])
def test_dropout_drops_its_share_and_keeps_the_mean(rate):
    x = np.ones((50, 4, 100), np.float32)
    y = Dropout(rate=rate).training(np.random.default_rng(0), x)[0].forward(x)
    assert (y == 0).mean() == pytest.approx(rate, abs=0.01)
    assert_allclose(y[y != 0], 1 / (1 - rate), rtol=1e-6)


@pytest.mark.parametrize("level", [0, 3, 3000])
def test_batch_norm_in_parts_keeps_float32s_precision_far_from_zero(level):
    rng = np.random.default_rng(0)
    x, dy = rng.standard_normal((2, 12, 3, 40, 40), np.float32)
    x[:6, 0] += level  # so that one part is centred first, and the other is not
    x[:, 1] += level
    weights = {name: rng.uniform(1, 2, 3) for name in BatchNorm().weights((3,))}
    whole, stored = BatchNorm().training(None, x.astype(float), **weights)

    def step(part):
        single = {name: sealed(values) for name, values in weights.items()}
        layer, moved = yield from BatchNorm().training_in_parts(None, x[part], **single)
        dx, _ = yield from layer.backward_in_parts(dy[part], x[part], None, **single)
        return layer.forward(x[part], **single), dx, moved["variance"]

    ys, dxs, variances = zip(*in_lockstep([step(slice(6)), step(slice(6, 12))]), strict=True)
    assert_allclose(np.concatenate(ys), whole.forward(x, **weights), atol=1e-5)
    assert_allclose(np.concatenate(dxs), whole.backward(dy, x, None, **weights), 1e-5, 1e-5)
    assert_allclose(variances, [stored["variance"]] * 2, rtol=1e-5)


@pytest.mark.parametrize("space", [(31,), (64,), (75,), (9, 12)])
def test_the_largest_cell_of_a_long_map_is_found_wherever_it_lies(space):
    x = np.random.default_rng(0).normal(size=(40, 5, *space))
    assert (Fast(GlobalMaxPool()).forward(x) == x.reshape(40, 5, -1).max(2)).all()


@pytest.mark.parametrize(("space", "size"), [((8, 6), 2), ((7, 11), (2, 3)), ((13,), 4)])
def test_of_equal_cells_in_a_window_the_first_gets_the_gradient(space, size):
    rng, layer = np.random.default_rng(0), MaxPool(size=size)
    x = rng.integers(3, size=(5, 2, *space)).astype(np.float32)
    dy = rng.standard_normal((y := layer.forward(x)).shape, np.float32)
    assert (Fast(layer).backward(dy, x, y) == layer.backward(dy, x, y)).all()
