"""Words and marks that must stay readable in a small or a dark window."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from PySide6.QtWidgets import QFileDialog, QToolButton

from cnnstudio import load
from cnnstudio.gui.drawing.ink import Words
from cnnstudio.gui.drawing.text import wrapped_height
from cnnstudio.learn.events import Predictions

NAMES = tuple(f"German shepherd {letter}" for letter in "abcdefghij")


def test_long_words_round_the_input_are_not_cut_through_with_a_panel_open(studio, tmp_path):
    app = studio(load("tiny-digits").with_task("classes", NAMES))
    ImageDraw.Draw(paper := Image.new("RGB", (300, 200), "white")).line((150, 30, 140, 170), 0, 12)
    paper.save(tmp_path / "one.png")
    app.drop(tmp_path / "one.png")
    app.turn_to(app.window.training)

    assert app.canvas.headline.startswith("German shepherd b")
    assert {*app.canvas.headline.split()} <= {*" ".join(app.words()).split()}
    marks = (mark for mark in app.canvas.sheet.ink.marks if isinstance(mark, Words))
    notes = next(mark for mark in marks if mark.text.startswith("Made grey"))
    assert wrapped_height(notes.text, notes.size, notes.rect.width()) <= notes.rect.height()
    app.hover(app.spot("notes"))
    assert app.session.computed.notes[-1] in app.window.status.readout.text()


def test_the_confusion_matrix_numbers_classes_whose_names_do_not_fit_its_columns(studio):
    app = studio("tiny-digits")
    app.turn_to(app.window.training)
    matrix, truth = app.window.training.matrix, np.arange(300) % 10
    for names, times in ((NAMES, 2), (tuple("abcdefghij"), 0)):
        matrix.show_predictions(Predictions(truth, truth, truth, False), names)
        app.settle()
        assert app.words(matrix).count("7") == times and "…" not in app.words(matrix)


def test_the_file_dialog_s_arrows_can_be_seen_on_dark(studio):
    dialog = QFileDialog(studio("blackboard").window)
    dialog.show()
    for name in ("backButton", "forwardButton", "toParentButton"):
        image = dialog.findChild(QToolButton, name).icon().pixmap(16).toImage()
        pixels = [image.pixelColor(x, y) for x in range(16) for y in range(16)]
        assert min(pixel.lightness() for pixel in pixels if pixel.alpha() > 200) > 100
    dialog.close()


@pytest.fixture
def projected(studio):
    windows = []

    def start(model):
        windows.append((app := studio(model)).window)
        app.window.appearance.text_size.actions()[-1].trigger()
        app.qtbot.wait(20)
        app.settle()
        return app

    yield start
    windows[-1].appearance.text_size.actions()[0].trigger()


def test_on_a_projector_the_total_and_the_backward_line_are_whole(projected):
    app = projected("blackboard")
    bar = app.window.views.bar
    assert app.window.tools.totals.shown == "10 parameters"
    app.keys("Alt+3")
    app.enter(bar.numbers, "8")
    assert "2 × (10 − 8) = 4" in bar.about.shown
    app.enter(bar.rate, "0.1")
    app.click(bar.learn)
    assert bar.about.shown == "It rose: the step was too long."


def test_on_a_projector_the_close_up_keeps_its_numbers_beside_the_options(projected):
    app = projected("blackboard")

    def written_in(name):
        rect, marks = app.board.figures[name].tiling.rect, app.close_up.sheet.ink.marks
        inside = (m for m in marks if isinstance(m, Words) and rect.contains(m.rect.center()))
        return " ".join(mark.text for mark in inside)

    app.double_click(app.card("Conv"))
    app.keys("F4")
    assert app.window.inspector.isVisible()
    assert written_in("kernel 0") == "1 0 −1 2 0 −2 1 0 −1"
    assert len(written_in("input 0").split()) == 16
    app.click(app.window.views.close_up.views.buttons[1])
    assert written_in("input gradient") == "20 0 −20 0 40 0 −40 0 20 0 −20 0 0 0 0 0"
