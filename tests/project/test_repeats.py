import time

import numpy as np
import pytest

from cnnstudio import Project, StudioError, load
from cnnstudio.project.comparison import by_size, run_rows
from cnnstudio.project.repeats import Repeats
from cnnstudio.project.trainer import Trainer
from cnnstudio.project.variations import variations


@pytest.fixture
def project():
    project = Project(load("spikes"))
    project.open_data("spikes")
    project.train(epochs=3, reset=True)
    return project


def over(project, name):
    return next(each for each in variations(project.runs[0]) if each.name == name)


def finish(repeats):
    while repeats.queue:
        repeats.poll()
        assert sum(bool(log.epochs) for log in repeats.queue) <= 1
        time.sleep(0.01)


def test_seeds_differ_in_their_weights_and_hold_back_the_same_samples(project, tmp_path):
    state, base, repeats = project.state, project.runs[0], Repeats(project)
    logs = repeats.add(over(project, "seed"), [0, 1, 2])
    finish(repeats)

    assert project.state is state
    assert logs[0].validation.loss == pytest.approx(base.validation.loss)
    assert len({log.validation.loss for log in logs}) == 3
    assert all(np.array_equal(log.predictions.indices, base.predictions.indices) for log in logs)
    shares = [100 * log.validation.accuracy for log in logs]
    _, (_, size, mean, spread) = by_size(run_rows(project.runs)).points
    assert (size, mean, spread) == pytest.approx((57, np.mean(shares), np.std(shares, ddof=1)))
    project.save(tmp_path / "m.cnn")
    cells = [row.cells() for row in run_rows(Project.open(tmp_path / "m.cnn").runs)]
    assert cells == [row.cells() for row in run_rows(project.runs)]
    assert cells[1][:2] == ("Run 1 over seeds", "3 seeds")


def test_a_value_that_diverges_is_listed_and_the_next_is_tried(project, tmp_path):
    repeats, rate = Repeats(project), over(project, "learning rate")
    repeats.add(rate, rate.values("1e9, 0.01"))
    repeats.add(over(project, "Conv filters"), [8])
    finish(repeats)

    project.save(tmp_path / "m.cnn")
    _, wild, tame, wide = run_rows(Project.open(tmp_path / "m.cnn").runs)
    assert "failed" in wild.cells() and "diverged" in wild.remarks()
    assert (tame.changed, wide.changed) == ("learning rate 0.01", "Conv filters 4 → 8")
    assert tame.validation and wide.run.network.parameters == 97


@pytest.mark.parametrize(
    ("name", "text", "words"),
    [
        ("Conv kernel", "3, 99", "With Conv kernel 99: Conv: "),
        ("Dense units", "3, 7", "With Dense units 7: "),
        ("epochs", "2, many", "epochs must be a whole number"),
        ("seed", " ", "Give from 1 to 20 values, such as 0, 1, 2, 3, 4."),
        ("seed", "-1", "seed must be at least 0"),
    ],
)
def test_a_bad_value_queues_nothing(project, name, text, words):
    repeats, variation = Repeats(project), over(project, name)
    with pytest.raises(StudioError, match=words):
        repeats.add(variation, variation.values(text))
    assert not repeats.queue and len(project.runs) == 1


def test_every_proposal_can_be_read_back(project):
    found = {each.name: each.values(each.proposed()) for each in variations(project.runs[0])}
    assert found["learning rate"] == pytest.approx([0.0003, 0.003, 0.03])
    assert (found["Conv filters"], found["optimizer"]) == ([2, 4, 8], ["adam", "sgd"])
    assert over(project, "Conv padding").values("same; 1; (0, 1)")[:2] == ["same", 1]


def test_a_run_on_other_data_is_not_repeated(project):
    project.open_data("digits")
    with pytest.raises(StudioError, match=r"Run 1 trained on spikes\. Open that data first"):
        Repeats(project).add(over(project, "seed"), [0])


@pytest.mark.parametrize("seed", range(5))
def test_the_cnn_knows_spikes_in_new_places_and_the_mlp_does_not(seed):
    project = Project(load("moved-spikes"))
    opened = project.open_data("moved-spikes")
    project.settings = project.settings.with_options(seed=seed)
    (trainer := Trainer(project)).compare()
    while trainer.is_running:
        trainer.poll()
        time.sleep(0.01)

    cnn, mlp = project.runs
    places = [{*np.argwhere(abs(d.values) > 1.2)[:, 2]} for d in (opened.data, opened.test)]
    assert max(places[0]) < min(places[1])
    assert (cnn.settings, cnn.epochs) == (mlp.settings, mlp.epochs)
    assert min(cnn.validation.accuracy, mlp.validation.accuracy, cnn.test.accuracy) > 0.95
    assert mlp.test.accuracy < 0.5


def test_a_repeat_whose_process_cannot_start_fails_once(project, monkeypatch, tmp_path):
    monkeypatch.setattr("cnnstudio.learn.run.child_command", lambda _: [tmp_path / "gone"])
    logs = (repeats := Repeats(project)).add(over(project, "seed"), [0, 1])
    finish(repeats)
    assert all(log.failed and "could not be started" in log.message for log in logs)
