"""The chain, the close-up or a plot as a picture for a slide or a paper."""

import io
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TypeVar

from PIL import Image
from PySide6.QtCore import QPoint, QPointF, QRect, QRectF, QSize, QSizeF, Qt
from PySide6.QtGui import QImage, QPainter
from PySide6.QtWidgets import QApplication

from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.core.trace import Trace
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.chain_stage import ChainStage
from cnnstudio.gui.canvas.showing import Showing
from cnnstudio.gui.drawing.stage import Stage
from cnnstudio.gui.drawing.svg import svg_of
from cnnstudio.gui.worker import in_background, keep_painting

SUFFIXES = (".png", ".svg")

_HEIGHT = 640
_STRETCHED = Qt.AspectRatioMode.IgnoreAspectRatio
_WIDEST = 120_000
_WHOLE, _SLICE = 2400, 400  # a wider chain is drawn in slices, each within a few frames

S = TypeVar("S", bound=Stage)


def start_without_display() -> QApplication:
    if sys.platform != "win32":  # which needs no display, and has no system fonts offscreen
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    return QApplication(["cnnstudio"])


def save_picture(trace: Trace, path: Path, showing: Showing, with_maps: bool = True) -> None:
    """PNG or SVG, by the file's suffix."""
    write(path, chain_picture(trace, suffix_of(path), showing, with_maps))


def chain_picture(trace: Trace, suffix: str, showing: Showing, with_maps: bool = True) -> bytes:
    with printing(ChainStage(trace.network, is_print=True), QSize(1, _HEIGHT)) as stage:
        stage.diagram.showing, stage.diagram.faults = replace(showing), trace.faults
        stage.rearrange()
        keep_painting()
        width = round(stage.bounds.width())
        stage.resize(width if width <= _WHOLE else _SLICE, _HEIGHT)
        stage.rearrange()
        stage.diagram.show_trace(trace if with_maps else None)
        keep_painting()
        has_rows = with_maps or trace.faults
        return picture_of(stage, suffix, QSize(width, _HEIGHT if has_rows else stage.top + 8))


@contextmanager
def printing(stage: S, size: QSize) -> Iterator[S]:
    """A stage that is never seen. `picture_of` draws it in dark ink on white."""
    stage.setAttribute(Qt.WidgetAttribute.WA_DontShowOnScreen)
    stage.resize(size)
    try:
        stage.show()
        yield stage
    finally:
        stage.hide()
        stage.deleteLater()


def picture_of(stage: Stage, suffix: str, size: QSize) -> bytes:
    return (_svg if suffix == ".svg" else _png)(stage, size)


def suffix_of(path: Path) -> str:
    if path.suffix.lower() not in SUFFIXES:
        raise StudioError(f"{path.name} must end in .png or .svg.")
    return path.suffix.lower()


def write(path: Path, picture: bytes) -> None:
    with replacing(path) as file:
        file.write(picture)


def _slices(stage: Stage, size: QSize) -> Iterator[tuple[int, QRect]]:
    """Each slice's place in the picture and in the view. The window paints in between."""
    for left in range(0, size.width(), stage.width()):
        stage.pan(QPoint(round(stage.corner.x() - stage.bounds.left()) - left, 0))
        start = left - round(stage.corner.x() - stage.bounds.left())
        with theme.forced(theme.LIGHT):
            stage.catch_up()
        yield left, QRect(start, 0, stage.width() - start, size.height())
        keep_painting()


def _png(stage: Stage, size: QSize) -> bytes:
    if size.width() > _WIDEST:
        raise StudioError(f"The picture would be over {_WIDEST:,} pixels wide. Fold some groups.")
    scale, parts = 2 if size.width() <= _WIDEST / 8 else 1, []
    for _, source in _slices(stage, size):
        image = QImage(source.size() * scale, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(scale)
        image.fill(Qt.GlobalColor.white)
        with QPainter(image) as painter:
            stage.render(painter, QRectF(QPointF(), QSizeF(source.size())), source, _STRETCHED)
        extent = image.width(), image.height()
        parts.append(Image.frombytes("RGB", extent, image.constBits(), "raw", "BGRX"))
    return in_background(partial(_joined, parts))


def _joined(parts: list[Image.Image]) -> bytes:
    """By Pillow, which lets the window run meanwhile."""
    whole, left = Image.new("RGB", (sum(part.width for part in parts), parts[0].height), None), 0
    for part in parts:
        whole.paste(part, (left, 0))
        left += part.width
    whole.save(buffer := io.BytesIO(), "png", compress_level=3)
    return buffer.getvalue()


def _svg(stage: Stage, size: QSize) -> bytes:
    def paint(painter: QPainter) -> None:
        for left, source in _slices(stage, size):
            place = QRectF(QPointF(left, 0), QSizeF(source.size()))
            stage.render(painter, place, source, _STRETCHED)

    return svg_of(stage, size, paint)
