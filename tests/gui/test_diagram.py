"""What the canvas draws, held to values that are worked out apart from it."""

import numpy as np
import pyqtgraph as pg
import pytest
from PySide6.QtCore import QPoint
from PySide6.QtGui import QColor
from PySide6.QtTest import QTest

from cnnstudio import Network, load
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.ink import Shape
from cnnstudio_layers import Conv, Dense, Flatten, GlobalAveragePool, MaxPool, ReLU, Softmax


def colour_at(user, screen, point):
    place = user.at(point)
    return np.array(QColor(int(screen[place.y(), place.x()])).getRgb()[:3])


def colour_for(share):
    """By the scale's five named colours."""
    stops = np.array([QColor(name).getRgb()[:3] for name in theme.current().scale])
    return [np.interp(share, np.linspace(-1, 1, 5), stops[:, i]) for i in range(3)]


def drawn_widths(user):
    """Of the curved links, from the top."""
    user.canvas.catch_up()
    shapes = (mark for mark in user.canvas.sheet.ink.marks if isinstance(mark, Shape))
    links = [s for s in shapes if s.path.elementCount() == 4 and s.path.elementAt(1).isCurveTo()]
    return [s.width for s in sorted(links, key=lambda s: s.path.elementAt(0).y)]


def test_maps_kernels_and_curves_are_pyqtgraph_items(studio):
    user = studio("spikes")
    items = [item for item in user.canvas.box.allChildren() if item.isVisible()]
    images = [item for item in items if isinstance(item, pg.ImageItem)]
    curve = next(item for item in items if isinstance(item, pg.PlotCurveItem))
    assert len(images) > len(user.names)
    figure, (xs, ys) = user.figure("Input"), (each[:16] for each in curve.getData())
    assert [figure.value_at(0, y) for y in ys] == pytest.approx([3, 1, *[0] * 14], abs=1e-5)
    assert xs.tolist() == pytest.approx([figure.cell_rect((0, i)).center().x() for i in range(16)])


def test_pooling_shrinks_the_maps_and_each_channel_keeps_its_row(studio):
    user = studio("lenet")
    names = ["Conv", "ReLU", "MaxPool", "Conv 2", "MaxPool 2"]
    sides = [user.figure(name).tile_rect(0).width() for name in names]
    assert sides == sorted(sides, reverse=True) and len(set(sides)) == 4
    assert sides[2] / sides[0] == pytest.approx(0.5, abs=0.08)
    for run, count in ((names[:3], 6), (["Conv 2", "ReLU 2", "MaxPool 2", "Flatten"], 16)):
        for channel in range(count):
            assert np.ptp([user.figure(n).tile_rect(channel).center().y() for n in run]) < 0.01
    piece = user.figure("Flatten").tile_rect(7)
    assert all(piece.contains(user.figure("Flatten").cell_rect((i,)).center()) for i in (175, 199))


def test_a_kernel_stands_beside_its_map_in_its_own_numbers(studio):
    user = studio("lenet")
    weights, screen = user.network.block("Conv").weights["kernel"], user.screen()
    kernels = user.diagram.kernels(user.column("Conv"))
    for channel, row, column in [(0, 2, 1), (3, 3, 2), (5, 1, 3)]:
        cell = kernels.cell_rect((channel, row, column))
        share = weights[channel, 0, row, column] / np.abs(weights[channel]).max()
        np.testing.assert_allclose(
            colour_at(user, screen, cell.center()), colour_for(share), atol=4
        )
        beside, own = user.figure("Conv").tile_rect(channel), kernels.tile_rect(channel)
        assert own.right() < beside.left() and own.center().y() == pytest.approx(
            beside.center().y()
        )


def test_a_colour_inputs_kernels_are_in_colour(studio):
    kernel = np.zeros((2, 3, 3, 3))
    kernel[0, 0], kernel[0, 1:], kernel[1, 2] = 1, -1, 1
    user = studio(Network((3, 32, 32), [Conv(filters=2)]).with_weights("Conv", kernel=kernel))
    kernels, screen = user.diagram.kernels(user.column("Conv")), user.screen()
    seen = [colour_at(user, screen, kernels.tile_rect(i).center()) for i in (0, 1)]
    np.testing.assert_allclose(seen, [[255, 0, 0], [127, 127, 255]], atol=2)


def test_pointing_at_a_map_draws_its_links_by_strength(studio):
    user = studio("lenet")
    user.hover(user.cell("Conv 2", 4, 5, 5))
    x, kernel = user.shown("MaxPool"), user.network.block("Conv 2").weights["kernel"][4]
    slopes = np.zeros(x.shape)
    for row, column in np.ndindex(10, 10):
        slopes[:, row : row + 5, column : column + 5] += kernel
    strengths = np.abs(x * slopes).sum((1, 2))
    drawn = user.diagram.drawn_links()[user.network.id_of("MaxPool")]
    np.testing.assert_allclose([abs(drawn[i]) for i in range(6)], strengths, rtol=1e-4)
    assert np.argsort(drawn_widths(user)).tolist() == np.argsort(strengths).tolist()
    user.hover(user.card("Conv"))
    assert drawn_widths(user) == []


def test_pointing_at_a_unit_draws_its_largest_products(studio):
    user = studio("lenet")
    user.hover(user.cell("Dense 3", 7))
    products = user.shown("ReLU 4") * user.network.block("Dense 3").weights["matrix"][7]
    largest = np.argsort(-np.abs(products))[:16]
    drawn = user.diagram.drawn_links()[user.network.id_of("ReLU 4")]
    assert drawn == pytest.approx({i: products[i] for i in largest}, rel=1e-4)
    assert len(drawn_widths(user)) == 16


