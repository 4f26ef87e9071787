import os

import numpy as np
import psutil
import pytest
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtWidgets import QMessageBox

from cnnstudio import load, train
from cnnstudio.learn.settings import Settings

LIGHT = "light &lt;" if os.name == "nt" else "light <b>"  # markup that a folder may be named


def wait(app, condition):
    app.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)
    app.settle()


def begin(app, **settings):
    trainer = app.window.controls.trainer
    app.session.project.settings = Settings(**settings)
    app.keys("F5")
    return trainer


def finish(app):
    wait(app, lambda: not app.window.controls.trainer.is_running)


def endless(app):
    trainer = begin(app, epochs=100_000)
    wait(app, lambda: trainer.own.history)
    return trainer, next(iter(trainer.runs.values())).pid


def thumbnail(app, strip, place):
    app.settle()
    return app.on(strip.viewport(), strip.visualRect(strip.thumbnails.index(place)).center())


def test_a_run_gives_the_apis_weights_as_one_undo_step(studio):
    app = studio("spikes")
    before, panel = app.network, app.window.training
    app.turn_to(panel)
    app.enter(panel.form.fields["batch_size"].box, "16")
    panel.form.fields["epochs"].edited.emit("epochs", 3)
    app.click(panel.start)
    finish(app)

    expected = train(before, "spikes", epochs=3, batch_size=16).network
    x = app.session.trace.batch
    np.testing.assert_allclose(app.shown("Dense"), expected.trace(x)["Dense"][0], atol=1e-4)
    assert not np.allclose(expected(x), before(x))
    app.qtbot.wait(450)
    losses = [record.validation_loss for record in app.window.controls.trainer.own.history]
    assert panel.loss.items[1].getData()[1].tolist() == losses
    assert len(losses) == 3
    trained = app.network
    app.keys("Ctrl+Z")
    assert app.network == before
    assert app.session.project.history.undo_label is None
    app.keys("Ctrl+Y")
    assert app.network == trained


def test_drawing_during_a_run_is_undone_apart_from_it(studio):
    app = studio("spikes")
    before = app.network
    trainer, pid = endless(app)
    sample = app.session.state.sample
    app.drag(app.cell("Input", 0, 5), app.cell("Input", 0, 9) - QPoint(0, 20))
    epochs = len(trainer.own.history)
    wait(app, lambda: len(trainer.own.history) > epochs + 1)
    app.keys("Shift+F5")
    finish(app)

    assert not psutil.pid_exists(pid)
    assert app.session.state.sample is not sample
    app.keys("Ctrl+Z")
    assert app.session.state.sample is sample
    assert app.network == trainer.own.network != before
    app.keys("Ctrl+Z")
    assert app.network == before


def test_a_step_learns_from_one_batch_and_waits(studio):
    app = studio("spikes")
    before, trainer = app.network, app.window.controls.trainer
    app.keys("F6")
    wait(app, lambda: app.network != before)
    once = app.network
    app.qtbot.wait(300)
    assert app.network is once
    assert app.window.training.start.text() == "Continue"
    app.keys("F6")
    wait(app, lambda: app.network != once)
    first, second = (step.epoch for step in trainer.own.progress[-2:])
    assert second == pytest.approx(2 * first)
    app.keys("F5")
    wait(app, lambda: trainer.own.history)


def test_an_edit_ends_the_run_and_keeps_its_epochs(studio):
    app = studio("spikes")
    trainer, pid = endless(app)
    app.click(app.card("ReLU 2"))
    app.keys("Del")
    finish(app)

    assert not psutil.pid_exists(pid)
    assert app.network == trainer.own.network.remove("ReLU 2")
    app.keys("Ctrl+Z")
    assert app.network == trainer.own.network


def test_a_crash_of_the_worker_is_told_and_keeps_the_epochs(studio):
    app = studio("spikes")
    trainer, pid = endless(app)
    psutil.Process(pid).kill()
    assert "are kept" in app.message()
    assert app.network == trainer.own.network != load("spikes")
    assert not trainer.is_running


def test_closing_during_a_run_saves_it_and_leaves_no_process(studio, tmp_path):
    app = studio("spikes")
    _, pid = endless(app)
    app.answer(QMessageBox.StandardButton.Save, tmp_path / "kept.cnn")
    app.keys("Ctrl+Q")

    assert not app.window.isVisible()
    assert not psutil.pid_exists(pid)
    kernels = (
        load(model).block("Conv").weights["kernel"] for model in (tmp_path / "kept.cnn", "spikes")
    )
    assert not np.allclose(*kernels)


