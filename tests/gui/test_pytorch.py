"""Training with PyTorch, and loading what its exported script wrote."""

import subprocess
import sys

import numpy as np
import pytest

from cnnstudio import export, load, train
from cnnstudio.learn.settings import Settings


@pytest.mark.peers
def test_pytorch_is_chosen_in_the_form_and_its_weights_come_home(studio):
    app = studio("spikes")
    before, panel, trainer = app.network, app.window.training, app.window.controls.trainer
    app.turn_to(panel)
    panel.form.fields["epochs"].edited.emit("epochs", 2)
    app.choose(panel.form.fields["engine"].menu, "PyTorch")
    app.click(panel.start)
    app.qtbot.waitUntil(lambda: not trainer.is_running, timeout=80_000)
    app.settle()

    assert any(note.startswith("PyTorch trains on") for note in trainer.own.notes)
    expected, x = train(before, "spikes", epochs=2).network, app.session.trace.batch
    np.testing.assert_allclose(app.shown("Dense"), expected.trace(x)["Dense"][0], 0.02, 0.02)
    assert not np.allclose(expected.trace(x)["Dense"], before.trace(x)["Dense"], 0.02, 0.02)


@pytest.mark.peers
def test_the_choice_is_offered_and_checked_without_importing_pytorch():
    code = (
        "import sys, cnnstudio, cnnstudio.gui.main_window\n"
        "from cnnstudio.learn.engines import Settings, check_engine\n"
        "check_engine(cnnstudio.load('lenet'), Settings(engine='torch'))\n"
        "sys.exit('torch' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


def test_without_pytorch_the_choice_shows_only_if_a_file_asks_for_it(studio, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    app = studio("spikes")
    panel = app.window.training
    app.turn_to(panel)
    field = panel.form.fields["engine"]
    assert not field.isVisible()
    app.window.controls.set_settings(Settings(engine="torch"))
    app.click(panel.start)
    assert "needs PyTorch, which is not installed" in app.message()
    assert not app.session.project.runs
    app.choose(field.menu, "NumPy")
    assert app.session.project.settings.engine == "numpy"


@pytest.mark.parametrize("is_dropped", [False, True])
def test_weights_are_loaded_as_one_undo_step(studio, tmp_path, is_dropped):
    app = studio("spikes")
    before = app.network
    other = before.with_weights("Conv", kernel=-before.block("Conv").weights["kernel"])
    path = export(other, tmp_path / "net.py")[1]
    if is_dropped:
        app.drop(path)
    else:
        app.answer(path)
        app.command("Load weights")
        app.activate()
    app.settle()
    assert app.network == other
    np.testing.assert_allclose(app.shown("Conv"), other.trace(app.session.trace.batch)["Conv"][0])
    app.keys("Ctrl+Z")
    assert app.network == before


def test_another_networks_weights_change_nothing(studio, tmp_path):
    app = studio("spikes")
    app.drop(export(load("lenet"), tmp_path / "net.py")[1])
    assert "Open the network that the script was exported from" in app.message()
    assert app.network == load("spikes")
