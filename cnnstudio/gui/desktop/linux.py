"""A desktop entry, an icon and a media type, as freedesktop.org specifies them."""

import re
import shutil
from pathlib import Path

import platformdirs

from cnnstudio.core.atomic import replacing
from cnnstudio.gui.desktop.common import APP_ID, DOCUMENT, MEDIA_TYPE, NAME, PURPOSE, call, icon_svg

_ENTRY = f"applications/{APP_ID}.desktop"
_ICON = f"icons/hicolor/scalable/apps/{APP_ID}.svg"
_TYPE = f"mime/packages/{APP_ID}.xml"
_INDEXERS = {"update-mime-database": "mime", "update-desktop-database": "applications"}

_TYPE_TEXT = f"""\
<?xml version="1.0" encoding="UTF-8"?>
<mime-info xmlns="http://www.freedesktop.org/standards/shared-mime-info">
  <mime-type type="{MEDIA_TYPE}">
    <comment>{DOCUMENT}</comment>
    <icon name="{APP_ID}"/>
    <glob pattern="*.cnn"/>
  </mime-type>
</mime-info>
"""


def place() -> Path:
    return platformdirs.user_data_path() / _ENTRY


def add(launcher: Path) -> str:
    """What remains for the user to do, if anything."""
    contents = {_ICON: icon_svg(), _TYPE: _TYPE_TEXT.encode(), _ENTRY: _entry(launcher).encode()}
    for name, data in contents.items():
        path = platformdirs.user_data_path() / name
        path.parent.mkdir(parents=True, exist_ok=True)
        with replacing(path) as file:
            file.write(data)
    _index()
    if missing := [program for program in _INDEXERS if not shutil.which(program)]:
        return (
            f"If .cnn files do not open with it, install {' and '.join(missing)} and repeat this."
        )
    return ""


def remove() -> None:
    for name in (_ENTRY, _ICON, _TYPE):
        (platformdirs.user_data_path() / name).unlink(missing_ok=True)
    _index()


def identify_windows() -> None:
    """On Wayland a window has the icon of the entry that it names."""
    from PySide6.QtGui import QGuiApplication

    if place().exists():
        QGuiApplication.setDesktopFileName(APP_ID)


def _entry(launcher: Path) -> str:
    quoted = re.sub(r'["`$\\]', r"\\\g<0>", str(launcher)).replace("%", "%%")
    keys = {
        "Type": "Application",
        "Name": NAME,
        "Comment": PURPOSE,
        "Icon": APP_ID,
        "TryExec": str(launcher),  # the menu hides the entry once the app is uninstalled
        "Exec": f'"{quoted}" %f',
        "Categories": "Education;ArtificialIntelligence;",
        "MimeType": f"{MEDIA_TYPE};",
        "StartupWMClass": NAME,
    }
    lines = (f"{key}={value}".replace("\\", "\\\\") for key, value in keys.items())
    return "\n".join(["[Desktop Entry]", *lines, ""])


def _index() -> None:
    for program, name in _INDEXERS.items():
        folder = platformdirs.user_data_path() / name
        if shutil.which(program) and folder.is_dir():
            call(program, folder)
