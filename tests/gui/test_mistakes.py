"""The Mistakes tab."""

import csv

import numpy as np
from PySide6.QtCore import QPointF, QSize

from cnnstudio import Network, load
from cnnstudio.data.sample import Sample
from cnnstudio.gui.plot_menu import PlotMenu
from cnnstudio.gui.thumbnails import thumbnail_of
from cnnstudio_layers import Conv, Dense, Flatten, ReLU


def opened(studio, model):
    app = studio(model)
    app.turn_to(app.window.mistakes)
    app.settle()
    return app, app.window.mistakes


def test_a_click_on_a_mistake_makes_it_the_input(studio):
    app, panel = opened(studio, "tiny-digits")
    data, gallery = app.window.sets.data, panel.gallery
    held = np.flatnonzero(~data.among(app.network.trained_on))
    answers = app.network(np.stack([data.sample(i).values for i in held])).argmax(1)
    assert sorted(gallery.indices) == held[answers != data.labels[held]].tolist()
    assert panel.heading.text().startswith(f"{len(gallery.indices)} mistakes in 500 held-back")

    second = gallery.model().index(1, 0)
    app.click(app.on(gallery.viewport(), gallery.visualRect(second).center()))
    index, output = gallery.indices[1], app.session.trace.output[0]
    assert app.session.state.sample.name == data.sample_name(index)
    assert second.data() == f"{data.labels[index]} → {output.argmax()}\n{output.max():.0%}"


def test_the_map_follows_the_selected_block_and_its_points_can_be_chosen(studio, tmp_path):
    app, panel = opened(studio, "spikes")
    plot, data = panel.plot, app.window.sets.data
    app.click(app.card("ReLU"))
    assert panel.map_heading.text() == "Outputs of ReLU for 600 samples"
    assert {"start", "middle", "end", plot.found.axis_name(0)} <= {*app.words(plot)}

    place = int(plot.places[:, 0].argmax())
    app.hover(point := app.at(QPointF(*plot.places[place]), plot))
    assert f"spikes[{place}]: {data.label_text(place)}" in app.words(plot)
    app.click(point)
    assert app.session.state.sample.name == f"spikes[{place}]" and plot.live == place
    plot.setFocus()
    app.keys("Right", "Return")
    assert app.session.state.position == plot.places[:, 0].argmin()

    plot.findChild(PlotMenu).save(tmp_path / "map.csv")
    rows = list(csv.reader((tmp_path / "map.csv").read_text("utf-8-sig").splitlines()))
    np.testing.assert_allclose(np.array([row[2:] for row in rows[1:]], float), plot.found.points)


def test_it_works_only_while_it_is_seen_and_only_on_what_has_changed(studio):
    app = studio("spikes")
    panel = app.window.mistakes
    assert panel.found is None and panel.plot.found is None
    app.turn_to(panel)
    app.settle()
    first, points = panel.found, panel.plot.found
    app.keys("PgDown")
    assert panel.found is first and panel.plot.found is points
    app.turn_to(app.window.parameters)
    app.session.edit("break", lambda network: network.with_weights("Dense", bias=[99, 0, 0]))
    app.settle()
    assert panel.found is first
    app.turn_to(panel)
    app.settle()
    assert len(panel.gallery.indices) == 400


def test_it_says_what_is_missing(studio):
    _, panel = opened(studio, Network((1, 8), [ReLU()]))
    assert panel.heading.text().startswith("Open a data set")
    _, panel = opened(studio, load("spikes").remove("Flatten"))
    assert panel.heading.text().startswith("Dense: ") and not len(panel.gallery.indices)
    assert len(panel.plot.found.points) == 600  # the blocks before the fault still have a map


def test_it_follows_a_run(studio):
    blocks = [Conv(filters=4), ReLU(), Flatten(), Dense(units=3)]
    app, panel = opened(studio, Network((1, 16), blocks, samples="spikes"))
    assert "The network is untrained." in panel.heading.text()
    controls, before = app.window.controls, panel.found.metrics.accuracy
    controls.set_settings(app.session.project.settings.with_options(epochs=100_000))
    app.keys("F5")
    app.turn_to(panel)
    app.qtbot.waitUntil(lambda: "held-back" in panel.heading.text(), timeout=30_000)
    app.qtbot.waitUntil(
        lambda: bool(panel.found) and panel.found.metrics.accuracy > max(before, 0.9),
        timeout=30_000,
    )
    assert controls.trainer.is_running


def test_a_signals_thumbnail_keeps_a_lone_spike_and_each_channel(qapp):
    values = np.zeros((2, 50_000), np.float32)
    values[0, 12_345], values[1, 37_500] = 1, -1
    image = thumbnail_of(Sample("long", values), QSize(96, 48))
    top, bottom = ([image.pixelColor(x, y) for x in range(96)] for y in (8, 40))
    up, down = (max(range(96), key=lambda x: row[x].alpha()) for row in (top, bottom))
    assert abs(up - 24) <= 1 and abs(down - 71) <= 1
    assert top[up].blue() > top[up].red() and bottom[down].red() > bottom[down].blue()
