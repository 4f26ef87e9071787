"""The chain as a picture for a slide or a paper."""

import io
import os
import re
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from PIL import Image
from PySide6.QtCore import QBuffer, QRectF, QSizeF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtSvg import QSvgGenerator
from PySide6.QtWidgets import QApplication, QWidget

from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.core.trace import Trace
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.columns import MARGIN
from cnnstudio.gui.canvas.marks import Marks
from cnnstudio.gui.canvas.scene import ChainScene
from cnnstudio.gui.worker import in_background

_ROOM = QSizeF(0, 480)  # no width to fit, so the columns get a comfortable one
_PIXELS_A_UNIT = 2
_WIDEST = 30_000


def start_without_display() -> QApplication:
    os.environ["QT_QPA_PLATFORM"] = "offscreen"
    return QApplication(["cnnstudio"])


def save_picture(
    trace: Trace, path: Path, with_maps: bool = True, marks: Mapping[int, Marks] | None = None
) -> None:
    """PNG or SVG, by the file's suffix. Dark ink on white, whatever the window's colours."""
    suffix = path.suffix.lower()
    if suffix not in (".png", ".svg"):
        raise StudioError(f"{path.name} must end in .png or .svg.")
    with theme.forced(theme.LIGHT):
        scene = ChainScene(trace.network)
        scene.show_network(trace.network, _ROOM, trace.faults)
        if with_maps:
            scene.show_trace(trace)
            for block_id, each in (marks or {}).items():
                scene.maps[block_id].show_marks(each)
            scene.show_caption(
                "".join(f"→ {best}" for best in trace.network.task.leaders(trace)), ""
            )
        scene.strip_for_print()
        drawn = (_svg if suffix == ".svg" else _png)(scene, _bounds(scene))
    with replacing(path) as file:
        file.write(drawn)


def save_widget(widget: QWidget, path: Path) -> None:
    """As a PNG, sharp enough for a slide."""
    image = QImage(widget.size() * 3, QImage.Format.Format_RGB32)
    image.setDevicePixelRatio(3)
    widget.render(image)
    with replacing(path) as file:
        file.write(_encoded(image))


def _bounds(scene: ChainScene) -> QRectF:
    bounds = scene.columns.bounds
    bottom = max(card.sceneBoundingRect().bottom() for card in scene.cards.values())
    for maps in scene.maps.values():
        if maps.figure:
            bottom = max(bottom, maps.y() + maps.figure.rect.height())
    if scene.caption.headline:
        bottom = max(bottom, scene.caption.boundingRect().top() + 24)
    return QRectF(bounds.left(), bounds.top(), bounds.width(), bottom + MARGIN - bounds.top())


def _paint(scene: ChainScene, bounds: QRectF, device: QImage | QSvgGenerator) -> None:
    with QPainter(device) as painter:
        painter.setRenderHints(
            QPainter.RenderHint.Antialiasing | QPainter.RenderHint.TextAntialiasing
        )
        page = QRectF(0, 0, device.width(), device.height())
        painter.fillRect(page, Qt.GlobalColor.white)
        scene.render(painter, page, bounds)


def _png(scene: ChainScene, bounds: QRectF) -> bytes:
    size = bounds.size() * min(_PIXELS_A_UNIT, _WIDEST / bounds.width())
    image = QImage(size.toSize(), QImage.Format.Format_RGB32)
    _paint(scene, bounds, image)
    return _encoded(image)


def _encoded(image: QImage) -> bytes:
    """By Pillow, which lets the window run meanwhile."""
    pixels = Image.frombytes(
        "RGB", (image.width(), image.height()), image.constBits(), "raw", "BGRX"
    )
    in_background(partial(pixels.save, buffer := io.BytesIO(), "png", compress_level=3))
    return buffer.getvalue()


def _svg(scene: ChainScene, bounds: QRectF) -> bytes:
    generator, buffer = QSvgGenerator(), QBuffer()
    generator.setOutputDevice(buffer)
    generator.setSize(bounds.size().toSize())
    generator.setViewBox(QRectF(0, 0, bounds.width(), bounds.height()))
    generator.setTitle("A convolutional network")
    generator.setDescription("Drawn by CNN Studio")
    _paint(scene, bounds, generator)
    # Qt names only this machine's font.
    return re.sub(rb'(font-family="[^"]*)', rb"\1, Verdana, sans-serif", buffer.data().data())
