import numpy as np
import pytest

from cnnstudio import Layer, Network
from cnnstudio_layers import Conv, ReLU


def opened(studio, network, name, *cell):
    app = studio(network)
    app.turn_to(app.window.why)
    app.click(app.cell(name, *cell))
    return app, app.window.why.grown


@pytest.mark.parametrize("shape", [(3, 9, 9), (2, 9)])
def test_an_input_is_grown_with_no_data_set_and_a_click_makes_it_the_input(studio, shape):
    network = Network(shape, [Conv(filters=3, kernel=3, padding="same"), ReLU()])
    app, view = opened(studio, network, "ReLU", 2, *[1] * (len(shape) - 1))
    assert app.window.sets.data is None
    app.click(view.button)
    app.settle()
    app.click(view)

    middle = (slice(None), *[slice(3, 6)] * (len(shape) - 1))
    shown, kernel = (
        app.window.session.trace.batch[0][middle],
        network.block("Conv").weights["kernel"],
    )
    assert np.corrcoef(shown.ravel(), kernel[2].ravel())[0, 1] > 0.999


def test_growing_can_be_stopped_and_another_channel_starts_afresh(studio, qtbot):
    app, view = opened(studio, "spikes", "ReLU", 2, 6)
    view.button.click()
    qtbot.waitUntil(lambda: view.growth is not None)
    assert view.button.text() == "Stop"
    view.button.click()
    reached = view.growth.step
    app.settle()
    assert view.growth.step == reached < 120 and view.button.text() == "Grow an input"
    app.click(app.cell("ReLU", 1, 6))
    assert view.growth is None


def test_a_block_that_stops_the_gradient_is_named(studio):
    class Wall(Layer, id="test.wall_to_ascent"):
        def forward(self, x):
            return 2 * x

    app, view = opened(studio, "spikes", "ReLU", 2, 6)
    app.window.session.change("insert", network=app.network.insert(0, Wall()))
    app.settle()
    app.click(view.button)
    app.settle()
    assert "through Wall" in view.problem and view.button.text() == "Grow an input"
