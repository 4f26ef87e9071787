"""A project keeps everything, and needs no window to do so."""

import json
import shutil
import subprocess
import sys
import time
import zipfile
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from cnnstudio import Network, Project, StudioError, load, save
from cnnstudio.cli import main
from cnnstudio.core.calibration import Calibration
from cnnstudio.core.groups import Group, groups_of
from cnnstudio.data.inputs import read_many
from cnnstudio.data.pen import stroked
from cnnstudio.data.perturb import Perturbation
from cnnstudio.insight.ablation import Ablation
from cnnstudio.learn.settings import Settings
from cnnstudio.project import saved_runs
from cnnstudio.project.data import DataMoved, relocated
from cnnstudio.project.project import ChangedOnDisk
from cnnstudio.project.reopening import with_source_open
from cnnstudio.project.state import Computed, Origin, Source
from cnnstudio.project.trainer import Trainer
from cnnstudio_layers import Dense, Flatten


def write_table(path, seed=0):
    rng, labels = np.random.default_rng(seed), np.arange(60) % 3
    x = rng.normal(size=(60, 16)) + 3 * np.eye(16)[labels * 7]
    rows = [
        [*map(str, row), ("start", "middle", "end")[i]] for row, i in zip(x, labels, strict=True)
    ]
    path.parent.mkdir(exist_ok=True)
    path.write_text("\n".join(map(",".join, [[*(f"v{i}" for i in range(16)), "where"], *rows])))
    return path


def output(project):
    return Computed.of(project.state, None).trace.output


@pytest.fixture
def trained(tmp_path):
    project = Project.open("spikes")
    data, test = (write_table(tmp_path / "work" / f"{n}.csv", i) for i, n in enumerate("ab"))
    project.open_data(data, test, label="where")
    project.train(epochs=2)
    project.edit("wider", lambda network: network.with_options("Conv", filters=6))
    project.train(epochs=3, reset=True)
    project.save(tmp_path / "work" / "m.cnn")
    return project


def test_the_project_imports_no_qt():
    opening = "import sys, cnnstudio; cnnstudio.Project.open('lenet')"
    program = f"{opening}; assert 'PySide6' not in sys.modules"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_every_run_comes_back_with_its_network_curves_and_scores(trained):
    again = Project.open(trained.path)
    assert not again.has_unsaved and again.network == trained.network
    assert [run.network.block("Conv").layer.filters for run in again.runs] == [4, 6]
    for theirs, ours in zip(again.runs, trained.runs, strict=True):
        for name in (
            "name",
            "network",
            "settings",
            "history",
            "validation",
            "test",
            "began",
            "notes",
        ):
            assert getattr(theirs, name) == getattr(ours, name), name
        assert theirs.test.samples == 60 and len(theirs.history) == theirs.settings.epochs
        assert np.array_equal(theirs.predictions.predicted, ours.predictions.predicted)
    assert Trainer(again).own is again.runs[-1]


def test_the_input_the_settings_and_the_budgets_come_back(tmp_path):
    project = Project.open("lenet")
    drawn = stroked(project.state.sample, project.network.input, (2, 2), (20, 9), erase=False)
    changes = {"perturbation": Perturbation(shift=2), "ablation": Ablation(frozenset({(1, 3)}))}
    project.push("draw", replace(project.state, sample=drawn, **changes))
    assert project.has_unsaved and not project.is_modified
    project.settings = Settings(epochs=7, flip=True)
    project.prefer(flash="64 KiB", ram="9 kB", mlp_hidden=5, folded=[["a", "b"]])
    assert project.is_modified
    project.save(tmp_path / "m.cnn")
    again = Project.open(tmp_path / "m.cnn")
    assert again.state.shows_same(project.state)
    assert np.array_equal(output(again), output(project))
    assert (again.settings, again.preferences) == (project.settings, project.preferences)


def test_a_large_photo_is_saved_small_and_opened_again_from_its_file(tmp_path):
    pixels = np.random.default_rng(0).integers(0, 256, (600, 900, 3), np.uint8)
    Image.fromarray(pixels).save(photo := tmp_path / "photo.png")
    project = Project(Network((3, 20, 20), [Flatten(), Dense()]))
    samples = read_many([photo], project.network.input)
    source = Source(samples, Origin(kind="files", files=(str(photo),)))
    project.push("open", project.state.with_sample(samples[0], source, 0))
    project.save(path := tmp_path / "m.cnn")
    assert path.stat().st_size < 100_000
    assert with_source_open(Project.open(path).state, None).sample.values.shape == (3, 600, 900)
    photo.unlink()
    again = Project.open(path)
    assert with_source_open(again.state, None) is again.state
    assert np.array_equal(output(again), output(project))


def test_a_folder_moves_with_its_data_and_names_no_place_outside_it(trained, tmp_path):
    assert str(tmp_path).encode() not in trained.path.read_bytes()
    shutil.move(tmp_path / "work", tmp_path / "elsewhere")
    opened = Project.open(tmp_path / "elsewhere" / "m.cnn").open_data()
    assert (len(opened.data), len(opened.test)) == (60, 60)
    assert opened.choice.reading == trained.choice.reading


