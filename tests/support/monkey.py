"""Seeded random use of the real window, through the same events as a person's."""

import random
import sys
import zipfile
from collections import Counter
from pathlib import Path

import numpy as np
import soundfile
from PIL import Image
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import (
    QAbstractButton,
    QApplication,
    QDialog,
    QFileDialog,
    QLineEdit,
    QListView,
    QMessageBox,
)

from cnnstudio import export, load, save
from cnnstudio.data.perturb import perturbed
from cnnstudio.data.prepare import prepare
from cnnstudio.gui.data.reading_dialog import ReadingDialog
from cnnstudio.insight.ablation import ablated
from cnnstudio.learn.settings import Settings
from cnnstudio.project.group_palette import offers
from cnnstudio.registry.catalogue import catalogue
from support.devices import Board, write_film
from support.driver import LEFT, RIGHT
from support.keras_files import two_heads
from support.tflite_files import quantised_classifier

PLUGIN = """
from cnnstudio import Layer, hookimpl

class Times(Layer, id="monkey.times"):
    def forward(self, x):
        return x * {factor}

    def backward(self, dy, x, y):
        return dy * {factor}

@hookimpl
def cnnstudio_layers():
    return [Times]
"""
KEYS = [
    *("Del", "Ctrl+D", "Ctrl+C", "Ctrl+X", "Ctrl+V", "Ctrl+Left", "Ctrl+Right", "Ctrl+.", "Ctrl+."),
    *("Ctrl+B", "Ctrl+M", "Ctrl+F", "Ctrl+G", "Ctrl+L", "PgDown", "PgUp", "Ctrl+0", "Ctrl+-"),
    *("Ctrl+=", "Left", "Right", "Shift+Right", "Up", "Down", "Return", "Esc", "Space", "End"),
    *(
        "Ctrl+Shift+G",
        "Ctrl+Shift+U",
        "Ctrl+Shift+D",
        "Ctrl+E",
        "Ctrl+E",
        "Ctrl+[",
        "Ctrl+]",
        "F4",
        "Alt+3",
        "F7",
    ),
]
VALUES = ["1", "2", "3", "4", "5", "7", "0", "-1", "0.5", "2, 3", "same", "100000", "nan", "x"]
MOST_BLOCKS = 22


