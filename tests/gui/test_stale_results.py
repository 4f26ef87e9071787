"""Work that ends late must not land on what the user has gone on to."""

import gc
import threading
import weakref
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QObject

from cnnstudio import Network, Project, load
from cnnstudio.data.sample import Sample
from cnnstudio.gui import incoming
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.settings import Settings
from cnnstudio.project import shifts
from cnnstudio.project.state import Source
from cnnstudio_layers import Dense, Flatten


def test_a_request_from_a_slot_replaces_one_that_waits(qtbot):
    owner, results = QObject(), []
    worker, gate = Worker(owner), threading.Event()

    def take(result):
        results.append(result)
        if result == "first":
            worker.patience = 5
            worker.submit(lambda: "newest")

    worker.finished.connect(take)
    worker.submit(lambda: gate.wait(5) and "first")
    worker.submit(lambda: "older")
    gate.set()
    qtbot.waitUntil(lambda: not worker.is_busy)
    worker.close()
    assert results == ["first", "newest"]


def test_a_slow_input_does_not_land_in_the_next_project(studio, monkeypatch, tmp_path):
    app, gate = studio("tiny-digits"), threading.Event()
    late = Sample("late", np.zeros((1, 28, 28), np.float32))
    monkeypatch.setattr(incoming, "read_samples", lambda *_: gate.wait(5) and [late])
    app.window.incoming.open([tmp_path / "late.png"])
    app.window.documents.new()
    gate.set()
    app.settle()
    assert app.session.state.sample.name != "late"
    assert app.session.project.history.undo_label is None


def test_a_comparison_does_not_land_in_the_next_project(studio, monkeypatch, qtbot):
    app, started, gate = studio("tiny-digits"), threading.Event(), threading.Event()

    def slow(*_):
        started.set()
        gate.wait(5)
        return np.arange(3), np.ones(3)

    monkeypatch.setattr(shifts, "accuracy_by_shift", slow)
    app.window.controls.set_settings(Settings(epochs=1))
    app.window.controls.compare()
    qtbot.waitUntil(started.is_set, timeout=60_000)
    app.session.start(Project(load("blackboard")))
    with qtbot.assertNotEmitted(app.window.controls.compared):
        gate.set()
        app.settle()
    assert not app.window.controls.shifts


def test_a_run_s_mistakes_are_not_looked_up_in_data_that_is_read_another_way(studio):
    app = studio("tiny-digits")
    app.turn_to(app.window.data)
    project = app.session.project
    run = project.new_run(app.network, project.settings)
    assert app.window.controls.judged_on(run) is project.opened.data
    assert app.window.controls.judged_on(replace(run, reading=("part test",))) is None


def test_a_removed_run_is_freed_though_it_was_ticked(studio):
    app = studio("tiny-digits")
    app.turn_to(app.window.data)
    project = app.session.project
    for _ in range(2):
        project.new_run(app.network, project.settings).message = "It ended."
    app.turn_to(panel := app.window.runs)
    panel.table.ticked.emit(panel.rows[0], False)
    gone = weakref.ref(project.runs[0])
    app.answer("Remove")
    app.window.controls.remove(panel.rows[0])
    app.settle()
    gc.collect()
    assert gone() is None


def test_a_block_that_goes_while_its_slider_is_held_leaves_later_edits_apart(studio):
    app = studio("tiny-digits")
    app.click(app.card("Conv"))
    app.window.inspector.block_page.form.fields["filters"].slider.setSliderDown(True)
    for _ in range(2):
        app.command("Delete")
    assert not {"Conv", "ReLU"} & {*app.names}


def test_a_recording_s_scores_go_when_the_network_can_no_longer_run(studio, monkeypatch):
    app = studio(Network((1, 16), [Flatten(), Dense(units=2)]))
    app.window.incoming.show(Source([Sample("long", np.ones((1, 900), np.float32))]), 0)
    app.settle()
    app.turn_to(app.window.inputs)
    assert app.window.inputs.recording.scores is not None
    monkeypatch.setattr(Network, "__call__", lambda *_: 1 / 0)
    app.session.edit("units", lambda network: network.with_options(network.ids[-1], units=3))
    app.settle()
    assert app.window.inputs.recording.scores is None


def test_a_folder_s_question_about_columns_is_not_put_of_an_earlier_table(studio, tmp_path):
    app = studio(Network((2, 16), [Flatten(), Dense(units=2)]))
    (folder := tmp_path / "wide").mkdir()
    rows = np.random.default_rng(0).normal(size=(16, 5))
    np.savetxt(tmp_path / "narrow.csv", rows[:, :2], delimiter=",", header="a,b", comments="")
    np.savetxt(folder / "wide.csv", rows, delimiter=",", header="p,q,r,s,t", comments="")
    app.drop(tmp_path / "narrow.csv")
    app.drop(folder)
    assert "wide.csv" in app.message()
