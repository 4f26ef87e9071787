"""The app in the desktop's menu, and as what opens .cnn files. All of it is for this user alone.

Each system's module has `add` and `remove`. They are our own, since the libraries for shortcuts
(pyshortcuts, desktop-app) claim no file type.
"""

import sys
from importlib.metadata import distribution
from pathlib import Path

from cnnstudio.core.errors import StudioError

if sys.platform == "win32":
    from cnnstudio.gui.desktop import windows as system
elif sys.platform == "darwin":
    from cnnstudio.gui.desktop import macos as system
else:
    from cnnstudio.gui.desktop import linux as system

__all__ = ["launcher", "system"]

_LAUNCHER = "cnnstudio-window"


def launcher() -> Path:
    """Where the installer put the command that opens the window without a console."""
    for file in distribution("cnnstudio").files or ():
        if file.name in (_LAUNCHER, f"{_LAUNCHER}.exe"):
            path = Path(str(file.locate())).resolve()
            if path.is_file():
                return path
    raise StudioError(f"The command {_LAUNCHER} is missing. Install CNN Studio again.")