class Monkey:
    def __init__(self, app, folder: Path, plugin: Path, seed: int):
        self.app, self.window, self.plugin = app, app.window, plugin
        self.random, self.done = random.Random(seed), Counter()
        self.start = app.network
        self.files = _files(folder)
        pictures = np.random.default_rng(0).integers(0, 256, (60, 30, 40, 3), np.uint8)
        self.film = write_film(folder / "film.mov", pictures)
        self._asked = None
        self.window.session.project.settings = Settings(epochs=1, batch_size=64, validation=0.5)
        self.window.session.started.connect(self._note_start)
        self._answerer = QTimer(interval=20)
        # An answer may open another dialog, and a timer does not fire inside its own slot.
        self._answerer.timeout.connect(lambda: QTimer.singleShot(0, self._answer))
        self._answerer.start()
        self.actions = {
            self.add: 10,
            self.select: 10,
            self.move: 4,
            self.wire: 4,
            self.press_key: 24,
            self.set_option: 12,
            self.draw: 6,
            self.point: 8,
            self.look_closely: 6,
            self.click_anywhere: 6,
            self.add_group: 1,
            self.undo: 7,
            self.redo: 3,
            self.turn_tab: 6,
            self.click_control: 4,
            self.open: 2,
            self.train: 0.5,
            self.use_runs: 0.6,
            self.quantise: 1.5,
            self.go_live: 0.6 if sys.platform == "linux" else 0,
            self.reload_plugin: 0.6,
            self.undo_everything: 0.5,
        }

    def run(self, count):
        for action in self.random.choices(list(self.actions), self.actions.values(), k=count):
            self.act(action)

    def act(self, action):
        if action not in (self.press_key, self.click_anywhere, self.set_option, self.undo):
            self.window.views.show_network()
            self.app.settle()
        action()
        self.done[action.__name__] += 1
        self._calm()
        self.check_maps()

    def close(self):
        self._answerer.stop()

    def check_maps(self):
        app = self.app
        while app.session.computed and app.session.computed.state is not app.session.state:
            app.settle()  # training may have brought weights since
        state = app.session.state
        try:
            x = perturbed(
                prepare(state.sample, state.network.input), state.perturbation, state.network.input
            )
        except ValueError:
            assert app.session.trace is None
            return
        fresh = (
            state.network
            if state.shown is state.network
            else ablated(state.network, state.ablation)
        ).trace(x)
        if self.window.views.backprop.found:  # gradients stand beside the floats
            fresh = fresh.as_float()
        for column in app.diagram.columns.all[: 1 if self.window.views.backprop.is_on else None]:
            shown, expected = app.diagram.figure(column.block), fresh.outputs.get(column.block)
            assert (shown is None) == (expected is None)
            if shown is not None:
                _assert_alike(shown.values, expected[0])
        if app.close_up.isVisible() and (found := app.close_up.found):
            _assert_alike(found.output, fresh.as_float().outputs[found.block][0])

    def add(self):
        if len(self.app.names) < MOST_BLOCKS:
            everyday = ["Conv", "ReLU", "MaxPool", "BatchNorm", "Times"]
            names = self.random.choice(
                [everyday, [k.__name__ for k in catalogue().layers.values()]]
            )
            self.app.drag(self.app.layer(self.random.choice(names)), self._gap())

    def add_group(self):
        if len(self.app.names) < MOST_BLOCKS:
            self.app.drag(self.app.layer(self.random.choice(offers()).name), self._gap())

    def look_closely(self):
        self.app.double_click(self.app.card(self._block()))
        for _ in range(3):
            self.click_anywhere()

    def click_anywhere(self):
        """In the scene that is shown. A box for a number is filled in."""
        stage = self.window.views.stage
        place = QPoint(self.random.randrange(stage.width()), self.random.randrange(stage.height()))
        self.app.click(self.app.on(stage, place))
        if stage.number_box.hasFocus():
            self.app.type(self.random.choice(VALUES))

    def select(self):
        self.app.click(self.app.card(self._block()))

    def move(self):
        self.app.drag(self.app.card(self._block()), self._gap())

    def wire(self):
        self.app.drag(
            self.app.port(self._block()), self._in_sight(self.app.card(self._block(reveal=False)))
        )

    def press_key(self):
        self.window.views.stage.setFocus()
        self.app.keys(self.random.choice(KEYS) if len(self.app.names) < MOST_BLOCKS else "Del")

    def set_option(self):
        inspector = self.window.inspector
        self.window.parts.show_inspector(True)
        inspector.tabs.setCurrentIndex(0)
        forms = (
            inspector.block_page.form,
            inspector.input_page.shape,
            inspector.input_page.preparation,
        )
        if boxes := [f.box for form in forms for f in form.fields.values() if f.box.isVisible()]:
            box = self.random.choice(boxes)
            box.setFocus()
            box.selectAll()
            values = VALUES if inspector.block_page.isVisible() else ["1", "3", "12", "20", "x"]
            self.app.type(self.random.choice(values))

    def draw(self):
        if cells := self._cells("Input", 2):
            self.app.drag(*cells, button=self.random.choice([LEFT, LEFT, RIGHT]))

    def point(self):
        for cell in self._cells(self._block(), 1):
            self.random.choice([self.app.hover, self.app.click])(cell)

    def undo(self):
        self.window.views.stage.setFocus()
        self.app.keys("Ctrl+Z")

    def redo(self):
        self.window.views.stage.setFocus()
        self.app.keys("Ctrl+Y")

    def turn_tab(self):
        bar = self.window.inspector.tabs.tabBar()
        if bar.isVisible() and self.random.random() < 0.5:
            self.app.click(
                self.app.on(bar, bar.tabRect(self.random.randrange(bar.count())).center())
            )
        else:
            self.app.click(self.random.choice(list(self.window.parts.tabs.values())))

    def click_control(self):
        part = self.random.choice([self.window.inspector, self.window.parts.panels])
        costly = self.window.training.start, self.window.training.step, self.window.training.compare
        buttons = [
            b for b in part.findChildren(QAbstractButton) if b.isVisible() and b not in costly
        ]
        if buttons := [b for b in buttons if "…" not in b.text()]:
            chosen = self.random.choice(buttons)
            if chosen.visibleRegion().contains(QPoint(7, 7)):
                self.app.click(self.app.on(chosen, QPoint(7, 7)))

    def open(self):
        self.app.drop(self.random.choice(self.files))

    def start_again(self):
        self.app.drop(next(path for path in self.files if path.name == "spikes.cnn"))

    def train(self):
        trainer = self.window.controls.trainer
        self.window.views.stage.setFocus()
        self.app.keys("F5")
        self._calm()
        if self.random.random() < 0.7 and not trainer.is_paused:  # or else go on meanwhile
            self.app.qtbot.waitUntil(lambda: not trainer.is_running, timeout=120_000)

    def use_runs(self):
        self.app.turn_to(runs := self.window.runs)
        if runs.rows:
            self.app.click(self.random.choice([runs.back, runs.back, runs.remove]))

    def quantise(self):
        self.app.turn_to(device := self.window.device)
        self.app.click(device.quantise)
        self._calm()
        if device.integers.isVisible():
            self.app.click(device.integers)

    def go_live(self):
        """A film or a board feeds the network while it is edited. Then it is stopped or frozen."""
        takes_pictures, board = len(self.app.network.input.shape) == 3, Board()
        commands, live = self.window.commands.by_name, self.window.live
        self._asked = str(self.film) if takes_pictures else board.name
        commands["Video file" if takes_pictures else "Serial port"].trigger()
        self._asked = None
        for _ in range(6):
            width = self.app.network.input.shape[0] if self.random.random() < 0.9 else 7
            rows = ([self.random.gauss() for _ in range(width)] for _ in range(20))
            board.print("".join(",".join(f"{x:.3f}" for x in row) + "\n" for row in rows))
            self.app.qtbot.wait(30)
            commands[self.random.choice(["Undo", "Redo", "Delete", "Bypass"])].trigger()
        commands[self.random.choice(["Freeze", "Stop live input"])].trigger()
        self._calm()
        assert live.feed is None and not board.is_heard
        board.unplug()

    def reload_plugin(self):
        before = catalogue().layers["monkey.times"]
        self.plugin.write_text(PLUGIN.format(factor=self.random.uniform(1, 2)))
        self.app.qtbot.waitUntil(lambda: catalogue().layers.get("monkey.times") is not before)

    def undo_everything(self):
        self.window.views.stage.setFocus()
        while self.app.session.project.history.undo_label:
            QTest.keyClick(
                self.window.windowHandle(), Qt.Key.Key_Z, Qt.KeyboardModifier.ControlModifier
            )
            self._calm()
        assert self.app.network == self.start

    def _note_start(self):
        self.start = self.app.network

    def _block(self, reveal=True):
        block_id = self.random.choice(self.app.network.ids)
        if reveal:
            self.app.canvas.reset_zoom()
            self.app.canvas.reveal(block_id)
        return self.app.network.name_of(block_id)

    def _gap(self):
        return self._in_sight(self.app.gap(self.random.randrange(len(self.app.names) + 1)))

    def _in_sight(self, point):
        view = self.app.canvas.viewport()
        local = view.mapFrom(self.window, point)
        x, y = np.clip([local.x(), local.y()], 1, [view.width() - 2, view.height() - 2]).tolist()
        return self.app.on(view, QPoint(x, y))

    def _cells(self, name, count):
        self.app.canvas.reset_zoom()
        self.app.canvas.reveal(self.app.network.id_of(name))
        if (figure := self.app.figure(name)) is None:
            return []
        shape = figure.values.shape
        rects = (figure.cell_rect(tuple(map(self.random.randrange, shape))) for _ in range(count))
        cells = [self.app.at(rect.center()) for rect in rects if rect]
        return list(map(self._in_sight, cells))

    def _answer(self):
        if popup := QApplication.activePopupWidget():
            popup.close()
        dialog = QApplication.activeModalWidget()
        if isinstance(dialog, QMessageBox):
            assert "Traceback" not in dialog.detailedText()
            discard = dialog.button(QMessageBox.StandardButton.Discard)
            QTest.mouseClick(discard or dialog.buttons()[0], LEFT)
        elif isinstance(dialog, QFileDialog) and self._asked:
            dialog.findChild(QListView, "listView").clearSelection()
            dialog.findChild(QLineEdit, "fileNameEdit").setText(self._asked)
            dialog.accept()
        elif hasattr(dialog, "baud") and self._asked:
            dialog.port.setEditText(self._asked)
            QTest.keyClick(dialog, Qt.Key.Key_Return)
        elif isinstance(dialog, ReadingDialog) and self.random.random() < 0.8:
            dialog.accept()
        elif isinstance(dialog, QDialog):
            dialog.reject()

    def _calm(self):
        self.app.settle()
        while QApplication.activeModalWidget() or QApplication.activePopupWidget():
            self.app.qtbot.wait(10)
        if not self.window.isActiveWindow():
            self.app.activate()
        self.app.settle()


