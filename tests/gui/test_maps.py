"""Changing the input, and reading the maps."""

import numpy as np
from PIL import Image
from PySide6.QtCore import QPoint, QPointF
from PySide6.QtGui import QImage
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio import Network
from cnnstudio.gui import theme
from cnnstudio_layers import Conv, ReLU
from support.driver import RIGHT


def test_a_pen_stroke_is_one_step_and_the_right_button_erases(studio):
    user = studio()
    start = user.shown("Input")
    line = user.cell("Input", 0, 2, 2), user.cell("Input", 0, 2, 25)
    user.drag(*line)
    assert user.shown("Input")[0, 2, 3:25].min() > 0.9
    user.drag(*line, button=RIGHT)
    assert user.shown("Input")[0, 2].max() == 0
    user.keys("Ctrl+Z", "Ctrl+Z")
    np.testing.assert_array_equal(user.shown("Input"), start)


def test_a_signals_samples_follow_the_pointer(studio):
    user = studio("spikes")
    figure = user.figure("Input")
    start, end = (figure.cell_rect((0, i)) for i in (5, 9))
    level = figure.value_at(0, start.top() + 20)
    user.drag(*(user.at(QPointF(r.center().x(), r.top() + 20)) for r in (start, end)))
    np.testing.assert_allclose(user.shown("Input")[0, 4:11], [0, *[level] * 5, 0], atol=0.15)


def test_stepping_through_the_samples_changes_the_verdict(studio):
    user = studio("spikes")
    for name in ("middle", "end", "start"):
        user.keys("PgDown")
        assert user.canvas.header.sample_name.startswith(name)
        assert user.canvas.headline.startswith(f"{name}")


def test_a_picture_can_be_dropped_or_pasted(studio, tmp_path):
    user = studio(Network((1, 8, 8), [ReLU()]))
    pixels = np.random.default_rng(0).integers(0, 256, (8, 8), np.uint8)
    Image.fromarray(pixels).save(tmp_path / "a.png")
    user.drop(tmp_path / "a.png")
    np.testing.assert_allclose(user.shown("ReLU")[0], pixels / 255, atol=1e-6)
    QApplication.clipboard().setImage(QImage(str(tmp_path / "a.png")).flipped())
    user.keys("Ctrl+V")
    np.testing.assert_allclose(user.shown("ReLU")[0], pixels[::-1] / 255, atol=1e-6)


def test_a_file_that_is_no_input_gets_a_message_and_changes_nothing(studio, tmp_path):
    user = studio()
    before = user.session.state
    (tmp_path / "notes.png").write_text("hello")
    user.drop(tmp_path / "notes.png")
    assert "notes.png" in user.message()
    assert user.session.state is before


def test_the_value_under_the_pointer_is_shown(studio):
    user = studio("spikes")
    user.keys("PgDown")
    user.hover(user.cell("ReLU", 2, 6))
    assert user.window.status.readout.text().startswith("ReLU, channel 2, position 6: value 5.")


def test_a_shared_scale_is_the_largest_of_all(studio):
    user = studio("spikes")
    names = ["Input", *user.names[:-1]]
    assert len({user.figure(name).limit for name in names}) > 1
    user.command("Shared colour scale")
    largest = max(np.abs(user.shown(name)).max() for name in names)
    assert {user.figure(name).limit for name in names} == {largest}


def test_the_wheel_zooms_about_the_pointer_until_cells_show_numbers(studio):
    user = studio("tiny-digits")
    place = user.cell("MaxPool", 0, 6, 6)
    for _ in range(12):
        QTest.wheelEvent(user.window.windowHandle(), place, QPoint(0, 120))
    user.settle()
    middle = user.cell("MaxPool", 0, 6, 6)
    side = user.cell("MaxPool", 0, 6, 7).x() - middle.x()
    assert side > 30 and (middle - place).manhattanLength() < side
    patch = user.screen()[middle.y() - 8 : middle.y() + 8, middle.x() - 8 : middle.x() + 8]
    assert len(np.unique(patch)) > 2, "a cell without its number is one flat colour"


def test_a_long_chain_can_be_panned_and_fitted(studio):
    user = studio(Network((1, 16, 16), [Conv(padding="same"), ReLU()] * 20))
    right = user.on(user.canvas, user.canvas.rect().topRight()).x()
    before = user.card("ReLU 20").x()
    assert before > right
    below = user.gap(3) + QPoint(0, 150)
    user.drag(below, below - QPoint(200, 0))
    assert user.card("ReLU 20").x() == before - 200
    user.click(user.window.views.navigator.fit)
    assert user.card("ReLU 20").x() < right
    assert {"Input", "Conv", "Conv 11", "ReLU 20"} <= {*user.words()}


def test_dark_colours_reach_the_maps(studio):
    user = studio("tiny-digits")
    next(a for a in user.window.appearance.colours.actions() if a.text() == "Dark").trigger()
    user.settle()
    assert user.window.tools.totals.palette().windowText().color() == theme.DARK.ink
    place = user.cell("Conv", 0, 1, 1)
    assert f"#{user.screen()[place.y(), place.x()] & 0xFFFFFF:06x}" == theme.DARK.scale[2]
