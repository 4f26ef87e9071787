"""Plugins coming and going while the window is open."""

from pathlib import Path

import numpy as np
import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio import load, quantize
from cnnstudio.registry import install as installer
from cnnstudio.registry.catalogue import catalogue, reload_plugins
from support.driver import LEFT
from support.plugins import READER

EXAMPLES = Path(__file__).parents[2] / "plugins" / "examples"
SOURCE = """
from cnnstudio import Layer, hookimpl

class Mine(Layer, id="test.mine"):
    def forward(self, x):
        {body}

@hookimpl
def cnnstudio_layers():
    return [Mine]
"""


pytestmark = pytest.mark.usefixtures("forget_plugins")


def open_dialog(user):
    user.keys("Ctrl+Shift+P")
    return user.window.plugins_dialog


def close_dialog(user):
    QTest.keyClick(user.window.plugins_dialog, Qt.Key.Key_Escape)
    user.activate()
    user.settle()


def install(user, target, editable=False, cancel=False):
    dialog = open_dialog(user)
    dialog.target.clear()
    QTest.keyClicks(dialog.target, str(target))
    if editable:
        QTest.mouseClick(dialog.editable, LEFT, pos=QPoint(8, 10))
    QTest.mouseClick(dialog.install, LEFT)
    if cancel:
        user.qtbot.waitUntil(lambda: bool(dialog.log.toPlainText()))
        assert dialog.progress.isVisible()
        QTest.mouseClick(dialog.cancel, LEFT)
    user.qtbot.waitUntil(lambda: not dialog.is_busy, timeout=180_000)
    close_dialog(user)
    return dialog.status.text()


def click_last_plugin(dialog, x):
    item = dialog.list.topLevelItem(dialog.list.topLevelItemCount() - 1)
    QTest.mouseClick(
        dialog.list.viewport(), LEFT, pos=QPoint(x, dialog.list.visualItemRect(item).center().y())
    )


def test_a_network_outlives_the_removal_and_return_of_its_plugin(studio, tmp_path):
    user, file = studio("tiny-digits"), tmp_path / "mine.cnn"
    assert "In the palette" in install(user, EXAMPLES / "squeeze-excite")
    [name] = catalogue().plugins[-1].layers
    user.drag(user.layer(name), user.gap(2))
    before, maps = user.shown("ReLU"), user.shown(name)
    lit = before.max((1, 2)) > 0
    gates = maps.max((1, 2))[lit] / before.max((1, 2))[lit]
    assert gates.min() > 0 and gates.max() < 1
    np.testing.assert_allclose(maps[lit], before[lit] * gates[:, None, None], atol=1e-5)
    output = user.shown("Softmax")
    user.answer(file)
    user.keys("Ctrl+S")
    user.activate()
    saved = file.read_bytes()

    dialog = open_dialog(user)
    click_last_plugin(dialog, 80)
    QTest.mouseClick(dialog.remove, LEFT)
    close_dialog(user)
    assert user.fault_of(name) and not user.window.session.project.is_modified
    user.keys("Ctrl+N")
    user.drop(file)
    assert "cnnstudio-squeeze-excite" in user.fault_of(name).message
    file.unlink()
    user.keys("Ctrl+S")

    install(user, EXAMPLES / "squeeze-excite")
    np.testing.assert_array_equal(user.shown("Softmax"), output)
    user.drop(file)
    np.testing.assert_array_equal(user.shown("Softmax"), output)
    user.keys("Ctrl+S")
    assert file.read_bytes() == saved


def test_a_cancelled_or_failed_install_says_so_and_adds_nothing(studio, tmp_path):
    user = studio("spikes")
    layers = dict(catalogue().layers)
    assert "cancel" in install(user, EXAMPLES / "softsign", cancel=True).lower()
    (tmp_path / "broken.py").write_text("raise SystemExit('no licence')")
    assert "no licence" in install(user, tmp_path / "broken.py")
    assert reload_plugins().layers == layers


def test_the_maps_follow_an_authors_edits_and_mistakes(studio, qtbot, tmp_path):
    user, source = studio("spikes"), tmp_path / "mine.py"
    source.write_text(SOURCE.format(body="return x * 2"))
    install(user, source, editable=True)
    user.drag(user.layer("Mine"), user.gap(0))
    assert user.shown("Mine").max() == 6

    source.write_text(SOURCE.format(body="x[0] = 1"))
    qtbot.waitUntil(lambda: user.fault_of("Mine") is not None)
    user.settle()
    assert user.shown("Input").max() == 3 and user.fault_of("Conv") is None
    user.click(user.card("Mine"))
    user.click(user.window.inspector.block_page.details)
    assert "x[0] = 1" in QApplication.clipboard().text()

    source.write_text("def (")
    qtbot.waitUntil(lambda: "SyntaxError" in user.window.status.problem.text())
    source.write_text(SOURCE.format(body="return x * 3"))
    qtbot.waitUntil(lambda: user.figure("Mine") is not None)
    user.keys("Ctrl+Z", "Ctrl+Y")
    assert user.shown("Mine").max() == 9


def test_an_unticked_plugin_leaves_the_palette(studio, tmp_path):
    user = studio("spikes")
    (tmp_path / "mine.py").write_text(SOURCE.format(body="return x"))
    install(user, tmp_path / "mine.py")
    dialog = open_dialog(user)
    for expected in (0, 1):
        click_last_plugin(dialog, 10)
        user.settle()
        assert [entry.name for entry in user.window.blocks.list.entries].count("Other") == expected


def test_a_plugins_block_joins_its_family_and_relu_stays(studio, forget_plugins):
    installer.install(
        str(Path(__file__).parents[2] / "plugins/examples/softsign/cnnstudio_softsign.py")
    )
    reload_plugins()
    user = studio("spikes")
    user.layer("Softsign")
    rows = [entry.name for entry in user.window.blocks.list.entries]
    assert rows[:6] == ["Conv", "ReLU", "MaxPool", "Flatten", "Dense", "Softmax"]
    assert rows.index("Activation") < rows.index("Softsign") < rows.index("Pooling")
    assert not [row for row in rows if row.startswith("More")]


def test_a_plugin_without_blocks_is_not_said_to_have_failed(studio, tmp_path):
    (file := tmp_path / "nets.py").write_text(READER)
    assert install(studio("spikes"), file) == "Installed nets. It offers .net files."


def test_the_list_has_room_for_a_plugins_whole_name(studio, tmp_path):
    (file := tmp_path / "a_plugin_with_a_long_name.py").write_text(SOURCE.format(body="return x"))
    installer.install(str(file))
    reload_plugins()
    user = studio("spikes")
    listing = open_dialog(user).list
    assert listing.columnWidth(0) > listing.sizeHintForColumn(0)
    close_dialog(user)


def test_losing_a_plugin_is_not_blamed_on_the_calibration(studio, tmp_path):
    (file := tmp_path / "mine.py").write_text(SOURCE.format(body="return x"))
    installer.install(str(file))
    network = load("spikes").insert(1, reload_plugins().layers["test.mine"]())
    user = studio(quantize(network, "spikes").network)
    dialog = open_dialog(user)
    click_last_plugin(dialog, 80)
    QTest.mouseClick(dialog.remove, LEFT)
    close_dialog(user)
    assert user.fault_of("Mine") and not user.window.status.problem.isVisible()