def test_data_that_has_moved_is_asked_for_and_nothing_else_is_lost(trained, tmp_path, capsys):
    (tmp_path / "new").mkdir()
    for name in ("a.csv", "b.csv"):
        shutil.move(tmp_path / "work" / name, tmp_path / "new")
    again = Project.open(trained.path)
    with pytest.raises(DataMoved, match=r"a\.csv") as moved:
        again.open_data()
    again.save()
    assert (Project.open(trained.path).choice, len(again.runs)) == (trained.choice, 2)
    assert main(["train", str(trained.path), "-o", str(trained.path)]) == 2
    assert "a.csv is no longer in" in capsys.readouterr().err
    again.choice = relocated(again.choice, moved.value.place, tmp_path / "new" / "a.csv")
    assert len(again.open_data().test) == 60


def test_saving_refuses_to_replace_a_file_that_changed(trained, tmp_path):
    save(other := load("spikes"), trained.path)
    with pytest.raises(ChangedOnDisk):
        trained.save()
    assert load(trained.path) == other
    assert sorted(path.name for path in trained.path.parent.iterdir()) == [
        "a.csv",
        "b.csv",
        "m.cnn",
    ]
    trained.save(overwrite=True)
    trained.save()
    assert load(trained.path) == trained.network


def test_the_command_adds_its_run_by_the_saved_data_and_settings(trained, capsys):
    trained.settings = Settings(epochs=4, reset=True)
    trained.save()
    path = str(trained.path)
    assert main(["train", path, "-o", path, "--batch-size", "8"]) == 0
    assert "epochs 4" in capsys.readouterr().err
    assert main(["convert", path, copy := path.replace("m.cnn", "copy.cnn")]) == 0
    capsys.readouterr()
    assert main(["summary", copy, "--json"]) == 0
    runs = json.loads(capsys.readouterr().out)["runs"]
    assert [(run["name"], len(run["history"])) for run in runs][1:] == [("Run 2", 3), ("Run 3", 4)]
    assert (runs[2]["settings"]["batch_size"], runs[2]["settings"]["reset"]) == (8, False)


def test_the_command_leaves_a_file_that_changed_during_its_run(
    trained, monkeypatch, capsys, studio_home
):
    train = Project.train

    def train_while_the_window_saves(project, *given, **settings):
        save(load("pooling"), trained.path)
        return train(project, *given, **settings)

    monkeypatch.setattr(Project, "train", train_while_the_window_saves)
    assert main(["train", str(trained.path), "-o", str(trained.path), "--epochs", "1"]) == 2
    (rescued,) = studio_home.glob("rescued/*")
    assert str(rescued) in capsys.readouterr().err
    assert load(trained.path) == load("pooling") and len(Project.open(rescued).runs) == 3


def test_weights_are_written_once_and_old_runs_give_theirs_up(trained, monkeypatch):
    with zipfile.ZipFile(trained.path) as archive:
        folders = {name.rpartition("/")[0] for name in archive.namelist() if "weights/" in name}
    assert folders == {"weights", "runs/1/weights"}
    monkeypatch.setattr(saved_runs, "MAX_RUN_BYTES", 100)
    trained.save()
    monkeypatch.undo()
    first, second = Project.open(trained.path).runs
    assert (first.has_weights, second.has_weights) == (False, True)
    assert first.network.structure == trained.runs[0].network.structure
    assert first.history == trained.runs[0].history


def test_groups_and_int8_scales_are_saved(tmp_path):
    network = load("spikes")
    paths = [("front", "first"), ("front", "first"), ("front",), (), ("back",)]
    for block, path in zip(network.blocks, paths, strict=False):
        network = network.with_block(block.id, group=path)
    int8 = Calibration(activations=[(0, 0.5, -128)], weights=[(1, "kernel", 0, [1, 2, 3, 4])])
    save(network := replace(network, int8=int8), tmp_path / "m.cnn")
    assert (again := load(tmp_path / "m.cnn")) == network and again.int8 == int8
    assert groups_of(again.blocks) == [
        Group(("front",), (1, 2, 3)),
        Group(("front", "first"), (1, 2)),
        Group(("back",), (5,)),
    ]


def test_a_run_in_another_process_is_one_undo_step():
    project = Project.open("spikes")
    before, trainer = project.network, Trainer(project)
    with pytest.raises(StudioError, match="data"):
        trainer.start()
    project.open_data("spikes")
    project.settings = Settings(epochs=3)
    trainer.start()
    while trainer.is_running:
        time.sleep(0.02)
        trainer.poll()
    assert project.network == project.runs[0].network != before
    project.undo()
    assert project.network == before and len(project.runs[0].history) == 3


def test_undo_says_before_it_forgets():
    project = Project(Network((5745,), [Dense(units=5745)]))  # 33 million weights, never drawn
    warned_at = None
    for edit in range(1, 31):
        project.edit("units", lambda network: network.with_options("Dense", units=5745 + edit))  # noqa: B023
        if warned_at is None and project.history.is_nearly_full:
            warned_at = edit
            project.travel(-edit)
            assert project.network.output_shape == (5745,)
            project.travel(edit)
    assert warned_at is not None


def test_a_network_trained_on_other_data_opens_on_a_sample_of_it(tmp_path):
    x = np.random.default_rng(0).random((40, 1, 28, 28), np.float32)
    np.savez(tmp_path / "own.npz", x=x, y=np.arange(40) % 10)
    project = Project.open("tiny-digits")
    project.open_data(tmp_path / "own.npz")
    project.train(epochs=1)
    project.save(tmp_path / "m.cnn")
    assert np.allclose(Project.open(tmp_path / "m.cnn").state.sample.values, x[0])
