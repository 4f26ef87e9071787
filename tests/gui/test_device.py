"""The Device panel, and the window on an int8 network."""

import numpy as np
import onnx
import pytest
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication, QInputDialog

from cnnstudio import Network, load, quantize
from cnnstudio.core.arrays import bytes_text
from cnnstudio.formats.c import footprint
from cnnstudio.gui.device.costs import SCORE
from cnnstudio.project.device import FLOAT, INT8, RAM, WEIGHTS
from cnnstudio_layers import Dense


@pytest.fixture(scope="module")
def digits():
    return quantize(load("tiny-digits"), "digits")


def export(app, text, *answers):
    app.answer(*answers)
    next(a for a in app.window.exports.actions() if a.data() == text).trigger()
    app.activate()


def test_one_click_gives_what_the_command_does_and_undo_takes_it_back(studio, digits):
    app = studio("tiny-digits")
    app.turn_to(panel := app.window.device)
    cells = panel.costs.cells
    promised = cells[WEIGHTS, INT8].text()
    app.click(panel.quantise)

    assert app.network == digits.network
    assert [cells[SCORE, kind].text() for kind in (FLOAT, INT8)] == [*digits.headline[1:]]
    assert (
        cells[WEIGHTS, INT8].text() == promised == bytes_text(footprint(app.network).weight_bytes)
    )
    assert "500 held-back samples" in panel.about.text()
    assert {"int8", "float"} <= {*app.words()}
    ram, errors = panel.charts
    assert max(ram.series[INT8].values()) == footprint(app.network).ram_bytes
    drawn = {app.network.name_of(i): error for i, error in errors.series["Error"].items()}
    assert drawn == {name: error for name, error in digits.errors.items() if name != "Conv"}
    assert drawn.keys() == {*map(app.network.name_of, app.session.trace.integers), "Softmax"}
    for chart, gap in ((ram, "no code"), (errors, "fused")):
        assert [spot.name for spot in chart.sheet.spots] == [*digits.errors]
        assert app.words(chart).count(gap) == 1
    app.hover(app.spot("Conv", errors))
    assert "fused into ReLU" in app.window.status.readout.text()
    app.click(app.spot("MaxPool", errors))
    assert app.session.selected == app.network.id_of("MaxPool")
    app.click(panel.restore)
    assert app.network == load("tiny-digits") and "int8" not in app.words()
    app.command("Undo")
    assert app.network.is_int8


def test_the_switch_shows_the_integers(studio, digits):
    app = studio(digits.network)
    app.turn_to(app.window.device)
    integers = app.session.trace.integers[app.network.id_of("MaxPool")][0]
    cell = np.unravel_index(integers.argmax(), integers.shape)
    assert f"−128 … {integers.max()}" not in app.words()
    app.click(app.window.device.integers)
    assert f"−128 … {integers.max()}" in app.words()
    app.hover(app.cell("MaxPool", *map(int, cell)))
    assert f"integer {integers.max()}, for" in app.window.status.readout.text()


def test_an_edit_makes_it_stale_and_an_export_then_asks(studio, digits, tmp_path):
    app = studio(digits.network)
    app.turn_to(panel := app.window.device)
    app.click(app.card("Conv"))
    app.enter(app.window.inspector.block_page.form.fields["filters"].box, "4")
    assert "stale int8" in app.words() and "stale" in panel.about.text()
    assert panel.costs.cells[SCORE, INT8].text() == "–" and not panel.charts[1].series["Error"]
    export(app, "C for microcontrollers", tmp_path / "a.c", "Cancel")
    assert not (tmp_path / "a.c").exists()
    export(app, "Arduino library", tmp_path / "a.zip", "Export the floats")
    assert (tmp_path / "a.zip").exists()
    app.command("Undo")
    assert app.network.is_int8 and "stale int8" not in app.words()
    assert panel.costs.cells[SCORE, INT8].text() == digits.headline[2]


def test_the_views_that_explain_use_the_floats_and_say_so(studio, digits):
    app = studio(digits.network)
    exact = digits.network.as_float().trace(app.session.trace.batch)
    app.double_click(app.cell("Dense", 3))
    assert app.close_up.found.value == exact["Dense"][0, 3]
    assert "floats" in app.window.views.close_up.about.text()
    app.command("Backward")
    assert "floats" in app.window.views.bar.about.text()
    np.testing.assert_array_equal(app.shown("Softmax"), exact.output[0])
    app.canvas.backprop.choose_class(1)
    app.settle()
    app.command("Learn from this sample")
    assert not app.network.is_int8 and "stale" in app.window.status.problem.text()


def test_without_data_it_asks_for_some(studio):
    app = studio(Network((5,), [Dense()]))
    app.command("Quantise to int8")
    assert "Open a data set" in app.window.status.problem.text()
    assert app.network.int8 is None and app.window.parts.panel is app.window.data


def test_the_size_as_c_follows_edits_against_a_budget(studio):
    app = studio("tiny-digits")
    app.turn_to(app.window.device)
    costs = app.window.device.costs
    app.enter(costs.budgets[RAM], f"{(budget := footprint(app.network).ram_bytes)}")
    assert costs.verdict.text() == "It fits."
    app.click(app.card("Conv"))
    app.enter(app.window.inspector.block_page.form.fields["filters"].box, "12")

    needed = footprint(app.network).ram_bytes
    assert costs.cells[RAM, FLOAT].text() == bytes_text(needed)
    over = bytes_text(needed - budget)
    assert costs.verdict.text() == f"Peak RAM: {over} over. As int8 it would fit."


def test_an_older_opset_is_asked_for(studio, tmp_path):
    app, timer = studio("spikes"), QTimer(interval=10)

    def choose():
        if isinstance(dialog := QApplication.activeModalWidget(), QInputDialog):
            dialog.setIntValue(17)
            dialog.accept()

    timer.timeout.connect(choose)
    timer.start()
    export(app, "ONNX of an older opset", tmp_path / "old.onnx")
    timer.stop()
    assert onnx.load(tmp_path / "old.onnx").opset_import[0].version == 17


def test_the_call_for_data_goes_once_some_is_open(studio):
    app = studio(Network((1, 28, 28), load("tiny-digits").blocks))
    app.turn_to(app.window.device)
    app.click(app.window.device.quantise)
    assert app.window.status.problem.isVisible()
    app.window.sets.open("digits")
    app.qtbot.waitUntil(lambda: app.window.sets.data is not None)
    assert not app.window.status.problem.isVisible()
