import sys

import pytest
from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio import load, save
from cnnstudio.formats.models import EXAMPLES
from cnnstudio.gui import theme
from cnnstudio.gui.documents import remember
from cnnstudio.gui.start_page import PICTURE, StartPage, picture_of
from cnnstudio.gui.weights_dialog import WeightsDialog
from support.hub import offline, serving

LEFT, Key = Qt.MouseButton.LeftButton, Qt.Key
NAMES = ["mobilenet", "resnet18", *EXAMPLES]


@pytest.fixture
def hub(tmp_path):
    with serving(tmp_path / "cache") as served:
        yield served


def dialog(user, kind):
    user.qtbot.waitUntil(lambda: isinstance(QApplication.activeModalWidget(), kind))
    shown = QApplication.activeModalWidget()
    shown.activateWindow()
    user.qtbot.waitUntil(shown.isActiveWindow)
    return shown


def start_page(user):
    user.activate()
    user.click(user.window.tools.buttons["Examples"])
    return dialog(user, StartPage)


def click(choices, text):
    [item] = choices.findItems(text, Qt.MatchFlag.MatchExactly)
    QTest.mouseClick(choices.viewport(), LEFT, pos=choices.visualItemRect(item).center())


def press(page, *keys):
    for key in keys:
        QTest.keyClick(page.windowHandle(), key)


def name(user):
    QApplication.processEvents()  # a choice is acted on once the page has closed
    return user.window.session.project.name


def test_every_network_is_in_sight_and_a_click_opens_one(studio):
    user = studio()
    assert (name(user), QApplication.activeModalWidget()) == ("lenet", None)
    cards = start_page(user).cards
    items = [cards.item(i) for i in range(cards.count())]
    assert [item.text() for item in items] == NAMES
    assert all(cards.viewport().rect().contains(cards.visualItemRect(item)) for item in items)
    click(cards, "edges")
    assert (name(user), QApplication.activeModalWidget()) == ("edges", None)


@pytest.mark.parametrize("look", [theme.LIGHT, theme.DARK])
def test_every_network_has_a_picture(qapp, look):
    with theme.forced(look):
        assert [each for each in NAMES if picture_of(each).size() != PICTURE] == []


def test_the_keyboard_reaches_examples_recent_files_and_new(studio, tmp_path):
    markup = "&lt;" if sys.platform == "win32" else "<b>"  # as a file may be named
    save(load("pooling"), path := tmp_path / f"{markup}mine&.cnn")
    remember(path)
    user = studio()
    user.keys("Ctrl+Shift+O")
    press(dialog(user, StartPage), Key.Key_Right, Key.Key_Right, Key.Key_Return)
    assert name(user) == "blackboard"
    press(start_page(user), Key.Key_Escape)
    assert (name(user), QApplication.activeModalWidget()) == ("blackboard", None)
    press(start_page(user), Key.Key_Backtab, Key.Key_Backtab, Key.Key_Return)
    assert name(user) == path.name
    press(start_page(user), Key.Key_Tab, Key.Key_Return)
    assert (name(user), user.network.blocks) == ("Untitled", ())


def test_open_asks_for_a_file(studio, tmp_path):
    save(load("pooling"), path := tmp_path / "mine.cnn")
    user = studio()
    page = start_page(user)
    user.answer(path)
    QTest.mouseClick(page.browse, LEFT)
    assert name(user) == "mine.cnn"


def test_a_download_waits_for_consent_shows_progress_and_is_needed_once(hub, studio, qtbot):
    user = studio()
    click(start_page(user).cards, "mobilenet")
    asking = dialog(user, WeightsDialog)
    assert (asking.download.text(), hub.requests) == ("Download 10 MB", [])
    hub.flowing.clear()
    press(asking, Key.Key_Return)
    qtbot.waitUntil(lambda: asking.progress.bar.value() > 400, timeout=20_000)
    assert asking.progress.isVisible()
    hub.flowing.set()
    qtbot.waitUntil(lambda: name(user) == "mobilenet", timeout=20_000)
    user.settle()
    session = user.window.session
    assert session.state.sample.name == "cat"
    assert session.computed.trace.output.sum() == pytest.approx(1)
    hub.requests.clear()
    assert (name(studio("mobilenet")), hub.requests) == ("mobilenet", [])


def test_cancel_leaves_what_was_open(hub, studio, qtbot):
    user = studio("mobilenet", activate=False)
    asking = dialog(user, WeightsDialog)
    hub.flowing.clear()
    QTest.mouseClick(asking.download, LEFT)
    qtbot.waitUntil(lambda: asking.progress.bar.value() > 400, timeout=20_000)
    QTest.mouseClick(asking.cancel, LEFT)
    hub.flowing.set()
    qtbot.wait(200)
    assert (name(user), QApplication.activeModalWidget()) == ("lenet", None)


def test_offline_it_says_so_and_a_folder_serves_for_good(hub, studio, qtbot, tmp_path, monkeypatch):
    (weights := tmp_path / "model.safetensors").write_bytes(hub.file)
    monkeypatch.setattr(
        "PySide6.QtWidgets.QFileDialog.getExistingDirectory", lambda *_: str(tmp_path)
    )
    with offline(tmp_path / "cache"):
        user = studio("mobilenet", activate=False)
        asking = dialog(user, WeightsDialog)
        QTest.mouseClick(asking.download, LEFT)
        qtbot.waitUntil(asking.problem.isVisible)
        assert "offline" in asking.problem.text()
        QTest.mouseClick(asking.folder, LEFT)
        qtbot.waitUntil(lambda: name(user) == "mobilenet", timeout=20_000)
        weights.unlink()
        assert load("mobilenet").blocks == user.network.blocks
