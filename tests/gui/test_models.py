import numpy as np
import onnxruntime
import pytest
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio import export, load
from support.driver import LEFT


def export_by_menu(app, text, path):
    app.answer(path)
    next(a for a in app.window.exports.actions() if a.data() == text).trigger()
    app.activate()


def test_exported_onnx_gives_the_maps_on_screen(studio, tmp_path):
    app = studio("lenet")
    export_by_menu(app, "ONNX", tmp_path / "mine.onnx")
    session = onnxruntime.InferenceSession(tmp_path / "mine.onnx")
    (scores,) = session.run(None, {session.get_inputs()[0].name: app.session.trace.batch})
    np.testing.assert_allclose(scores[0], app.shown("Softmax"), atol=1e-5)


@pytest.mark.parametrize(
    ("text", "files"),
    [
        ("PyTorch", ["mine.py", "mine.weights.npz"]),
        ("C for microcontrollers", ["mine.c", "mine.h"]),
    ],
)
def test_code_is_written_with_its_side_file(studio, tmp_path, text, files):
    app = studio("spikes")
    export_by_menu(app, text, tmp_path / "mine")
    assert sorted(path.name for path in tmp_path.iterdir()) == files
    assert all(name in app.window.status.readout.text() for name in files)


def test_a_dropped_onnx_model_opens_and_is_never_saved_over(studio, tmp_path):
    export(load("spikes"), model := tmp_path / "Theirs.ONNX")
    original = model.read_bytes()
    app = studio()
    app.drop(model)
    assert app.network.parameters == 57
    app.click(app.card("ReLU"))
    app.keys("Del")
    app.answer(tmp_path / "mine")
    app.keys("Ctrl+S")

    assert model.read_bytes() == original
    assert load(tmp_path / "mine.cnn") == app.network


def test_outputs_can_be_named(studio):
    app = studio("spikes")

    app.window.commands.by_name["Output"].trigger()
    dialog = QApplication.activeModalWidget()
    accept = dialog.buttons.button(dialog.buttons.StandardButton.Ok)
    dialog.names.setPlainText("too\nfew")
    assert not accept.isEnabled()
    dialog.names.setPlainText("left\n\n centre \nright\n")
    QTest.mouseClick(accept, LEFT)
    app.settle()
    assert app.figure("Softmax").names == ("left", "centre", "right")
