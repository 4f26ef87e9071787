"""The close-up's figures and sums, held to plain loops."""

import numpy as np
import pytest

from cnnstudio import Layer, Network, Window
from cnnstudio.registry.catalogue import catalogue
from cnnstudio_layers import AveragePool, BatchNorm, Conv, ReLU
from support.sums import worked_out


def values(user, name):
    return user.board.figures[name].values[0]


def test_the_blackboard_sum_is_written_out_and_follows_a_typed_kernel(studio):
    user = studio("blackboard")
    x, weights = user.shown("Input")[0], user.network.block("Conv").weights
    kernel, bias = weights["kernel"][0, 0].copy(), weights["bias"][0]
    user.double_click(user.cell("Conv", 0, 1, 0))
    assert not user.canvas.isVisible() and not user.window.inspector.isVisible()
    np.testing.assert_array_equal(values(user, "patch"), x[1:, :3])
    np.testing.assert_array_equal(values(user, "products"), x[1:, :3] * kernel)
    assert worked_out(*user.board.sums) == ((x[1:, :3] * kernel).sum() + bias,) * 2

    user.click(user.in_close_up("kernel", 0, 1, 1))
    user.type("5")
    user.keys("Right")
    kernel[1, 1] = 5
    assert worked_out(*user.board.sums) == ((x[1:, 1:] * kernel).sum() + bias,) * 2
    user.keys("Ctrl+Z", "Esc")
    assert user.canvas.isVisible() and user.network.block("Conv").weights is weights


