"""The dialog that shows how data is read."""

import threading

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QDialogButtonBox, QPushButton

from cnnstudio import Project, load, read_dataset, read_input, starting_network
from cnnstudio.data.sets import media
from cnnstudio.learn.settings import Settings
from support.sets import activities, picture_folders, spots, table

LEFT = Qt.MouseButton.LeftButton


def shown(app, path):
    app.turn_to(app.window.data)
    app.drop(path, on=app.window.data.summary)
    return app.reading_dialog()


def can_open(dialog):
    return dialog.buttons.button(QDialogButtonBox.StandardButton.Open).isEnabled()


def roles(dialog):
    cells = dialog.columns.cells
    return [cells.index(0, c).data().split()[0] for c in range(cells.columnCount())]


def give_role(app, dialog, column, role):
    view = dialog.columns
    QTest.mouseClick(
        view.viewport(), LEFT, pos=view.visualRect(view.cells.index(0, column)).center()
    )
    action = next(each for each in view.menu.actions() if each.data() == role)
    QTest.mouseClick(view.menu, LEFT, pos=view.menu.actionGeometry(action).center())
    app.settle()


def enter(app, dialog, option, text):
    field = dialog.form.fields[option]
    field.setFocus()
    field.lineEdit().selectAll()
    QTest.keyClicks(field, text)
    QTest.keyClick(field, Qt.Key.Key_Return)
    app.settle()


def answer(app, dialog, text):
    QTest.mouseClick(next(b for b in dialog.question.buttons if b.text() == text), LEFT)
    app.settle()


def wait(app, condition):
    app.qtbot.waitUntil(lambda: bool(condition()), timeout=60_000)


@pytest.fixture
def recording(tmp_path):
    steps = [(who, *step) for who in (1, 2, 3) for step in activities(["sit", "run"], seed=who)]
    rows = [[i, who, *row, name] for i, (who, row, name) in enumerate(steps)]
    return table(tmp_path / "walks.csv", rows, "row,subject,x,y,z,activity")


@pytest.fixture
def held_up(monkeypatch):
    """While it is clear, each picture takes a moment to read."""
    gate, read = threading.Event(), media.read_pixels
    monkeypatch.setattr(media, "read_pixels", lambda *given: (gate.wait(0.05), read(*given))[1])
    yield gate
    gate.set()


def test_a_recording_goes_from_its_file_to_a_trained_network(studio, recording, tmp_path):
    app = studio("lenet")
    dialog = shown(app, recording)
    assert roles(dialog) == ["ignored", "ignored", "value", "value", "value", "label"]
    assert app.window.sets.data.name == "digits"

    enter(app, dialog, "window", "40")
    enter(app, dialog, "hop", "40")
    give_role(app, dialog, 3, "ignored")
    answer(app, dialog, "Hold back by subject")
    assert "60 windows of 2×40" in dialog.summary.text() and roles(dialog)[1] == "group"
    assert dialog.browser.classes.item(1).text() == "run  (30)"
    app.accept_reading()
    for _ in range(2):
        app.click(app.window.data.start)
    assert app.network == starting_network(app.window.sets.data)
    app.session.project.settings = Settings(epochs=60)
    app.keys("F5")
    wait(app, lambda: not app.window.controls.trainer.is_running)

    assert app.session.project.runs[-1].validation.samples == 20
    assert app.window.training.fairness.text() == "balanced 100% · baseline 50%"
    app.session.project.save(tmp_path / "m.cnn")
    reopened = Project.open(tmp_path / "m.cnn").open_data().data
    assert reopened.reading == app.window.sets.data.reading and len(reopened.group_names) == 3
    app.window.sets.change_reading()
    assert roles(app.reading_dialog()) == ["ignored", "group", "value", "ignored", "value", "label"]


def test_a_doubt_is_asked_before_anything_opens(studio, tmp_path):
    rows = np.random.default_rng(0).integers(1, [6, 300, 90, 900_000], (80, 4))
    app = studio("spikes")
    dialog = shown(app, table(tmp_path / "homes.csv", rows, "bedrooms,area,age,<b>price"))
    assert "which column" in dialog.question.text.text() and not can_open(dialog)

    answer(app, dialog, "Predict <b>price")
    assert "numbers to predict" in dialog.summary.text() and can_open(dialog)
    give_role(app, dialog, 0, "label")
    assert roles(dialog) == ["label", "value", "value", "value"]
    enter(app, dialog, "shape", "5x5")
    assert "3 values" in dialog.problem.text() and not can_open(dialog)
    enter(app, dialog, "shape", "auto")
    assert can_open(dialog), dialog.problem.text()
    app.accept_reading()
    assert app.window.sets.data.classes == ("1", "2", "3", "4", "5")


