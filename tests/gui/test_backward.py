"""The backward view and its close-up, as they are drawn."""

from functools import partial

import numpy as np
import onnx
import pytest

from cnnstudio import Network
from cnnstudio.cli import main
from cnnstudio_layers import Conv, Dense, Flatten, Sigmoid, Softmax
from support.differences import Wave, loss_by_formula, slope
from support.networks import random_network
from support.sums import worked_out


def backward(user):
    user.click(user.window.views.switch.buttons[2])
    return user.window.views.bar


def test_a_click_chooses_the_answer_and_the_gradient_starts_as_p_minus_y(studio):
    user = studio("lenet")
    p, bar = user.shown("Softmax").astype(float), backward(user)
    user.click(user.cell("Softmax", 8))
    assert bar.answer.currentText() == "8" and bar.loss.text() == f"loss {-np.log(p[8]):.4g}"
    np.testing.assert_allclose(user.shown("Dense 3"), p - np.eye(10)[8], atol=1e-6)
    user.click(user.cell("Dense 3", 8))
    assert user.window.status.readout.text().startswith("Dense 3, position 8: gradient −")
    user.click(user.window.views.switch.buttons[0])
    assert user.shown("ReLU").min() == 0


@pytest.mark.parametrize("seed", range(6))
def test_what_is_drawn_and_written_agrees_with_finite_differences(studio, seed):
    rng = np.random.default_rng(seed)
    network = random_network(rng, head=True).insert(0, Conv(filters=3, padding="same"), Wave())
    network = network.insert(len(network.blocks), Dense(units=3), Softmax())
    user = studio(Network(network.input, []))
    user.session.edit("build", lambda _: network)
    backward(user)
    user.window.views.backprop.choose_class(1)
    user.settle()
    loss = partial(loss_by_formula, network, user.session.trace.outputs[0], 1)
    drawn = [(i, None, user.diagram.figure(i).values) for i in network.ids[1:-1]]
    for block_id, name, values in drawn:
        cell = np.unravel_index(np.abs(values).argmax(), values.shape)
        if (due := slope(loss, block_id, name, cell)) is not None:
            assert values[cell] == pytest.approx(due, rel=5e-3, abs=1e-6)
    for block_id in network.ids[1:]:
        user.session.select([block_id])
        user.window.views.show_close_up()
        user.settle()
        assert user.board.sums
        for line in user.board.sums:
            left, right = worked_out(line)
            assert left == pytest.approx(right, rel=0.25, abs=0.03), line


def test_the_blackboard_learns_one_step_and_undo_takes_it_back(studio):
    user = studio("blackboard")
    start, x, y = user.network, user.shown("Input")[0], user.shown("MaxPool").item()
    row, column = np.unravel_index(user.shown("Conv").argmax(), (2, 2))
    bar = backward(user)
    user.enter(bar.numbers, "4")
    gradient = 2 * (y - 4) * x[row : row + 3, column : column + 3]
    beside = user.diagram.kernels(user.column("Conv"), of_gradient=True)
    np.testing.assert_array_equal(beside.values[0], gradient)

    user.double_click(user.cell("Conv", 0, row, column))
    user.click(user.in_close_up("gradient", 0, 2, 1))
    user.click(user.in_close_up("input gradient", 0, row + 1, column + 2))
    kernel = start.block("Conv").weights["kernel"][0, 0]
    rule, update = map(worked_out, user.board.sums)
    assert rule == (2 * (y - 4) * kernel[1, 2],) * 2
    assert update == pytest.approx((kernel[2, 1] - 0.01 * gradient[2, 1],) * 2)
    assert user.board.figures["weighted"].values.sum() == gradient[2, 1]

    user.keys("Esc")
    user.click(bar.learn)
    np.testing.assert_allclose(
        user.network.block("Conv").weights["kernel"][0, 0], kernel - 0.01 * gradient, atol=1e-6
    )
    after = (user.network(x[None]).item() - 4) ** 2
    assert bar.loss.text() == f"loss {(y - 4) ** 2:.4g} → {after:.4g}"
    assert any(text.startswith("moved") for text in user.words())
    user.keys("Ctrl+Z")
    assert user.network is start and "→" not in bar.loss.text()


