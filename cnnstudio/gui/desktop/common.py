"""The names and the icon that every desktop is given."""

import subprocess
from importlib.resources import files
from pathlib import Path

from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError

NAME = "CNN Studio"
PURPOSE = "Build a convolutional network and watch its feature maps"
DOCUMENT = "CNN Studio project"
MEDIA_TYPE = "application/x-cnnstudio"
APP_ID = "cnnstudio.CNNStudio"

_ICON_SIDE = 1024


def icon_svg() -> bytes:
    return (files("cnnstudio_assets") / "icon.svg").read_bytes()


def write_icon(path: Path) -> None:
    """As .ico or .icns, which hold it in several sizes."""
    from PIL import Image
    from PySide6.QtGui import QImage, QPainter
    from PySide6.QtSvg import QSvgRenderer

    image = QImage(_ICON_SIDE, _ICON_SIDE, QImage.Format.Format_RGBA8888)
    image.fill(0)
    with QPainter(image) as painter:
        QSvgRenderer(icon_svg()).render(painter)
    path.parent.mkdir(parents=True, exist_ok=True)
    with replacing(path) as file:
        Image.frombytes("RGBA", (_ICON_SIDE,) * 2, image.constBits()).save(file, path.suffix[1:])


def call(*command: str | Path) -> None:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace")
    if done.returncode:
        said = " ".join(done.stderr.split()) or f"exit status {done.returncode}"
        raise StudioError(f"{Path(command[0]).name} failed: {said}")
