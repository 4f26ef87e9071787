import sys

from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from cnnstudio.gui import keys


def test_on_macos_no_command_takes_a_key_of_the_system_or_of_another(studio, monkeypatch):
    monkeypatch.setattr(keys, "sys", type("macos", (), {"platform": "darwin"}))
    window = studio("spikes").window
    taken = [key for action in window.commands.by_name.values() for key in action.shortcuts()]
    systems = ("Ctrl+M", "Ctrl+H", "Ctrl+Space", "Ctrl+Tab", "Ctrl+`", "Ctrl+Shift+Q", "F11")
    assert not {*taken} & {*map(QKeySequence, systems)} and len({*taken}) == len(taken)
    assert not window.commands.by_name["Wide maps"].shortcut().isEmpty()


def test_a_tooltip_writes_its_key_as_the_menu_does(studio):
    window = studio("spikes").window
    key = "⌘0" if sys.platform == "darwin" else "Ctrl+0"
    assert any(f"whole chain ({key})" in each.toolTip() for each in window.findChildren(QWidget))
    assert keys.with_native_keys("Ctrl+nonsense, Ctrl+") == "Ctrl+nonsense, Ctrl+"
