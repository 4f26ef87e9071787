"""The generated form, the formulas and the Parameters panel."""

import numpy as np
import pytest
from PySide6.QtCore import QPoint

from cnnstudio import Network
from cnnstudio.registry.catalogue import catalogue
from cnnstudio_layers import Conv, Dense, Flatten, GlobalAveragePool


def fields(user):
    return user.window.inspector.block_page.form.fields


def test_a_slider_drag_is_one_step_and_undo_brings_back_the_weights(studio):
    user = studio("spikes")
    start = user.network
    user.click(user.card("Conv"))
    slider = fields(user)["filters"].slider
    user.drag(user.on(slider, QPoint(9, slider.height() // 2)), user.on(slider))
    filters = user.network.block("Conv").layer.filters
    assert filters > 16 and len(user.shown("Conv")) == filters
    kept = user.network.block("Conv").weights["kernel"][:4]
    np.testing.assert_array_equal(kept, start.block("Conv").weights["kernel"])
    user.keys("Ctrl+Z")
    assert user.network is start


@pytest.mark.parametrize(
    ("option", "typed", "shape"),
    [("kernel", "3x5", "8×26×24"), ("stride", "2", "8×13×13"), ("dilation", "1 2", "8×26×24")],
)
def test_typed_options_change_the_shape_and_undo_works_from_the_box(studio, option, typed, shape):
    user = studio("tiny-digits")
    user.click(user.card("Conv"))
    user.enter(fields(user)[option].box, typed)
    assert user.card_of("Conv").shape == shape
    user.keys("Ctrl+Z")
    assert user.card_of("Conv").shape == "8×26×26"


def test_padding_is_named_or_typed_and_the_formula_follows(studio):
    user = studio("tiny-digits")
    user.click(user.card("Conv"))
    padding = fields(user)["padding"]
    user.choose(padding.menu, "same")
    assert user.card_of("Conv").shape == "8×28×28"
    user.choose(padding.menu, "set")
    user.enter(padding.box, "(0, 1), (2, 2)")
    text = "\n".join(lines.text() for _, lines in user.window.inspector.block_page.formulas)
    assert "height: ⌊(28 − 3 + 1) / 1⌋ + 1 = 27" in text and "8×1×3×3 = 72" in text


def test_a_bad_value_is_refused_by_name_and_changes_nothing(studio):
    user = studio("tiny-digits")
    start = user.network
    user.click(user.card("Conv"))
    user.enter(fields(user)["filters"].box, "many")
    assert "filters must be a whole number" in user.window.inspector.block_page.form.problem.text()
    assert user.network is start


def test_every_layer_gets_a_form_with_its_options(studio):
    user = studio(Network((2, 8, 8), []))
    user.keys("F4")
    for layer in catalogue().layers.values():
        user.drag(user.layer(layer.__name__), user.gap(0))
        assert list(fields(user)) == list(layer.options)
        user.keys("Del")


def test_the_panel_sets_57_against_643_and_charts_each_block(studio):
    user = studio("spikes")
    panel = user.window.parameters
    user.turn_to(panel)
    assert not panel.comparison.text() and "MLP" not in [row[0] for row in panel.rows.cells]
    user.click(user.on(panel.compare, QPoint(6, 8)))
    assert "643 parameters (11.3×)" in panel.comparison.text() and "57" in panel.comparison.text()
    user.enter(panel.hidden, "10")
    drawn = [("Conv", 16), ("Conv 2", 26), ("Dense", 15), ("MLP", 16 * 10 + 10 + 10 * 3 + 3)]
    assert [bar[:2] for bar in panel.chart.bars] == drawn
    assert {name for name, _ in drawn} <= {*user.words(panel.chart)}
    user.choose(panel.measure, "Receptive field")
    assert dict(bar[:2] for bar in panel.chart.bars)["Conv 2"] == 8


@pytest.mark.parametrize(("head", "count"), [(Flatten(), 8 * 38 * 26), (GlobalAveragePool(), 8)])
def test_flatten_grows_with_the_input_and_global_pooling_does_not(studio, head, count):
    user = studio(Network((1, 28, 28), [Conv(), head, Dense()]))
    user.click(user.card("Input"))
    user.turn_to(user.window.parameters)
    user.enter(user.window.inspector.input_page.shape.fields["height"].box, "40")
    assert user.shown("Input").shape == (1, 40, 28)
    assert user.window.parameters.rows.cells[0][2] == f"{80 + count * 10 + 10:,}"


def test_the_same_blocks_take_a_signal_or_an_image(studio):
    user = studio("tiny-digits")
    kernel = user.network.block("Conv").weights["kernel"]
    user.click(user.card("Input"))
    kind = user.window.inspector.input_page.shape.fields["kind"].menu
    user.choose(kind, "signal (1D)")
    assert user.shown("Conv").shape == (8, 62)
    user.choose(kind, "image (2D)")
    np.testing.assert_array_equal(user.network.block("Conv").weights["kernel"], kernel)


def test_an_edit_that_outdates_trained_weights_says_so(studio):
    app = studio("tiny-digits")
    app.click(app.card("Conv"))
    app.enter(app.window.inspector.block_page.form.fields["stride"].box, "2")
    assert app.window.status.problem.text().startswith("Dense has weights for another input")
