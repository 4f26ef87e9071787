"""Words and marks that must stay readable in a small or a dark window."""

import numpy as np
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