def test_a_cell_of_the_confusion_matrix_opens_its_samples(studio):
    app = studio("spikes")
    trainer = begin(app, epochs=1)
    finish(app)
    matrix, found = app.window.training.matrix, trainer.own.predictions
    truth, answer = np.unravel_index(matrix.counts.argmax(), matrix.counts.shape)
    app.click(app.on(matrix, matrix.cell_rect(truth, answer).center().toPoint()))

    strip = app.window.data.browser.strip
    assert strip.isVisible()
    assert len(strip.indices) == matrix.counts.max()
    assert set(strip.indices) <= set(found.indices)
    app.click(thumbnail(app, strip, 1))
    assert app.shown("Softmax").argmax() == answer
    assert app.window.sets.data.label_text(app.session.state.position) == app.network.classes[truth]


def test_the_mlp_trains_beside_the_network_and_both_are_shifted(studio):
    app = studio("spikes")
    panel = app.window.training
    app.session.project.settings = Settings(epochs=2)
    app.turn_to(panel)
    app.click(panel.compare)
    wait(app, lambda: app.window.controls.shifts)

    assert [log.network.parameters for log in app.session.project.runs] == [57, 643]
    assert all(log.settings.reset for log in app.session.project.runs)
    assert app.network == load("spikes")
    assert panel.shift.isVisible()
    for log, curve in zip(app.session.project.runs, app.window.controls.shifts, strict=True):
        assert curve.ys[curve.xs == 0] == pytest.approx(100 * log.predictions.accuracy)


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    for name, count in (("dark", 6), (LIGHT, 8)):
        (tmp_path / "set" / name).mkdir(parents=True)
        for i in range(count):
            pixels = rng.integers(0, 100, (12, 12, 3), np.uint8) + np.uint8(150 * (count == 8))
            Image.fromarray(pixels).save(tmp_path / "set" / name / f"{i}.png")
    (tmp_path / "set" / "dark" / "broken.png").write_bytes(b"no picture")
    return tmp_path / "set"


def test_a_dropped_folder_shows_its_classes_and_what_was_skipped(studio, folder):
    app = studio("tiny-digits")
    panel = app.window.data
    app.open_data(folder)

    classes = panel.browser.classes
    listed = [classes.item(i).text() for i in range(classes.count())]
    assert listed == ["All  (14)", "dark  (6)", f"{LIGHT}  (8)", "Skipped  (1)"]
    classes.setCurrentRow(3)
    assert "broken.png" in panel.browser.words.toPlainText()
    app.click(panel.fit)
    assert app.network.class_names == ("dark", LIGHT)
    assert app.network.input.shape == (3, 12, 12)
    assert not panel.fit.isVisible()


def test_training_on_data_that_does_not_fit_offers_a_starting_network(studio, folder):
    app = studio("spikes")
    app.open_data(folder)

    app.answer("Use a starting network")
    trainer = begin(app, epochs=40)
    finish(app)
    assert app.network.class_names == ("dark", LIGHT)
    assert trainer.own.history[-1].accuracy == 1


def test_frozen_blocks_keep_their_weights(studio):
    app = studio("spikes")
    before = app.network
    app.click(app.card("Conv"))
    app.keys("Ctrl+F")
    assert app.card_of("Conv").parameters == "16 frozen"
    begin(app, epochs=1)
    finish(app)
    assert app.network.block("Conv").weights == before.block("Conv").weights
    assert app.network.block("Dense").weights != before.block("Dense").weights


def test_a_value_that_is_still_being_typed_counts_for_a_shortcut(studio):
    app = studio("spikes")
    panel, trainer = app.window.training, app.window.controls.trainer
    app.session.project.settings = Settings(epochs=1)
    app.turn_to(panel)
    panel.form.fields["epochs"].box.setFocus()
    app.keys("Ctrl+A", "2", "F5")
    finish(app)
    assert len(trainer.own.history) == 2

    app.canvas.setFocus()
    app.keys("Ctrl+Z")
    assert panel.matrix.predictions is None
    assert "has changed" in panel.status.text()


def test_reset_is_not_carried_over_to_another_network(studio):
    app = studio("spikes")
    app.turn_to(app.window.training)
    tick = app.window.training.form.fields["reset"].tick
    app.click(app.on(tick, QPoint(7, 7)))
    assert app.window.session.project.settings.reset
    app.answer(QMessageBox.StandardButton.Discard)
    app.window.documents.open_example("lenet")
    assert not tick.isChecked()
    assert not app.window.session.project.settings.reset


def test_a_set_that_fails_to_open_does_not_pin_the_last_one(studio, tmp_path):
    app = studio("lenet")
    (sets := app.window.sets).open_own()
    sets.open(tmp_path / "missing.csv")
    assert "no file" in app.reading_dialog().problem.text()
    app.reading_dialog().close()
    app.window.documents.open_example("spikes")
    sets.open_own()
    assert sets.data.name == "spikes"
