"""The menu that copies a plot, or saves it as PNG, SVG or CSV."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QBuffer, QEvent, QObject, QPoint, QRect, QRectF, QSize, Qt
from PySide6.QtGui import QColor, QImage, QPainter
from PySide6.QtWidgets import QApplication, QGraphicsItem, QGraphicsView, QMenu, QToolButton

from cnnstudio.core.arrays import printable
from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.formats.table import csv_of
from cnnstudio.gui import theme
from cnnstudio.gui.charts import Chart
from cnnstudio.gui.dialogs import ask_where_to_save, reporting
from cnnstudio.gui.drawing.ink import Words
from cnnstudio.gui.drawing.stage import Stage
from cnnstudio.gui.drawing.svg import svg_of
from cnnstudio.gui.drawing.text import CENTRED, LEFT, font, text_width
from cnnstudio.gui.widgets import FAINT, describe

Rows = Iterable[Sequence[object]]  # the headings first
Plot = Chart | Stage

_SMALLEST = QSize(640, 380)  # of a picture, however little room the window leaves the plot
_TITLE, _LINE, _MARGIN, _TEXT = 34, 20, 12, 13
_SIGN = QSize(22, 14)


class PlotMenu(QToolButton):
    """It attaches itself to the plot. A right-click opens it, as does a sign in an upper corner."""

    def __init__(self, plot: Plot, rows: Callable[[], Rows], on_left: bool = False) -> None:
        super().__init__(plot)
        self._plot, self._rows, self._on_left = plot, rows, on_left
        self._menu: QMenu | None = None
        describe(self, "Copy or save this plot")
        self.setFixedSize(_SIGN)
        self.setCursor(Qt.CursorShape.ArrowCursor)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.clicked.connect(self._pop_up_below)
        plot.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        plot.customContextMenuRequested.connect(self._pop_up)
        plot.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize and not self._on_left:
            self.move(self._plot.width() - self.width(), 0)
        return False

    def paintEvent(self, event: QEvent) -> None:
        """Three dots."""
        with QPainter(self) as painter:
            painter.setRenderHint(QPainter.RenderHint.Antialiasing)
            painter.setPen(Qt.PenStyle.NoPen)
            colours, is_lit = self.palette(), self.underMouse() or self.hasFocus()
            painter.setBrush(colours.accent() if is_lit else colours.brush(FAINT))
            for x in (4.5, 9.5, 14.5):
                painter.drawEllipse(QRectF(x, 5.5, 3, 3))

    def copy(self) -> None:
        QApplication.clipboard().setImage(_image(self._plot))

    def save(self, path: Path) -> None:
        suffix = path.suffix.lower()
        if suffix not in (".png", ".svg", ".csv"):
            raise StudioError(f"{path.name} must end in .png, .svg or .csv.")
        content = csv_of(self._rows()) if suffix == ".csv" else plot_picture(self._plot, suffix)
        with replacing(path) as file:
            file.write(content)

    def _ask(self, kind: str, *_: object) -> None:
        words, suffix = re.findall(r"\w+", self._plot.accessibleName().lower()), kind.lower()
        start, window = Path(f"{'-'.join(words)}.{suffix}"), self.window()
        if path := ask_where_to_save(window, "Save the plot", start, f"{kind} (*.{suffix})"):
            with reporting(window):
                self.save(path)

    def _pop_up_below(self) -> None:
        self._pop_up(self.geometry().bottomLeft())

    def _pop_up(self, place: QPoint) -> None:
        if self._menu is None:
            self._menu = QMenu(self)
            self._menu.addAction("Copy").triggered.connect(self.copy)
            for kind in ("PNG", "SVG", "CSV"):
                self._menu.addAction(f"Save as {kind}…").triggered.connect(partial(self._ask, kind))
        if isinstance(self._plot, Stage):
            self._plot.pressed = None  # the menu takes the release
        self._menu.popup(self._plot.mapToGlobal(place))


def plot_picture(plot: Plot, suffix: str) -> bytes:
    """PNG or SVG, in dark ink on white, with its title and its key."""
    if suffix == ".png":
        _image(plot).save(buffer := QBuffer(), "PNG")  # type: ignore[call-overload]
        return bytes(buffer.data().data())
    with _in_print(plot) as (size, paint):
        return svg_of(plot, size, paint)


def _image(plot: Plot) -> QImage:
    with _in_print(plot) as (size, paint):
        image = QImage(size * 2, QImage.Format.Format_RGB32)
        image.setDevicePixelRatio(2)
        with QPainter(image) as painter:
            paint(painter)
    image.setDevicePixelRatio(1)
    return image


@contextmanager
def _in_print(plot: Plot) -> Iterator[tuple[QSize, Callable[[QPainter], None]]]:
    """The picture's size, and what paints it. The window never paints the plot meanwhile."""
    view = plot.view if isinstance(plot, Chart) else plot
    drawn = plot if isinstance(plot, Chart) else plot.sheet
    size, was_print = view.size(), drawn.is_print
    # What is cached would be saved as pixels.
    modes = {item: item.cacheMode() for item in view.scene().items()}

    def redraw(size: QSize, is_print: bool) -> None:
        drawn.is_print = is_print
        for item, mode in modes.items():
            item.setCacheMode(QGraphicsItem.CacheMode.NoCache if is_print else mode)
        view.resize(size)
        view.resizeEvent(None)  # Qt tells a hidden widget only when it is shown
        plot.refresh()
        plot.catch_up()
        if isinstance(plot, Chart):  # what the event loop would do before the next paint
            plot.plot.layout.activate()
        view.scene().prepareForPaint()

    try:
        with theme.forced(theme.LIGHT):
            redraw(size.expandedTo(_SMALLEST), True)
            key = _laid_out(plot.key() if isinstance(plot, Chart) else [], view.width())
            below = round(key[-1][0].bottom()) if key else 0
            whole = view.size() + QSize(2 * _MARGIN, _TITLE + below + _MARGIN)
            yield whole, partial(_paint, view, whole, _title_of(plot), key)
    finally:
        redraw(size, was_print)


def _title_of(plot: Plot) -> str:
    """None for a stage that writes its own."""
    marks, name = [] if isinstance(plot, Chart) else plot.sheet.ink.marks, plot.accessibleName()
    return "" if any(isinstance(m, Words) and m.text.startswith(name) for m in marks) else name


def _laid_out(key: list[tuple[str, QColor]], width: int) -> list[tuple[QRectF, str, QColor]]:
    placed, x, y = [], 0.0, 0
    for text, colour in key:
        needed = text_width(printable(text), _TEXT) + 16
        if x and x + needed > width:
            x, y = 0, y + _LINE
        placed.append((QRectF(x, y, needed, _LINE), printable(text), colour))
        x += needed
    return placed


def _paint(
    view: QGraphicsView,
    size: QSize,
    title: str,
    key: list[tuple[QRectF, str, QColor]],
    painter: QPainter,
) -> None:
    painter.fillRect(QRect(QPoint(), size), Qt.GlobalColor.white)
    painter.setPen(theme.LIGHT.ink)
    painter.setFont(font(_TEXT + 2, bold=True))
    painter.drawText(QRectF(0, 0, size.width(), _TITLE), CENTRED, title)
    painter.setFont(font(_TEXT))
    for box, text, colour in key:
        painter.setPen(colour)
        painter.drawText(box.translated(_MARGIN, _TITLE + view.height()), LEFT, text)
    place = QRectF(view.rect()).translated(_MARGIN, _TITLE)
    QGraphicsView.render(view, painter, place, view.rect(), Qt.AspectRatioMode.IgnoreAspectRatio)
