"""Making, folding and reusing groups, and finding one's way in a large network."""

import numpy as np
from PySide6.QtCore import QPoint, Qt

from cnnstudio import Network
from cnnstudio_layers import Conv, MaxPool, ReLU

SHIFT = Qt.KeyboardModifier.ShiftModifier


def columns(user):
    return [column.card.name for column in user.diagram.columns.all]


def staged(studio):
    user = studio(Network((1, 28, 28), [Conv(padding="same"), ReLU(), MaxPool()]))
    user.click(user.card("Conv"))
    user.click(user.card("ReLU"), keys=SHIFT)
    user.click(user.window.inspector.group_page.group)
    user.type("stage <1>")
    return user


def test_blocks_are_grouped_named_folded_and_unfolded(studio):
    user = staged(studio)
    relu = user.shown("ReLU").copy()
    assert [(g.path, g.ids) for g in user.network.groups] == [(("stage <1>",), (1, 2))]
    user.click(user.fold_button("stage <1>"))
    assert columns(user) == ["Input", "stage <1>", "MaxPool"]
    assert user.card_of("ReLU").parameters == "80 params" and user.figure("Conv") is None
    np.testing.assert_array_equal(user.shown("ReLU"), relu)
    user.keys("F2")
    user.type("front")
    assert columns(user) == ["Input", "front", "MaxPool"]
    user.keys("Ctrl+Z")
    assert columns(user) == ["Input", "stage <1>", "MaxPool"]
    user.click(user.fold_button("stage <1>"))
    assert columns(user) == ["Input", "Conv", "ReLU", "MaxPool"]


def test_a_folded_group_is_moved_repeated_frozen_and_duplicated_whole(studio):
    user = staged(studio)
    page = user.window.inspector.group_page
    user.keys("Ctrl+E")
    user.drag(user.card("ReLU"), user.gap(3))
    assert user.names == ["MaxPool", "Conv", "ReLU"] and columns(user)[-1] == "stage <1>"
    user.enter(page.times, "2")
    user.click(page.repeat)
    user.click(user.on(page.frozen, QPoint(6, 8)))
    user.click(page.duplicate)
    assert [len(group.ids) for group in user.network.groups] == [2] * 4
    convs = [block for block in user.network.blocks if block.weights]
    assert [block.frozen for block in convs] == [True, True, False, False]


def test_a_saved_group_is_dragged_into_another_network_and_can_be_removed(studio):
    user = staged(studio)
    kernel = user.network.block("Conv").weights["kernel"]
    user.click(user.window.inspector.group_page.save)
    other = studio(Network((1, 12, 12), []))
    other.drag(other.layer("stage <1>"), other.gap(0))
    np.testing.assert_array_equal(other.network.block("Conv").weights["kernel"], kernel)
    other.click(other.layer("stage <1>"))
    other.answer("Remove")
    other.window.blocks.menu.actions()[0].trigger()
    other.qtbot.waitUntil(lambda: other.window.blocks.list.entries[-1].name != "stage <1>")


def test_a_template_fits_the_channels_where_it_is_dropped(studio):
    user = studio(Network((1, 12, 12), [Conv(filters=5), MaxPool()]))
    user.drag(user.layer("Residual"), user.gap(1))
    [group] = user.network.groups
    assert user.network.steps[group.ids[-1]].shape == (5, 10, 10) and not user.diagram.faults


def test_a_large_network_opens_folded_and_a_block_is_found_by_name(studio):
    user = studio("tiny-resnet")
    assert len(columns(user)) < 10 and not user.session.project.is_modified
    user.keys("Ctrl+Shift+F")
    user.type("batchnorm 5")
    assert user.session.selection == (user.network.id_of("BatchNorm 5"),)
    assert (
        user.canvas.geometry()
        .translated(user.on(user.canvas.parent(), QPoint()))
        .contains(user.card("BatchNorm 5"))
    )
    assert user.figure("BatchNorm 5") is not None and not user.session.project.is_modified
    user.keys("Ctrl+]")
    chips = user.window.views.navigator.chips
    user.click(user.on(chips, chips.chip(len(user.names)).center().toPoint()))
    assert "Softmax" in user.words() and "Input" not in user.words()
    user.keys("Ctrl+0")
    assert len(columns(user)) < 10 and user.canvas.fits


def test_what_is_folded_is_saved_and_exported(studio, tmp_path):
    user = staged(studio)
    user.keys("Ctrl+E", "Ctrl+S")
    again = studio(str(user.session.project.path))
    assert columns(again) == ["Input", "stage <1>", "MaxPool"]
    again.answer(tmp_path / "figure.svg")
    next(a for a in again.window.exports.actions() if a.data() == "Chain alone as SVG").trigger()
    assert "stage &lt;1&gt;" in (tmp_path / "figure.svg").read_text("utf-8")