@pytest.mark.parametrize("seed", range(6))
def test_partial_maps_and_the_bias_add_up(studio, seed):
    rng = np.random.default_rng(seed)
    stride, dilation, padding, groups = (int(n) for n in rng.integers([1, 1, 0, 1], [3, 3, 3, 3]))
    conv = Conv(filters=4, stride=stride, dilation=dilation, padding=padding, groups=groups)
    network = Network((1, 16, 16), [Conv(filters=4, kernel=5), conv], seed=seed)
    user = studio(network.with_weights("Conv 2", bias=rng.normal(size=4)))
    x, y, weights = user.shown("Conv"), user.shown("Conv 2"), user.network.block("Conv 2").weights
    user.double_click(user.cell("Conv 2", 3, 1, 2))
    terms = []
    for index, channel in enumerate(range(4 - 4 // groups, 4)):
        padded, partial = np.pad(x[channel], padding), np.zeros(y.shape[1:])
        for i, j, a, b in np.ndindex(*partial.shape, 3, 3):
            cell = i * stride + a * dilation, j * stride + b * dilation
            partial[i, j] += padded[cell] * weights["kernel"][3, index, a, b]
        np.testing.assert_array_equal(values(user, f"input {channel}"), padded)
        np.testing.assert_allclose(values(user, f"partial {channel}"), partial, atol=1e-5)
        terms.append(partial[1, 2])
    due = sum(terms) + weights["bias"][3]
    assert worked_out(*user.board.sums) == pytest.approx((due, due), abs=0.03)
    user.click(user.in_close_up("partial 2", 0, 0, 0))
    assert values(user, "products").sum() == pytest.approx(terms[-2], abs=1e-5)


def test_many_input_maps_leave_one_row_for_the_rest(studio):
    user = studio(Network((1, 28, 28), [Conv(filters=30), Conv(filters=2)]))
    y = user.shown("Conv 2")[1]
    user.double_click(user.cell("Conv 2", 1, 5, 5))
    rows = [
        f.values[0] for n, f in user.board.figures.items() if n.startswith(("partial", "other"))
    ]
    assert len(rows) < 9
    np.testing.assert_allclose(sum(rows), y, atol=1e-5)


def test_the_kernel_slides_and_a_new_input_shows_at_once(studio, qtbot):
    user = studio("tiny-digits")
    user.double_click(user.cell("Conv", 1, 9, 24))
    user.keys("Space")
    qtbot.waitUntil(lambda: user.window.focus.pinned.cell[1] == 10)
    user.keys("Space", "PgDown")
    user.drag(user.in_close_up("output", 0, 3, 3), user.in_close_up("output", 0, 12, 13))
    x = user.session.trace.outputs[0][0, 0]
    assert user.session.state.sample.name == "digit 1" and x[12:15, 13:16].any()
    np.testing.assert_array_equal(values(user, "patch"), x[12:15, 13:16])


def test_a_max_pool_says_max_and_marks_its_winners(studio):
    user = studio("pooling")
    user.double_click(user.cell("MaxPool", 0, 2))
    assert user.board.sums == ["max(6, 1) = 6"]
    assert np.flatnonzero(user.close_up.found.winners).tolist() == [1, 3, 4, 7, 8]
    user.window.views.close_up.blocks.setCurrentRow(2)
    user.settle()
    assert user.board.sums == ["(6 + 1) / 2 = 3.5"]


def test_an_average_over_padding_is_written_as_it_is_computed(studio):
    user = studio(Network((1, 16), [AveragePool(size=3, stride=1, padding=1)]))
    user.double_click(user.cell("AveragePool", 0, 0))
    assert worked_out(*user.board.sums) == pytest.approx((4 / 3, 4 / 3), abs=0.01)


def test_an_activation_shows_its_curve_with_the_blocks_values_on_it(studio):
    user = studio("spikes")
    user.keys("PgDown")
    x = user.shown("Conv")[2]
    user.double_click(user.cell("ReLU", 2, 5))
    xs, ys = user.close_up.found.curve
    np.testing.assert_array_equal(ys, np.maximum(xs, 0))
    assert xs[0] < x.min() and user.board.sums == ["max(−3, 0) = 0"]


def test_batch_norm_fills_its_formula_in(studio):
    stored = {"scale": [2, -3], "shift": [0.5, 1], "mean": [-0.2, 0.4], "variance": [4, 9]}
    network = Network((1, 16), [Conv(filters=2), BatchNorm()]).with_weights("BatchNorm", **stored)
    user = studio(network)
    due = -3 * (user.shown("Conv")[1, 0] - 0.4) / 3 + 1
    user.double_click(user.cell("BatchNorm", 1, 0))
    assert worked_out(*user.board.sums) == pytest.approx((due, due), rel=2e-3)


def test_flatten_dense_and_softmax(studio):
    user = studio("lenet")
    maps, weights = user.shown("MaxPool 2"), user.network.block("Dense").weights
    scores, blocks = user.shown("Dense 3"), user.window.views.close_up.blocks
    user.double_click(user.card("Flatten"))
    user.click(user.in_close_up("map", 0, 2, 1))
    channel = user.window.focus.pinned.cell[0] // 25
    assert user.board.sums == [f"{channel} × 25 + 2 × 5 + 1 = {channel * 25 + 11}"]
    np.testing.assert_array_equal(values(user, "map"), maps[channel])

    blocks.setCurrentRow(user.names.index("Dense") + 1)
    user.click(user.in_close_up("output", 17))
    products = maps * weights["matrix"][17].reshape(maps.shape)
    np.testing.assert_allclose(user.board.figures["products"].values, products, rtol=1e-6)
    due = products.sum() + weights["bias"][17]
    assert worked_out(*user.board.sums) == pytest.approx((due, due), abs=0.05)
    user.click(user.in_close_up("weights", 3, 1, 4))
    user.type("2")
    assert user.network.block("Dense").weights["matrix"][17, 84] == 2
    user.keys("Ctrl+Z")

    blocks.setCurrentRow(len(user.names))
    user.click(user.in_close_up("output", 6))
    due = np.exp(scores[6]) / np.exp(scores).sum()
    assert worked_out(*user.board.sums) == pytest.approx((due, due), rel=2e-3)


class Difference(Layer, id="test.difference", piecewise_linear=True):
    def output_shape(self, shape):
        return (shape[0], shape[1] - 1)

    def window(self, shape):
        return Window.over(shape, 2)

    def forward(self, x):
        return np.diff(x)

    def backward(self, dy, x, y):
        return -np.diff(dy, prepend=0, append=0)


class Silent(Layer, id="test.silent"):
    def forward(self, x):
        return np.sort(x)


def test_a_third_party_block_gets_what_its_window_and_backward_allow(studio):
    user = studio("stacking")
    user.session.edit("add", lambda network: network.insert(0, Difference(), Silent()))
    last = user.shown("Silent")[0, 14]
    user.double_click(user.cell("Difference", 0, 2))
    assert (values(user, "patch").tolist(), values(user, "kernel").tolist()) == ([1, 3], [-1, 1])
    assert user.board.sums == ["−1 + 3 = 2"]
    user.keys("Esc")
    user.double_click(user.cell("Silent", 0, 14))
    assert user.board.sums == [f"y = {last:g}"]


@pytest.mark.parametrize("shape", [(4, 8, 8), (4, 12), (6,)])
def test_every_block_has_a_close_up(studio, shape):
    user = studio(Network(shape, [ReLU()]))
    page = user.window.views.close_up
    for kind in catalogue().layers.values():
        first = [Conv(filters=4, padding="same")][: len(shape) - 1]
        network = Network(shape, [*first, ReLU(), kind()])
        network = network.wire(network.ids[-1], network.ids[-2], 0) if kind.many else network
        user.session.edit("try", lambda _, network=network: network)
        user.session.select(network.ids[-1:])
        for of_all_maps in (False, True):
            user.window.views.show_close_up(of_all_maps)
            user.settle()
            found, fault = page.stage.found, network.steps[network.ids[-1]].fault
            if fault:
                assert found is None and page.stage.problem == fault.message
            else:
                assert user.board.figures and (of_all_maps or user.board.sums), kind


def test_all_maps_can_be_sorted_and_one_is_enlarged_beside_the_input(studio):
    user = studio("lenet")
    maps, page = user.shown("ReLU 2"), user.window.views.close_up
    user.double_click(user.card("ReLU 2"))
    user.click(page.views.buttons[2])
    user.choose(page.order, "highest mean first")
    order = np.argsort(-maps.mean((1, 2)))
    assert user.board.figures["grid"].tiling.shown == tuple(order)
    user.click(user.in_close_up("grid", order[2], 4, 4))
    np.testing.assert_array_equal(values(user, "enlarged"), maps[order[2]])
    user.drag(user.in_close_up("input", 0, 3, 3), user.in_close_up("input", 0, 24, 20))
    assert not np.array_equal(values(user, "enlarged"), maps[order[2]])


def test_a_signal_is_typed_in_the_inputs_close_up(studio):
    user = studio("spikes")
    user.click(user.spot("Type"))
    user.click(user.in_close_up("input", 0, 9))
    user.type("2.5")
    user.keys("Esc")
    assert user.shown("Input")[0].tolist() == [3, 1, *[0] * 7, 2.5, *[0] * 6]
