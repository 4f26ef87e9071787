import numpy as np

from cnnstudio import Network, load
from cnnstudio_layers import Dense, Flatten, MaxPool, Sigmoid


def test_saliency_for_the_chosen_class_lies_over_the_input(studio):
    network = Network((1, 6, 6), [Flatten(), Dense(units=3)], classes=["a", "b", "c"])
    app = studio(network)
    panel = app.window.why
    app.turn_to(panel)
    app.choose(panel.output, "c")
    plain = app.screen()
    app.click(panel.views["Saliency"])

    weights = next(iter(network.block("Dense").weights.arrays.values()))
    expected = np.abs(weights[2]).reshape(6, 6)
    np.testing.assert_allclose(app.marks("Input").heat, expected, rtol=1e-6)
    hottest = app.cell("Input", 0, *np.unravel_index(expected.argmax(), (6, 6)))
    assert app.screen()[hottest.y(), hottest.x()] != plain[hottest.y(), hottest.x()]
    app.click(panel.views["Saliency"])
    assert app.marks("Input").heat is None


def test_the_heat_follows_the_input(studio):
    app = studio("spikes")
    app.turn_to(app.window.why)
    app.settle()
    assert app.window.explainer.heat("Occlusion").argmax() < 4
    app.keys("PgDown")
    assert 5 < app.window.explainer.heat("Occlusion").argmax() < 11


def test_a_broken_network_says_why_there_is_no_heat(studio):
    app = studio(Network((1, 8), [MaxPool(), Dense()]))
    app.turn_to(app.window.why)
    app.settle()
    assert "Dense" in app.window.explainer.problem("Saliency")


def test_a_clicked_channel_lists_the_samples_that_excite_it_most(studio):
    app = studio("spikes")
    panel = app.window.why
    app.turn_to(panel)
    app.click(app.cell("ReLU", 2, 6))

    data = app.window.sets.data
    peaks = app.network.trace(np.stack([each.values for each in data.samples]))["ReLU"][:, 2].max(1)
    np.testing.assert_allclose(peaks[panel.strip.indices], np.sort(peaks)[::-1][:24], rtol=1e-6)


def test_a_dead_channel_is_said_to_be_dead(studio):
    network = load("spikes")
    app = studio(network.with_weights("Conv", bias=np.full(4, -99)))
    panel = app.window.why
    app.turn_to(panel)
    app.click(app.cell("ReLU", 2, 6))
    assert not len(panel.strip.indices) and "is dead: none of" in panel.heading.text()


def test_both_classes_of_a_single_sigmoid_can_be_chosen(studio):
    network = Network((1, 6, 6), [Flatten(), Dense(units=1), Sigmoid()], classes=["no", "yes"])
    app = studio(network.with_weights("Dense", matrix=-np.ones((1, 36)), bias=[-1]))
    panel = app.window.why
    app.turn_to(panel)
    assert [panel.output.itemText(i) for i in range(3)] == ["its answer, no", "no", "yes"]
    against = app.window.explainer.heat("Occlusion")
    app.choose(panel.output, "yes")
    assert against.any()
    np.testing.assert_allclose(app.window.explainer.heat("Occlusion"), -against)
