import csv
import threading

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgRenderer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio import Network, Project, load, read_dataset
from cnnstudio.data.sets import Reader
from cnnstudio.gui.data.reading_dialog import ReadingDialog
from cnnstudio.gui.learning.curves import colour_of
from cnnstudio.gui.plot_menu import PlotMenu, plot_picture
from cnnstudio.learn.settings import Settings
from cnnstudio.project.comparison import COLUMNS
from cnnstudio_layers import Dense, Flatten, ReLU, Softmax


def wait(app, condition):
    app.qtbot.waitUntil(lambda: bool(condition()), timeout=50_000)
    app.settle()


def train(app, **settings):
    app.session.project.settings = Settings(**settings)
    app.keys("F5")
    wait(app, lambda: not app.window.controls.trainer.is_running)


def save_runs(tmp_path, *filters):
    """A run for each width."""
    project = Project(load("spikes"))
    project.open_data("spikes")
    for count in filters:
        project.edit("widen", lambda network, n=count: network.with_options("Conv", filters=n))
        project.train(epochs=3, reset=True)
    project.save(tmp_path / "m.cnn")


def with_runs(studio, tmp_path, *filters):
    if filters:
        save_runs(tmp_path, *filters)
    app = studio(str(tmp_path / "m.cnn"))
    app.turn_to(app.window.runs)
    return app, app.window.runs


def column(panel, title):
    table, place = panel.table, COLUMNS.index(title)
    return [table.topLevelItem(i).text(place) for i in range(table.topLevelItemCount())]


def row(app, name, x=150):
    table = app.window.runs.table
    table.scrollToItem(item := table.topLevelItem(column(app.window.runs, "Run").index(name)))
    box = table.visualItemRect(item)
    return app.on(table.viewport(), QPoint(box.left() + x, box.center().y()))


def drawn(chart):
    chart.catch_up()
    shown = [item for item in chart.items if item.getData()[0] is not None]
    return [item.opts["pen"].color().name() for item in shown]


def repeat(app, over, values):
    app.click(app.window.runs.repeat)
    dialog = QApplication.activeModalWidget()
    dialog.over.setCurrentText(over)
    dialog.values.selectAll()
    QTest.keyClicks(dialog.values, values)
    QTest.keyClick(dialog.values, Qt.Key.Key_Return)
    if not dialog.isVisible():
        app.activate()
    return dialog


def test_ticked_runs_are_overlaid_and_keep_their_colours(studio, tmp_path):
    app, panel = with_runs(studio, tmp_path, *range(1, 11))
    assert column(panel, "Changed")[:2] == ["Conv filters 9 → 10", "Conv filters 8 → 9"]
    colours = drawn(panel.loss)
    assert len(colours) == 20 and len(set(colours)) == 10

    app.click(row(app, "Run 9", x=9))
    assert drawn(panel.loss) == colours[:16] + colours[18:]
    app.click(row(app, "Run 8"))
    app.answer("Remove")
    app.click(panel.remove)
    app.activate()
    assert drawn(panel.loss) == colours[:14] + colours[18:]
    app.click(panel.switch.buttons[2])
    panel.by_size.catch_up()
    runs = [run for run in app.session.project.runs if run.name != "Run 9"]
    xs, ys = panel.by_size.dots.getData()
    np.testing.assert_allclose(10**xs, [run.network.parameters for run in runs])
    np.testing.assert_allclose(ys, [100 * run.validation.accuracy for run in runs])


def test_going_back_to_a_saved_run_is_one_undo_step(studio, tmp_path):
    app, panel = with_runs(studio, tmp_path, 4, 8)
    newest, (first, second) = app.network, app.session.project.runs
    app.click(row(app, "Run 1"))
    app.click(panel.back)

    assert app.network == first.network != newest
    assert app.window.controls.trainer.own is first
    app.keys("Ctrl+Z")
    assert app.network == newest and app.session.project.history.undo_label is None
    assert app.window.controls.trainer.own is second