def test_relu_is_a_gate_and_a_pool_sends_all_to_its_winner(studio):
    user = studio("blackboard")
    conv = user.shown("Conv")[0].copy()
    backward(user)
    dy = user.shown("MaxPool").item()
    np.testing.assert_array_equal(user.shown("ReLU")[0], dy * (conv == conv.max()))
    user.double_click(user.cell("MaxPool", 0, 0, 0))
    np.testing.assert_array_equal(user.board.figures["shares"].values[0], dy * (conv == conv.max()))
    user.window.views.close_up.blocks.setCurrentRow(2)
    user.click(user.in_close_up("output", 0, *np.unravel_index(conv.argmin(), (2, 2))))
    assert f"The input was −{-conv.min():g}, so the gate is shut." in user.words(user.close_up)


def test_a_sample_that_was_learned_from_is_no_longer_a_test(studio):
    user = studio(Network((1, 16), [Flatten(), Dense(units=3)], classes=["start", "middle", "end"]))
    user.window.sets.open("spikes")
    user.accept_reading()
    strip = user.window.data.browser.strip
    strip.chosen.emit(5)
    user.settle()
    data, index, bar = user.window.sets.data, strip.indices[5], backward(user)
    assert bar.answer.currentText() == f"{data.label_text(index)} (its label)"
    user.keys("F7")
    assert np.flatnonzero(data.among(user.network.trained_on)).tolist() == [index]


def test_vanishing_gradients_show_while_it_trains(studio, qtbot):
    deep = [each for _ in range(6) for each in (Dense(units=4), Sigmoid())]
    user = studio(Network((1, 16), [Flatten(), *deep, Dense(units=3)], samples="spikes"))
    user.keys("F6")
    qtbot.waitUntil(lambda: bool(user.diagram.showing.gauges), timeout=30_000)
    gauges = user.diagram.showing.gauges
    first, last = (gauges[user.network.id_of(name)] for name in ("Dense", "Dense 7"))
    assert first.gradient < last.gradient / 100 and {*last.words} <= {*user.words()}
    user.keys("Shift+F5")
    qtbot.waitUntil(lambda: not user.diagram.showing.gauges, timeout=30_000)


def test_advice_points_at_its_block_and_its_fix_is_one_step(studio, qtbot):
    user = studio("lenet")
    advice, start = user.window.views.advice, user.network
    user.drag(user.layer("Softmax"), user.gap(len(user.names)))
    qtbot.waitUntil(advice.isVisible)
    user.settle()
    assert "another softmax" in advice.text.text() and "!" in user.words()
    user.click(advice.fix)
    qtbot.waitUntil(advice.isHidden)
    assert len(user.names) == len(start.blocks)


def test_input_output_and_target_stand_together(studio):
    user = studio("denoiser")
    comparison = user.window.views.comparison
    comparison.catch_up()
    figures = comparison.figures
    clean = user.session.computed.values
    np.testing.assert_array_equal(figures["target"].values, clean)
    errors = [np.mean((figures[name].values - clean) ** 2) for name in ("output", "input")]
    assert errors[0] < errors[1] / 2
    assert comparison.viewport().visibleRegion().boundingRect() == comparison.rect()
    [written] = [text for text in user.words(comparison) if text.startswith("error")]
    assert float(written.split()[1]) == pytest.approx(errors[0], rel=0.05)


def test_the_lesson_s_figures(studio):
    user = studio("blackboard")
    bar = backward(user)
    user.enter(bar.numbers, "8")
    assert bar.about.text().endswith("2 × (10 − 8) = 4.")
    user.click(bar.learn)
    assert user.network.block("Conv").weights["kernel"][0, 0, 2, 0] == pytest.approx(0.84)
    assert bar.loss.text() == "loss 4 → 0.3136"
    user.keys("Ctrl+Z")
    user.enter(bar.rate, "0.1")
    user.click(bar.learn)
    assert bar.loss.text() == "loss 4 → 64"
    dead = user.network.block("Conv").weights["kernel"]
    user.click(bar.learn)
    np.testing.assert_array_equal(user.network.block("Conv").weights["kernel"], dead)


def test_the_blackboard_shows_its_bias_and_its_kernel_opens_the_sum(studio):
    user = studio("blackboard")
    assert "bias 1" in user.words()
    user.click(user.spot("kernel"))
    assert user.window.views.stage is user.close_up and user.board.sums


def test_an_imported_model_asks_how_its_pixels_are_scaled(studio, qtbot, tmp_path):
    path = tmp_path / "plain.onnx"
    assert main(["convert", "tiny-digits", str(path)]) == 0
    model = onnx.load(path)
    del model.metadata_props[:]
    onnx.save(model, path)
    user = studio(str(path))
    advice = user.window.views.advice
    qtbot.waitUntil(advice.isVisible)
    user.click(advice.fix)
    assert user.network.input.white == 255
    qtbot.waitUntil(advice.isHidden)
