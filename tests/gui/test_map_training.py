"""Training on maps, in the window."""

import numpy as np
from PySide6.QtTest import QTest

from cnnstudio import load
from cnnstudio.project.project import Project
from support.maps import boxes, write


def trained(app, **settings):
    project = app.session.project
    project.settings = project.settings.with_options(**settings)
    app.keys("F5")
    app.qtbot.waitUntil(lambda: bool(project.runs and project.runs[0].message), timeout=60_000)
    app.settle()
    return project.runs[0]


def test_the_denoiser_opens_with_noise_on_show_and_trains_on_at_one_press(studio):
    app = studio("denoiser")
    assert app.shown("Input").min() < -0.3
    held = trained(app, epochs=1).validation
    assert held.loss < held.baseline_loss / 10


def test_pictures_with_masks_get_a_u_net_and_an_iou(studio, tmp_path):
    for folder, pictures in zip(("images", "masks"), boxes(40), strict=True):
        write(tmp_path / "boxes", folder + "/{}.png", pictures)
    app = studio("lenet")
    app.open_data(tmp_path / "boxes")
    assert "masks of 3 classes" in app.window.data.summary.text()
    assert not app.window.data.fit.isVisible()
    app.answer("Use a starting network")
    held = trained(app, epochs=40).validation
    assert app.network.output_shape == (3, 16, 16)
    assert held.mean_iou > 2 * held.baseline_iou


def test_a_network_that_gives_maps_is_offered_the_input_as_its_target(studio):
    app = studio("lenet")
    app.session.start(Project(load("denoiser")))
    panel = app.window.data
    app.turn_to(panel)
    app.click(panel.reconstruct)
    assert "to reconstruct" in panel.summary.text()
    assert not panel.misfit.isVisible()


def test_the_dialog_sets_the_target_and_its_noise(studio, tmp_path):
    np.savez(tmp_path / "a.npz", x=boxes(20)[0], y=np.arange(20) % 2)
    app = studio("lenet")
    app.turn_to(app.window.data)
    app.drop(tmp_path / "a.npz", on=app.window.data.summary)
    fields = app.reading_dialog().form.fields
    for name, text in (("target", "input"), ("input_noise", "0.3")):
        assert fields[name].isVisible()
        fields[name].setFocus()
        fields[name].lineEdit().selectAll()
        QTest.keyClicks(fields[name], f"{text}\r")
        app.settle()
    app.accept_reading()
    assert app.window.sets.data.target.noise == app.session.state.perturbation.noise == 0.3
