from dataclasses import replace

import numpy as np
import pytest

from cnnstudio import Network, Project, load
from cnnstudio.core.metrics import Metrics
from cnnstudio.learn.events import Progress, Record
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.starting import baseline_for
from cnnstudio.project.changes import changes
from cnnstudio.project.comparison import COLUMNS, run_rows
from cnnstudio.project.curves import MOST_POINTS, curve_rows, loss_curves, score_curves
from cnnstudio.project.runs import RunLog
from cnnstudio_layers import Dense, Dropout

SPIKES = load("spikes")


def log(network=SPIKES, data="spikes", **settings):
    return RunLog("Run", network, data, Settings(**settings), message="Done.")


def with_losses(losses):
    history = [Record(i, loss, 0.5, 2 * loss, 0.25, 0.1, 0.5) for i, loss in enumerate(losses, 1)]
    return replace(log(), history=history)


@pytest.mark.parametrize(
    ("after", "words"),
    [
        (log(), "the same, from new weights"),
        (log(SPIKES.rename("Conv", "First"), reset=True), "the same, from new weights"),
        (
            log(SPIKES.with_options("Conv", filters=16).insert(7, Dropout()), learning_rate=0.01),
            "Conv filters 4 → 16; + Dropout; learning rate 0.01",
        ),
        (log(SPIKES.remove("ReLU", "ReLU 2"), flip=True), "− ReLU, ReLU 2; flip"),
        (log(SPIKES.with_options("Dense", bias=False)), "Dense no bias"),
        (log(SPIKES.move("ReLU", 3)), "blocks moved"),
        (log(SPIKES.with_block("Conv", frozen=True)), "Conv frozen"),
        (log(SPIKES.with_input(shape=(1, 20)), "long"), "Input shape 1×16 → 1×20; on long"),
        (replace(log(), reading=("window 50",), is_continued=True), "window 50; trained further"),
        (log(baseline_for(SPIKES, 32)), "another network, of 5 blocks"),
    ],
)
def test_what_changed_is_said_in_a_few_words(after, words):
    assert "; ".join(changes(log(), after)) == words


def test_the_table_has_each_runs_size_and_scores():
    project = Project(SPIKES)
    project.open_data("spikes")
    first = project.train(epochs=2, reset=True)
    project.edit("widen", lambda network: network.with_options("Conv", filters=8))
    project.train(epochs=2)

    one, two = (dict(zip(COLUMNS, r.cells(), strict=True)) for r in run_rows(project.runs))
    assert (one["Run"], one["Changed"], one["Parameters"]) == ("Run 1", "epochs 2", "57")
    assert one["Validation"] == f"{first.validation.accuracy:.1%}"
    assert two["Changed"] == "Conv filters 4 → 8; trained further"
    assert two["MACs"] == f"{project.network.macs:,}"


def test_seeds_are_one_row_with_a_mean_and_a_spread():
    seeds = [
        replace(log(), validation=Metrics(60, 0.1, share), number=2, base=1, seeds_name="Thrice")
        for share in (0.8, 0.9, 1.0)
    ]
    _, row = run_rows([log(), *seeds])
    assert (row.name, str(row.validation)) == ("Thrice", "90.0 ± 10.0%")
    assert [str(seed.validation) for seed in row.seeds] == ["80.0%", "90.0%", "100.0%"]


def test_numbers_are_scored_by_their_error():
    run = replace(log(Network((3,), [Dense(units=1)])), validation=Metrics(10, 0.0123))
    run.history = [Record(1, 0.5, None, 0.4, None, 0.1, 1)]
    assert str(run_rows([run])[0].validation) == "error 0.0123"
    assert score_curves([run]) == []


def test_a_quick_run_has_its_true_loss_at_every_epoch():
    losses = [0.6**epoch for epoch in range(1, 177)]
    run = replace(with_losses(losses), progress=[Progress(0.06, 1.1, 0), Progress(150, 0.0, 0)])
    training, validation = loss_curves([run])
    assert training.xs.tolist() == [0.06, *range(1, 177)]
    assert training.ys.tolist() == [1.1, *losses]
    assert validation.best == (176, 2 * losses[-1])


def test_one_long_epoch_is_drawn_by_its_steps():
    steps = [Progress(epoch / 4, 1 / epoch, 0) for epoch in range(1, 5)]
    training, _ = loss_curves([replace(with_losses([0.5]), progress=steps)])
    assert training.ys.tolist() == [step.loss for step in steps]


def test_masks_are_scored_by_their_iou():
    run = replace(log(), validation=Metrics(10, 0.3, iou={"sky": 0.9, "cat": 0.7}))
    assert str(run_rows([run])[0].validation) == "IoU 80.0%"


def test_thousands_of_epochs_keep_every_spike():
    losses = np.full(9001, 0.5)
    losses[[7, 4444, 9000]] = 3.0, 0.01, 0.7
    curves = loss_curves([with_losses(losses.tolist())])
    thin = curves[0].thinned()
    points = dict(zip(thin.xs.tolist(), thin.ys.tolist(), strict=True))
    assert len(points) <= MOST_POINTS
    assert [points[epoch] for epoch in (1, 8, 4445, 9001)] == [0.5, 3.0, 0.01, 0.7]
    assert len(curve_rows(curves, "Epoch", "Loss")) == 1 + 2 * 9001


def test_only_the_latest_sizes_are_kept():
    run = log()
    run.take([Progress(epoch, 1, 0, {1: (0.1, 0.2)}) for epoch in (1, 2, 3)])
    assert [step.sizes for step in run.progress] == [{}, {}, {1: (0.1, 0.2)}]


def test_a_run_s_curves_lie_over_those_of_its_repeats():
    run = with_losses([3, 2, 1])
    repeat = replace(run, number=2, base=1, seeds_name="Seeds")
    for curves_of in (loss_curves, score_curves):
        assert [curve.run for curve in curves_of([run, repeat])] == [repeat, repeat, run, run]