def test_colour_bars_start_at_zero_where_nothing_is_negative(studio):
    user = studio(Network((1, 28, 28), [Conv(), ReLU()]))
    conv, relu = user.figure("Conv"), user.figure("ReLU")
    assert (conv.low, relu.low) == (-np.abs(conv.values).max(), 0)
    assert user.words().count("0") == 1 and f"−{conv.limit:.2g}" in user.words()


def test_the_end_names_the_best_five_of_many_classes(studio):
    names = [f"kind {i}" for i in range(50)]
    user = studio(Network((1, 28, 28), [Flatten(), Dense(units=50), Softmax()], classes=names))
    powers = np.exp(user.shown("Dense").astype(float))
    best = np.argsort(-powers)[:5]
    rows = user.figure("Softmax").rows
    assert [name for name, _ in rows] == [names[i] for i in best]
    assert [share for _, share in rows] == pytest.approx(powers[best] / powers.sum(), rel=1e-4)
    assert {names[best[4]], f"{rows[0][1]:.1%}"} <= {*user.words()}


def test_of_many_maps_the_most_varied_are_shown_each_with_its_own_contrast(studio):
    network = Network((1, 20, 20), [Conv(filters=200, kernel=1), ReLU(), GlobalAveragePool()])
    kernel = np.full((200, 1, 1, 1), 0.01)
    kernel[[150, 7, 90, 33], 0, 0, 0] = 100, 10, 1, 0.1
    user = studio(network.with_weights("Conv", kernel=kernel))
    for name in user.names:
        assert user.figure(name).tiling.shown == (150, 7, 90, 33)
    assert user.figure("ReLU").shares.max((1, 2)) == pytest.approx(1, abs=0.05)
    assert "4 of 200 maps" in user.words()


def test_an_empty_pad_has_no_answer_and_no_crosses(studio):
    user = studio("lenet")
    user.click(user.spot("Clear"))
    assert user.canvas.headline == "" and not [text for text in user.words() if "%" in text]
    assert not [mark for mark in user.canvas.sheet.ink.marks if isinstance(mark, Shape)]
    user.drag(user.cell("Input", 0, 5, 14), user.cell("Input", 0, 22, 14))
    assert user.canvas.headline.startswith("1 (")


def test_heat_can_be_seen_on_an_orange_picture(studio, tmp_path):
    from PIL import Image

    Image.new("RGB", (8, 8), (255, 110, 0)).save(tmp_path / "flower.png")
    matrix = np.zeros((2, 192))
    matrix[0, 27] = 1
    network = Network((3, 8, 8), [Flatten(), Dense(units=2)]).with_weights("Dense", matrix=matrix)
    user = studio(network)
    user.drop(tmp_path / "flower.png")
    user.window.explainer.overlay("Saliency")
    user.settle()
    figure, screen = user.figure("Input"), user.screen()
    hot, cold = (colour_at(user, screen, figure.cell_rect((0, i, i)).center()) for i in (3, 5))
    assert np.abs(hot - cold).sum() > 200


def test_a_small_input_is_typed_cell_by_cell(studio):
    user = studio("blackboard")
    expected = user.shown("Input").copy()
    user.click(user.cell("Input", 0, 1, 3))
    QTest.keyClicks(user.canvas.number_box, "-7")
    user.keys("Tab")
    user.type("1/2")
    expected[0, 1, 3], expected[0, 2, 0] = -7, 0.5
    np.testing.assert_array_equal(user.shown("Input"), expected)
    user.click(user.cell("Input", 0, 0, 0))
    user.type("many")
    assert "Type a number" in user.window.status.problem.text()
    np.testing.assert_array_equal(user.shown("Input"), expected)


@pytest.mark.parametrize("options", [{}, {"white": 255.0, "mean": 100.0, "deviation": 50.0}])
def test_a_typed_number_reaches_the_first_block_as_it_is(studio, options):
    user = studio(Network((1, 4, 4), [ReLU()]).with_input(**options))
    user.click(user.spot("Clear"))
    user.click(user.cell("Input", 0, 2, 2))
    user.type("9")
    assert user.shown("ReLU")[0, 2, 2] == pytest.approx(9, rel=1e-6)


def test_names_stay_in_sight_when_zoomed_in_and_panned(studio):
    user = studio("lenet")
    place = user.cell("Conv 2", 12, 5, 5)
    for _ in range(14):
        QTest.wheelEvent(user.window.windowHandle(), place, QPoint(0, 120))
    user.drag(place, place - QPoint(60, 90))
    user.canvas.catch_up()
    header = user.canvas.header
    [name] = [mark for mark in header.ink.marks if getattr(mark, "text", "") == "Conv 2"]
    assert user.canvas.zoom > 10 and 0 < name.rect.center().x() * header.scale < user.canvas.width()


@pytest.mark.parametrize("example", ["blackboard", "spikes", "lenet", "tiny-resnet"])
def test_the_canvas_has_two_thirds_of_the_window_and_the_whole_chain(studio, example):
    user = studio(example)
    assert user.canvas.width() * user.canvas.height() >= 2 / 3 * 1280 * 720
    assert user.canvas.fits and user.window.size().toTuple() == (1280, 720)
    assert f"{load(example).parameters:,} parameters" in user.window.tools.totals.text()


def test_a_click_on_a_card_opens_its_options_until_they_are_folded_away(studio):
    user = studio(Network((1, 16), [Conv(), MaxPool()]))
    assert not user.window.inspector.isVisible()
    user.click(user.card("Conv"))
    assert user.window.inspector.name.text() == "Conv"
    user.click(user.window.inspector.fold)
    user.click(user.card("MaxPool"))
    assert not user.window.inspector.isVisible()