def test_the_window_gives_a_sample_the_answer_that_python_does(studio, tmp_path):
    x, y = spots(10, 28)
    np.savez(tmp_path / "set.npz", x=x.astype(np.int64), y=y)
    app, network = studio("lenet"), load("lenet")
    expected = network(read_input(picture_folders(tmp_path / "set", x, y), network))
    for source in (tmp_path / "set.npz", tmp_path / "set"):
        app.open_data(source)
        strip = app.window.data.browser.strip
        app.click(app.on(strip.viewport(), strip.visualRect(strip.thumbnails.index(1)).center()))
        app.settle()
        assert np.allclose(app.session.trace.output[0], expected[strip.indices[1]], atol=1e-6)


def test_loading_shows_progress_and_can_be_cancelled(studio, tmp_path, held_up):
    app, folder = studio("spikes"), picture_folders(tmp_path, *spots(400))
    app.window.sets.open(folder)
    dialog = app.window.findChild(QDialogButtonBox).parent()
    wait(app, lambda: dialog.progress.isVisible() and dialog.progress.bar.value())
    assert not can_open(dialog)
    QTest.keyClick(dialog, Qt.Key.Key_Escape)
    app.settle()
    assert app.session.project.choice is None


def test_training_waits_for_the_data_of_a_file_that_is_opened(studio, tmp_path, held_up):
    held_up.set()
    folder = picture_folders(tmp_path / "set", *spots(400))
    project = Project(starting_network(read_dataset(folder)))
    project.open_data(folder)
    project.settings = Settings(epochs=1)
    project.save(tmp_path / "m.cnn")
    app = studio("spikes")
    held_up.clear()

    for is_cancelled in (True, False):
        app.window.documents.open(tmp_path / "m.cnn")
        buttons = app.window.status.findChildren(QPushButton)
        wait(app, lambda buttons=buttons: any(each.isVisible() for each in buttons))
        QTest.keyClick(app.window.windowHandle(), Qt.Key.Key_F5)
        app.qtbot.wait(50)
        assert not app.window.controls.trainer.is_running
        if is_cancelled:
            QTest.mouseClick(next(each for each in buttons if each.isVisible()), LEFT)
            app.settle()
            assert app.window.sets.data is None and not app.session.project.runs
    held_up.set()
    wait(app, lambda: app.session.project.runs and app.session.project.runs[0].message)
    assert app.session.project.runs[0].data_name == "set"


def test_a_faulty_column_can_be_left_out_or_mended(studio, tmp_path):
    rows = [[*row, "ab"[i % 2]] for i, row in enumerate(np.random.default_rng(0).random((30, 4)))]
    file = table(tmp_path / "a.csv", [*rows, [1, 2, "1.2.3", 4, "a"]], "p,q,r,s,label")
    app = studio("spikes")
    dialog = shown(app, file)
    assert "row 32" in dialog.problem.text() and not can_open(dialog)

    dialog.columns.selectColumn(1)
    header = dialog.columns.horizontalHeader()
    point = QPoint(header.sectionViewportPosition(2) + 20, 5)
    QTest.mouseClick(header.viewport(), LEFT, Qt.KeyboardModifier.ShiftModifier, point)
    give_role(app, dialog, 2, "ignored")
    assert roles(dialog)[:4] == ["value", "ignored", "ignored", "value"] and can_open(dialog)
    enter(app, dialog, "header", "2s")
    assert "header" in dialog.problem.text() and not can_open(dialog)

    table(file, rows, "p,q,r,s,label")
    QTest.mouseClick(dialog.buttons.button(QDialogButtonBox.StandardButton.Reset), LEFT)
    app.settle()
    assert "30 samples of 1×4" in dialog.summary.text()


def test_long_headings_do_not_widen_the_dialog(studio, tmp_path):
    rows = np.random.default_rng(0).integers(1, 900, (30, 8))
    dialog = shown(
        studio("spikes"), table(tmp_path / "a.csv", rows, ",".join(c * 300 for c in "abcdefgh"))
    )
    assert dialog.question.isVisible() and dialog.width() < 1000
