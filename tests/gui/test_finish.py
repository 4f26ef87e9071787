import pytest
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QAbstractButton, QApplication, QTabBar, QTreeWidget

from cnnstudio import Network, load, save
from cnnstudio.gui.keys import key_for
from cnnstudio_layers import MaxPool, ReLU


def test_a_note_is_typed_as_one_step_and_travels_in_the_file(studio, tmp_path):
    app = studio(Network((1, 8), [ReLU(), MaxPool()]))
    notes = app.window.views.notes
    assert not notes.isVisible()
    app.click(app.card("MaxPool"))
    app.keys("Shift+F2")
    QTest.keyClicks(QApplication.focusWidget(), "Try <b>size</b> 3")
    app.keys("Esc")
    assert app.card_of("MaxPool").has_note
    save(app.network, tmp_path / "class.cnn")
    app.keys("Ctrl+Z")
    assert not app.network.note_of("MaxPool")
    assert not notes.isVisible()

    pupil = studio(load(tmp_path / "class.cnn"))
    assert pupil.session.selected == pupil.network.id_of("MaxPool")
    assert pupil.window.views.notes.text.toPlainText() == "Try <b>size</b> 3"


def test_tab_goes_round_named_controls_from_the_palette_to_the_inspector(studio):
    app = studio("lenet")
    window = app.window
    app.keys("F4")
    for panel in window.parts.tabs:
        app.turn_to(panel)
        window.blocks.search.setFocus()
        seen = []
        while QApplication.focusWidget() not in seen:
            seen.append(QApplication.focusWidget())
            QTest.keyClick(window.windowHandle(), Qt.Key.Key_Tab)
        assert QApplication.focusWidget() is seen[0]
        parts = window.blocks, window.canvas, window.inspector, window.parts.panels
        order = [
            i for each in seen for i, p in enumerate(parts) if p is each or p.isAncestorOf(each)
        ]
        assert order == sorted(order)
        assert set(order) == {0, 1, 2} | ({3} if panel is not window.runs else set())  # no run yet
        unnamed = [
            each
            for each in seen
            if not (each.accessibleName() or isinstance(each, QTabBar))
            and not (isinstance(each, QAbstractButton) and each.text())
        ]
        assert unnamed == []


def test_the_layout_is_remembered(studio):
    app = studio("spikes")
    app.keys("F4")
    handle = app.window.centralWidget().handle(2)
    app.drag(app.on(handle), app.on(handle) - QPoint(100, 0))
    width = app.window.inspector.width()
    app.keys(key_for("F11"))
    assert not app.window.blocks.isVisible() and not app.window.inspector.isVisible()
    app.keys("Ctrl+Q")
    again = studio("spikes")
    again.keys("F4")
    assert 350 < width == pytest.approx(again.window.inspector.width(), abs=3)


def test_projector_text_is_larger_in_the_panels_and_on_the_chain(studio):
    app = studio("stacking")

    def heights():
        app.qtbot.wait(20)
        return app.window.tools.totals.fontMetrics().height(), app.canvas.zoom

    normal, *_, projector = app.window.appearance.text_size.actions()
    before = heights()
    projector.trigger()
    after = heights()
    normal.trigger()
    assert after[0] > 1.3 * before[0]
    assert after[1] > before[1]


def test_the_list_of_keys_holds_every_shortcut(studio):
    app = studio("spikes")
    app.keys("F1")
    listing = app.window.findChild(QTreeWidget)
    text = " ".join(listing.topLevelItem(i).text(1) for i in range(listing.topLevelItemCount()))
    keys = [key.toString() for a in app.window.commands.by_name.values() for key in a.shortcuts()]
    assert len(set(keys)) == len(keys) > 30
    assert all(key in text for key in keys)
    assert not app.window.windowIcon().pixmap(32).isNull()


@pytest.mark.parametrize("example", ["spikes", "lenet"])
def test_an_examples_notes_can_be_read_without_scrolling(studio, example):
    app = studio(example)
    notes, seen = app.window.views.notes, set()
    for _ in notes.noted:
        app.keys("Ctrl+G")
        seen.add(notes.text.toPlainText())
        assert notes.text.verticalScrollBar().maximum() == 0
    assert len(seen) == len(notes.noted) > 3
