"""The window reopens as it was left, and never saves over another program's work unasked."""

import shutil

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QApplication, QMessageBox

from cnnstudio import Network, Project, load, read_dataset, save
from cnnstudio.cli import main
from cnnstudio_layers import Dense


def train(app):
    app.keys("F5")
    app.qtbot.waitUntil(lambda: not app.window.controls.trainer.is_running, timeout=60_000)
    app.settle()


def work(app, folder):
    """Draws, opens data, sets a budget and trains twice, with an edit in between."""
    spikes = read_dataset("spikes")
    folder.mkdir()
    np.savez(folder / "set.npz", x=spikes.values, y=np.array(spikes.classes)[spikes.labels])
    app.drag(app.cell("Input", 0, 5), app.cell("Input", 0, 9) - QPoint(0, 20))
    app.turn_to(app.window.device)
    app.enter(app.window.device.costs.budgets["Weights"], "3 kB")
    app.open_data(folder / "set.npz")
    app.turn_to(app.window.training)
    app.enter(app.window.training.form.fields["batch_size"].box, "50")
    app.window.training.form.fields["epochs"].edited.emit("epochs", 2)
    train(app)
    app.click(app.card("ReLU 2"))
    app.keys("Del")
    train(app)


def assert_same(again, app):
    was, now = app.session.project, again.session.project
    assert again.network == app.network
    assert np.array_equal(again.shown("Input"), app.shown("Input"))
    assert now.state.sample.name == "your drawing"
    assert again.window.sets.data.name == "set.npz"
    assert again.window.device.costs.budgets["Weights"].text() == "3 kB"
    again.turn_to(panel := again.window.training)
    again.qtbot.waitUntil(lambda: len(panel.loss.items) == 4)
    assert panel.form.fields["batch_size"].box.text() == "50"
    assert [len(run.network.blocks) for run in now.runs] == [9, 8]
    for curve, run in zip(panel.loss.items[1::2], was.runs, strict=True):
        assert curve.getData()[1].tolist() == [record.validation_loss for record in run.history]
    assert was.runs[1].score in panel.status.text()
    assert panel.matrix.counts.sum() == was.runs[1].validation.samples


def test_a_saved_file_reopens_as_it_was_left(studio, tmp_path, studio_home):
    app = studio("spikes")
    work(app, tmp_path / "work")
    app.answer(path := tmp_path / "work" / "m.cnn")
    app.keys("Ctrl+S")
    assert app.window.close()
    (studio_home / "settings.ini").unlink()
    again = studio(str(path))
    assert_same(again, app)
    assert again.window.windowTitle() == "m.cnn – CNN Studio"


def test_recovery_restores_the_same(studio, tmp_path, studio_home):
    app = studio("spikes")
    work(app, tmp_path / "work")
    app.qtbot.waitUntil(lambda: not app.window.recovery._timer.isActive())
    app.settle()
    (copy,) = studio_home.glob("recovery/*/network.cnn")
    shutil.copytree(copy.parent, copy.parent.with_name("crashed"))
    again = studio()
    again.answer(QMessageBox.StandardButton.Open)
    again.window.recovery.offer()
    again.activate()
    again.settle()
    assert_same(again, app)


def test_data_that_has_moved_is_asked_for(studio, tmp_path):
    np.savez(tmp_path / "set.npz", x=np.eye(16), y=np.arange(16) % 3)
    project = Project.open("spikes")
    project.open_data(tmp_path / "set.npz")
    project.save(tmp_path / "m.cnn")
    (tmp_path / "set.npz").rename(tmp_path / "renamed.npz")
    app = studio(str(tmp_path / "m.cnn"), activate=False)
    app.qtbot.waitUntil(lambda: QApplication.activeModalWidget() is not None)
    assert "set.npz is no longer in" in QApplication.activeModalWidget().text()
    app.answer("Find the file…", tmp_path / "renamed.npz")
    app.qtbot.waitUntil(lambda: app.window.sets.data is not None)
    assert app.session.project.choice.place == tmp_path / "renamed.npz"
    assert app.session.project.is_modified


def train_outside(path):
    assert main(["train", str(path), "spikes", "-o", str(path), "--epochs", "1"]) == 0
    return load(path)


def test_an_unedited_window_offers_to_reload(studio, tmp_path):
    save(load("spikes"), path := tmp_path / "m.cnn")
    app = studio(str(path))
    trained = train_outside(path)
    app.answer("Reload it")
    app.qtbot.waitUntil(lambda: app.network == trained)
    assert len(app.session.project.runs) == 1


def test_saving_over_what_the_command_trained_asks_first(studio, tmp_path):
    save(load("spikes"), path := tmp_path / "m.cnn")
    app = studio(str(path))
    app.keys("End", "Del")
    trained = train_outside(path)
    app.answer(QMessageBox.StandardButton.Cancel)
    app.keys("Ctrl+S")
    app.activate()
    app.answer("Save as…", tmp_path / "mine.cnn")
    app.keys("Ctrl+S")
    assert (load(path), load(tmp_path / "mine.cnn")) == (trained, app.network)
    app.activate()
    app.keys("End", "Del")
    save(trained, tmp_path / "mine.cnn")
    app.answer("Replace it")
    app.keys("Ctrl+S")
    assert load(tmp_path / "mine.cnn") == app.network


def test_the_status_line_says_before_undo_forgets(studio):
    app = studio(Network((40,), [Dense(units=40)]))
    app.session.project.history._budget = 20_000
    said = []
    for units in (41, 42):
        app.session.edit("units", lambda network: network.with_options("Dense", units=units))  # noqa: B023
        said.append(app.window.status.problem.isVisible())
    assert said == [False, True] and "forget" in app.window.status.problem.text()


def test_the_output_can_be_said_to_be_numbers(studio):
    app = studio("spikes")
    app.window.commands.by_name["Output"].trigger()
    dialog = QApplication.activeModalWidget()
    dialog.is_numbers.click()
    dialog.buttons.accepted.emit()
    app.settle()
    assert app.network.task.kind == "numbers" and not app.canvas.headline
