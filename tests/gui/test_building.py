"""Putting a chain together with the mouse and with the keys."""

import numpy as np
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QColor

from cnnstudio import Network
from cnnstudio.gui import theme
from cnnstudio_layers import Add, Conv, Dense, MaxPool, ReLU, Tanh
from support.driver import RIGHT


def by_plain_loops(image, network):
    conv, dense = network.block("Conv").weights, network.block("Dense").weights
    maps = np.zeros((8, 26, 26))
    for f, i, j in np.ndindex(maps.shape):
        maps[f, i, j] = (image[i : i + 3, j : j + 3] * conv["kernel"][f, 0]).sum() + conv["bias"][f]
    pooled = maps.reshape(8, 13, 2, 13, 2).max((2, 4))
    flat = np.maximum(pooled, 0).ravel()
    scores = dense["matrix"] @ flat + dense["bias"]
    shares = np.exp(scores) / np.exp(scores).sum()
    return [maps, pooled, np.maximum(pooled, 0), flat, scores, shares]


def test_a_cnn_dragged_together_shows_what_plain_loops_compute(studio):
    user = studio()
    user.keys("Ctrl+N")
    assert user.names == []
    order = ["Conv", "MaxPool", "ReLU", "Flatten", "Dense", "Softmax"]
    for name, gap in [("Conv", 0), ("ReLU", 1), ("MaxPool", 1), ("Flatten", 3), ("Dense", 4)]:
        user.drag(user.layer(name), user.gap(gap))
    user.drag(user.layer("Softmax"), user.gap(5))
    assert user.names == order

    user.click(user.spot("Clear"))
    assert not user.shown("Input").any()
    user.drag(
        user.cell("Input", 0, 6, 7), user.cell("Input", 0, 6, 20), user.cell("Input", 0, 23, 11)
    )
    image = user.shown("Input")[0]
    assert image[6, 14] > 0.9 and image[20, 22] == 0
    assert ((image > 0.05) & (image < 0.95)).any(), "the pen is soft"

    expected = by_plain_loops(image, user.network)
    for name, values in zip(order, expected, strict=True):
        np.testing.assert_allclose(user.shown(name), values, atol=1e-5)
    cards = [user.card_of(name) for name in order]
    assert [c.shape for c in cards] == ["8×26×26", "8×13×13", "8×13×13", "1352", "10", "10"]
    assert (cards[0].parameters, cards[4].parameters) == ("80 params", "13,530 params")
    assert user.window.tools.totals.text() == f"{80 + 1352 * 10 + 10:,} parameters · 62.2 k MACs"

    pooled, screen = expected[1], user.screen()
    colours = theme.current().colours(pooled.astype(np.float32), np.abs(pooled).max() * 1.000001)
    for cell in [(0, 0, 0), (3, 3, 6), (7, 6, 7), np.unravel_index(pooled.argmax(), pooled.shape)]:
        place = user.cell("MaxPool", *cell)
        seen, due = QColor(int(screen[place.y(), place.x()])), theme.colour_of(colours[cell])
        np.testing.assert_allclose(seen.getRgb(), due.getRgb(), atol=3)


def test_a_marker_shows_the_gap_and_a_drop_elsewhere_adds_nothing(studio):
    user = studio("tiny-digits")
    before = user.network
    user.drag(user.layer("Tanh"), user.gap(2), release=False)
    place = user.gap(2) + QPoint(0, 200)
    assert user.screen()[place.y(), place.x()] == theme.current().accent.rgb()
    user.hover(user.on(user.window.tools))
    user.release(user.on(user.window.tools))
    assert user.network is before
    assert user.screen()[place.y(), place.x()] != theme.current().accent.rgb()


def test_dragging_a_block_moves_it_and_escape_cancels(studio):
    user = studio(Network((1, 16), [Conv(), ReLU(), MaxPool()]))
    user.drag(user.card("MaxPool"), user.gap(1))
    assert user.names == ["Conv", "MaxPool", "ReLU"]
    user.drag(user.card("Conv"), user.gap(3), release=False)
    user.keys("Esc")
    user.release(user.gap(3))
    assert user.names == ["Conv", "MaxPool", "ReLU"]


def test_an_arc_dragged_onto_add_is_summed(studio):
    user = studio(Network((1, 16), [ReLU(), Tanh(), Add()]))
    assert user.fault_of("Add")
    user.drag(user.port("Input"), user.card("Add"))
    x = user.shown("Input")
    np.testing.assert_allclose(user.shown("Add"), x + np.tanh(x), atol=1e-6)
    user.drag(user.card("ReLU"), user.card("Add"))
    np.testing.assert_allclose(user.shown("Add"), 2 * x + np.tanh(x), atol=1e-6)


def test_an_arc_dropped_in_a_gap_adds_there_and_none_runs_backwards(studio):
    user = studio(Network((1, 16), [ReLU(), Tanh(), MaxPool()]))
    user.drag(user.port("Input"), user.gap(2))
    assert user.names == ["ReLU", "Tanh", "Add", "MaxPool"]
    user.drag(user.port("Add"), user.card("ReLU"))
    assert "later" in user.window.status.problem.text()


def test_everything_works_from_the_keyboard_and_can_be_undone(studio):
    user = studio(Network((1, 16), []))
    start = user.network
    user.keys("Ctrl+K")
    for name in ("relu", "tan", "add"):
        user.type(name)
    user.keys("Esc", "Home", "Ctrl+R", "Up", "Return")
    assert user.network.steps[user.network.id_of("Add")].sources == (2, 0)
    user.keys("Left", "Ctrl+Left")
    assert user.names == ["Tanh", "ReLU", "Add"]
    user.keys("F2")
    user.type("<b>squash & co")
    user.keys("Ctrl+D", "Shift+Right", "Ctrl+X", "End", "Ctrl+V")
    assert user.names == ["<b>squash & co", "Add", "<b>squash & co 2", "ReLU"]
    user.keys("Del")
    end = user.network
    user.keys(*["Ctrl+Z"] * 12)
    assert user.network is start
    user.keys(*["Ctrl+Y"] * 12)
    assert user.network is end


def test_blocks_are_pasted_into_another_document_with_their_weights(studio):
    user = studio("spikes")
    kernel = user.network.block("Conv").weights["kernel"]
    user.click(user.card("Conv"))
    user.click(user.card("ReLU"), keys=Qt.KeyboardModifier.ShiftModifier)
    user.keys("Ctrl+C")
    other = studio(Network((1, 40), []))
    other.keys("Ctrl+V")
    assert other.names == ["Conv", "ReLU"]
    np.testing.assert_array_equal(other.network.block("Conv").weights["kernel"], kernel)


def test_a_block_that_does_not_fit_is_mended_with_one_click(studio):
    user = studio(Network((1, 8, 8), [Conv(), Dense(), ReLU()]))
    assert "flat list" in user.fault_of("Dense").message
    assert user.shown("Conv").shape == (8, 6, 6) and user.figure("ReLU") is None
    user.click(user.spot("fix"))
    assert user.names == ["Conv", "Flatten", "Dense", "ReLU"]
    assert user.shown("ReLU").shape == (10,)


def test_the_right_button_offers_the_edit_menu(studio):
    user = studio("pooling")
    user.click(user.card(user.names[0]) + QPoint(5, 5), RIGHT)
    assert user.window.commands.popped.isVisible()
    user.window.commands.popped.hide()