def test_a_run_without_weights_says_so(studio, tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("cnnstudio.project.saved_runs.MAX_RUN_BYTES", 0)
        save_runs(tmp_path, 4, 8)
    app, panel = with_runs(studio, tmp_path)
    said = []
    monkeypatch.setattr(app.window.status, "warn", said.append)
    app.click(row(app, "Run 1"))
    assert "weights were not saved" in panel.about.text()
    app.click(panel.back)
    assert app.network.parameters == 57 and app.network.is_untrained
    assert said == ["The weights of Run 1 were not saved, so these are untrained."]


def test_a_new_name_is_saved_and_a_taken_one_refused(studio, tmp_path):
    app, panel = with_runs(studio, tmp_path, 4, 8)
    for name, expected in (("Run 1", "Run 2"), ("=wide <b>", "=wide <b>")):
        app.click(panel.rename)
        app.type(name)
        assert column(panel, "Run") == [expected, "Run 1"]
    assert app.session.project.is_modified
    app.keys("Ctrl+S")
    assert Project.open(tmp_path / "m.cnn").runs[1].name == "=wide <b>"

    panel.loss.findChild(PlotMenu).save(tmp_path / "loss.csv")
    with (tmp_path / "loss.csv").open(encoding="utf-8-sig") as file:
        losses = [float(r[3]) for r in csv.reader(file) if r[:2] == ["'=wide <b>", "validation"]]
    assert losses == [record.validation_loss for record in app.session.project.runs[1].history]


def test_a_saved_curve_fills_its_picture(studio, tmp_path):
    app, panel = with_runs(studio, tmp_path, 4)
    wait(app, lambda: panel.loss.items)
    before = panel.loss.plot.vb.geometry()
    (tmp_path / "loss.png").write_bytes(plot_picture(panel.loss, ".png"))
    pixels = np.asarray(Image.open(tmp_path / "loss.png"))
    is_curve = (pixels == colour_of(app.session.project.runs[0]).getRgb()[:3]).all(-1)
    assert np.flatnonzero(is_curve.any(0)).max() > 0.9 * pixels.shape[1]
    assert panel.loss.plot.vb.geometry() == before
    svg = QSvgRenderer(plot_picture(panel.loss, ".svg"))
    image = QImage(pixels.shape[1], pixels.shape[0], QImage.Format.Format_RGB32)
    with QPainter(image) as painter:
        svg.render(painter)
    traced = np.frombuffer(image.bits(), np.uint8).reshape(*pixels.shape[:2], 4)[..., :3]
    # The longest lines are the axes, which must lie where they do in the PNG.
    for axis in (0, 1):
        png, other = ((each.min(-1) < 250).sum(axis) for each in (pixels, traced))
        assert other.max() == pytest.approx(png.max(), rel=0.05)


def test_runs_on_other_data_say_so(studio, tmp_path):
    app, panel = with_runs(studio, tmp_path, 4)
    assert panel.table.isColumnHidden(COLUMNS.index("Data"))
    app.window.sets.open("moved-spikes")
    app.settle()
    app.turn_to(panel)
    assert not panel.table.isColumnHidden(COLUMNS.index("Data"))
    app.click(panel.repeat)
    assert app.message() == "Run 1 trained on spikes. Open that data first."


def test_repeats_run_behind_the_open_network(studio, tmp_path):
    app, panel = with_runs(studio, tmp_path, 4)
    dialog = repeat(app, "seed", "0, x")
    assert "whole number" in dialog.problem.text()
    dialog.reject()
    app.activate()
    repeat(app, "seed", "0 1")
    app.click(app.card("ReLU 2"))
    app.keys("Del")
    edited = app.network
    wait(app, lambda: not app.window.controls.repeats.queue)

    assert app.network is edited and app.window.parts.panel is panel
    assert column(panel, "Changed")[0] == "2 seeds" and "±" in column(panel, "Validation")[0]
    assert app.window.controls.charted == app.session.project.runs[:1]


def test_cancelling_keeps_the_repeats_that_have_ended(studio, tmp_path):
    app, panel = with_runs(studio, tmp_path, 4)
    repeat(app, "epochs", "1, 100000, 2")
    runs = app.session.project.runs
    wait(app, lambda: runs[2].history)
    assert column(panel, "Epochs")[0] == "waiting"
    app.click(panel.cancel)
    assert column(panel, "Changed") == ["epochs 1", "epochs 3"]
    assert not panel.cancel.isVisible()


def test_the_mlp_lesson_takes_one_click(studio):
    app = studio("moved-spikes")
    app.turn_to(panel := app.window.training)
    app.click(panel.compare)
    wait(app, lambda: app.window.controls.shifts)

    cnn, mlp = app.session.project.runs
    assert f"Test: CNN {cnn.test.headline}, MLP (32) {mlp.test.headline}." in panel.status.text()
    assert cnn.test.accuracy > mlp.test.accuracy + 0.4
    panel.loss.catch_up()
    losses = dict(zip(*panel.loss.items[2].getData(), strict=True))
    assert [losses[record.epoch] for record in mlp.history] == [r.loss for r in mlp.history]


def test_overfitting_and_the_held_back_groups_are_named(studio, tmp_path):
    rng = np.random.default_rng(0)
    lines = [",".join([*(f"v{i}" for i in range(16)), "who", "label"])]
    for i in range(120):
        lines.append(",".join([*map(str, rng.normal(size=16)), f"p{i % 5}", rng.choice([*"ab"])]))
    (tmp_path / "noise.csv").write_text("\n".join(lines))
    layers = [Flatten(), Dense(units=64), ReLU(), Dense(units=2), Softmax()]
    project = Project(Network((1, 16), layers))
    project.open_data(tmp_path / "noise.csv", label="label", group="who")
    project.save(tmp_path / "m.cnn")
    app = studio(str(tmp_path / "m.cnn"))
    train(app, epochs=60, reset=True)

    panel, (run,) = app.window.training, app.session.project.runs
    best = min(run.history, key=lambda record: record.validation_loss)
    assert panel.remarks.isVisible() and panel.remarks.text().startswith("Held back whole: p")
    assert f"Overfitting began after epoch {best.epoch}:" in panel.remarks.text()
    panel.loss.catch_up()
    assert np.ravel(panel.loss.marks.getData()).tolist() == [best.epoch, best.validation_loss]
    assert panel.form.fields["patience"].menu.currentText() == "if epochs are auto"


def pictures(folder):
    rng = np.random.default_rng(0)
    for level, name in enumerate(("coat", "sandal")):
        (folder / name).mkdir(parents=True)
        for i in range(8):
            pixels = rng.integers(0, 100, (28, 28), np.uint8) + np.uint8(150 * level)
            Image.fromarray(pixels).save(folder / name / f"{i}.png")
    return folder


def test_a_new_network_shows_the_data_that_it_trains_on(studio, tmp_path):
    app = studio("spikes")
    app.window.documents.new()
    app.open_data(pictures(tmp_path / "clothes"))
    app.session.edit("build", lambda n: n.insert(0, Flatten(), Dense(units=2), Softmax()))
    train(app, epochs=2)
    assert app.session.state.sample.name == read_dataset(tmp_path / "clothes").sample_name(0)


def test_f5_waits_for_the_folder_that_is_being_read(studio, tmp_path, monkeypatch):
    app = studio("lenet")
    app.window.sets.open_own()
    app.session.project.settings = Settings(epochs=1)
    held_up, apply = threading.Event(), Reader.apply
    monkeypatch.setattr(Reader, "apply", lambda *given: held_up.wait(20) and apply(*given))
    app.window.sets.open(pictures(tmp_path / "clothes"))
    dialog = app.window.findChild(ReadingDialog)
    dialog.activateWindow()
    app.qtbot.waitUntil(dialog.isActiveWindow)
    assert dialog.summary.text() == "Reading clothes…"
    QTest.keyClick(dialog.windowHandle(), Qt.Key.Key_F5)
    app.qtbot.wait(100)
    assert not app.session.project.runs

    app.answer("Fit this network", answered=dialog)
    held_up.set()
    wait(app, lambda: app.session.project.runs and app.session.project.runs[0].message)
    assert [run.data_name for run in app.session.project.runs] == ["clothes"]
