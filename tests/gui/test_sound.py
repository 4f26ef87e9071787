import numpy as np

from cnnstudio import Axis, Layer, Network, load
from cnnstudio.formats.c import footprint
from support.sets import beeps


class Weeks(Layer, id="test.weeks"):
    def forward(self, x):
        return x

    def labelled_axes(self, shape):
        return (Axis("age", "weeks", range(100, 100 + shape[1])),)


def test_a_log_mel_picture_has_hertz_and_seconds_wherever_it_is_shown(studio):
    user = studio("keywords")
    assert {"frequency (Hz)", "time (s)", "1000"} <= {*user.words()}
    user.hover(user.cell("LogMel", 0, 31, 10))
    assert "(3,748 Hz, 0.216 s)" in user.window.status.readout.text()
    user.double_click(user.cell("LogMel", 0, 31, 10))
    assert {"frequency (Hz)", "time (s)", "3000", "0.4"} <= {*user.words(user.close_up)}


def test_any_layer_may_label_its_axes(studio):
    user = studio(Network((1, 16)))
    user.session.edit("add", lambda network: network.insert(0, Weeks()))
    user.settle()
    assert {"age (weeks)", "110"} <= {*user.words()}


def test_the_starting_network_fits_the_budget_and_sound_brings_its_settings(studio, tmp_path):
    user = studio(load("spikes"))
    window = user.window
    user.turn_to(window.training)
    assert not window.training.form.fields["background"].isVisible()
    user.session.prefer(flash="20 kB", ram="")
    user.open_data(beeps(tmp_path / "beeps", {"up": (400, 900), "down": (900, 400)}))
    user.turn_to(window.data)
    user.click(window.data.start)
    assert user.names[0] == "LogMel" and user.network.classes == ("down", "up", "nothing")
    assert (
        footprint(user.network).weight_bytes <= 20_000
        and "within the budget" in user.window.status.readout.text()
    )
    user.turn_to(window.training)
    assert window.training.form.fields["background"].isVisible()
    assert np.isfinite(user.shown("LogMel")).all()