def _assert_alike(found, wanted):
    """BLAS rounds differently on another number of threads, and that changes while a run lasts."""
    largest = np.abs(wanted[np.isfinite(wanted)]).max(initial=0)
    np.testing.assert_allclose(found, wanted, rtol=0, atol=1e-4 * largest)


def _files(folder):
    rng = np.random.default_rng(0)
    for name in ("spikes", "pooling", "tiny-digits", "blackboard", "edges", "denoiser", "keywords"):
        save(load(name), folder / f"{name}.cnn")
    export(load("spikes"), folder / "spikes.onnx")
    Image.fromarray(rng.integers(0, 255, (40, 50, 3), np.uint8)).save(folder / "photo.png")
    np.savetxt(folder / "long.csv", rng.normal(size=300))
    two_heads(folder / "two heads.h5")
    quantised_classifier().saved(folder)
    soundfile.write(folder / "noise.wav", rng.uniform(-0.5, 0.5, 4000), 8000)
    with zipfile.ZipFile(folder / "set.zip", "w") as archive:
        for index in range(24):
            text = "\n".join(map(str, rng.normal(index % 2, 1, 16)))
            archive.writestr(f"{('low', 'high')[index % 2]}/{index}.csv", text)
    (folder / "damaged.cnn").write_bytes(b"PK no zip")
    return sorted(path for path in folder.iterdir() if path.is_file())
