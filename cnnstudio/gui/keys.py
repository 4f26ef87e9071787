"""Keys as this system has them. They are written with Ctrl, which Qt makes Cmd on macOS."""

import re
import sys

from PySide6.QtGui import QKeySequence

# macOS keeps these for itself: they minimise the window and show the desktop.
_ON_MACOS = {"Ctrl+M": "Ctrl+Shift+M", "F11": "Ctrl+Shift+Return"}
_IN_WORDS = re.compile(r"\bCtrl(?:\+Shift)?\+\w+")


def key_for(key: str) -> str:
    return _ON_MACOS.get(key, key) if sys.platform == "darwin" else key


def with_native_keys(text: str) -> str:
    """Each key in the text as the menus write it, such as ⌘B."""
    form = QKeySequence.SequenceFormat.NativeText
    return _IN_WORDS.sub(lambda key: QKeySequence(key_for(key[0])).toString(form) or key[0], text)
