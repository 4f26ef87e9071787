"""Pointing at cells, editing weights, muting and bypassing."""

import numpy as np
from PySide6.QtCore import QPoint

from cnnstudio import Network
from cnnstudio.gui.keys import key_for
from cnnstudio_layers import Conv, ReLU


def lit(user, name):
    return np.argwhere(user.marks(name).lit)


def turn_to(user, title):
    tabs = user.window.inspector.tabs
    index = [tabs.tabText(i) for i in range(tabs.count())].index(title)
    user.click(user.on(tabs.tabBar(), tabs.tabBar().tabRect(index).center()))


def weights_of(user, name):
    user.click(user.card(name))
    turn_to(user, "Weights")
    return user.window.inspector.weights_page


def in_grid(user, page, row, column):
    return user.on(
        page.grid.viewport(), page.grid.visualRect(page.grid.model().index(row, column)).center()
    )


def test_pointing_lights_the_patch_and_the_field_down_to_the_input(studio):
    user = studio("tiny-digits")
    plain = user.screen()
    user.hover(user.cell("MaxPool", 2, 5, 7))
    assert lit(user, "ReLU").tolist() == [[2, r, c] for r in (10, 11) for c in (14, 15)]
    assert lit(user, "Input").tolist() == [[0, r, c] for r in range(10, 14) for c in range(14, 18)]
    screen, inside, outside = (
        user.screen(),
        user.cell("Input", 0, 12, 16),
        user.cell("Input", 0, 1, 1),
    )
    assert screen[inside.y(), inside.x()] == plain[inside.y(), inside.x()]
    assert screen[outside.y(), outside.x()] != plain[outside.y(), outside.x()]
    user.hover(user.card("Conv"))
    assert user.marks("Input").lit is None


def test_a_click_pins_a_cell_and_the_arrow_keys_move_it(studio):
    user = studio("spikes")
    user.keys("PgDown")
    user.click(user.cell("Conv", 2, 6))
    user.hover(user.card("ReLU"))
    assert lit(user, "Input").tolist() == [[0, 6], [0, 7], [0, 8]]
    user.keys("Right", "Up")
    assert user.window.status.readout.text().startswith("Conv, channel 1, position 7: value −1.")
    user.keys("Esc")
    assert user.window.focus.pinned is None


def test_the_field_is_given_in_milliseconds_too(studio):
    user = studio(Network((1, 16), [Conv(kernel=4)]).with_input(sample_rate=1000))
    user.click(user.cell("Conv", 0, 5))
    assert "4.0 ms" in user.window.status.readout.text()


def test_an_edit_that_removes_the_pinned_cell_unpins_it(studio):
    user = studio("spikes")
    user.click(user.cell("Conv", 3, 13))
    user.keys("Del")
    assert user.window.focus.pinned is None and user.marks("Input").lit is None


def test_a_kernel_can_be_typed_painted_or_preset_and_the_maps_follow(studio):
    user = studio("tiny-digits")
    page, image = weights_of(user, "Conv"), user.shown("Input")[0]
    user.click(user.at(page.pictures.tiling.tile_rect(3).center(), page.pictures))
    next(a for a in page.preset_menu.actions() if a.data() == "Sobel across").trigger()
    user.settle()
    across = image[:, 2:] - image[:, :-2]
    np.testing.assert_allclose(
        user.shown("Conv")[3], across[:-2] + 2 * across[1:-1] + across[2:], atol=1e-5
    )

    user.click(in_grid(user, page, 1, 1))
    user.keys("1")
    user.type("/4")
    typed = user.network
    assert typed.block("Conv").weights["kernel"][3, 0, 1, 1] == 0.25
    user.click(user.on(page.paint, QPoint(8, 10)))
    user.drag(in_grid(user, page, 0, 0), in_grid(user, page, 0, 2))
    assert user.network.block("Conv").weights["kernel"][3, 0, 0].tolist() == [1, 1, 1]
    user.keys("Ctrl+Z")
    assert user.network is typed


def test_a_signal_kernel_shows_its_frequency_response_and_can_start_afresh(studio):
    user = studio("stacking")
    page = weights_of(user, "Conv")
    frequencies, gains = page.response.points
    np.testing.assert_allclose(gains, 2 - 2 * np.cos(2 * np.pi * frequencies), atol=1e-5)
    drawn = []
    for seed in ("5", "6", "5"):
        user.enter(page.start.fields["seed"].box, seed)
        user.click(page.restart)
        drawn.append(user.network.block("Conv").weights["kernel"].tolist())
    assert drawn[0] == drawn[2] != drawn[1]


def test_muting_and_bypassing_change_the_view_and_not_the_document(studio):
    user = studio("spikes")
    network = user.network
    user.keys("PgDown")
    user.click(user.cell("Conv", 2, 6))
    user.keys(key_for("Ctrl+M"))
    assert not user.shown("MaxPool")[2].any() and user.shown("MaxPool")[1].any()
    user.click(user.card("ReLU"))
    user.keys("Ctrl+B")
    assert user.shown("ReLU").min() < 0 and user.card_of("ReLU").parameters == "bypassed"
    assert user.network is network
    user.click(user.card("MaxPool"))
    user.keys("Ctrl+B")
    assert user.window.status.problem.isVisible() and user.card_of("MaxPool").shape == "4×7"
    user.keys("Ctrl+Z", "Ctrl+Z")
    assert user.shown("MaxPool")[2, 3] == 5 and user.shown("ReLU").min() == 0


def test_the_values_tab_counts_zeros_dead_channels_and_infinities(studio):
    kernel = np.array([[[1]], [[-1]], [[3e38]]])
    user = studio(
        Network((1, 16), [Conv(filters=3, kernel=1), ReLU()]).with_weights("Conv", kernel=kernel)
    )
    user.click(user.card("ReLU"))
    turn_to(user, "Values")
    text = user.window.inspector.values_page.text.text()
    assert f"Zeros: {44 / 48:.1%}" in text and "×): 1\n" in text and text.endswith(": 1")


def test_cells_that_never_reach_the_output_are_shaded_until_ceil_mode_keeps_them(studio):
    user = studio("spikes")
    assert np.flatnonzero(user.marks("Input").unreachable).tolist() == [14, 15]
    user.click(user.card("MaxPool 2"))
    user.click(
        user.on(user.window.inspector.block_page.form.fields["ceil_mode"].tick, QPoint(6, 8))
    )
    assert user.marks("Input").unreachable is None
