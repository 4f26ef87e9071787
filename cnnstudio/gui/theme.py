"""Light and dark colours, and the colour scale of the maps."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache, cached_property

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QPalette
from PySide6.QtWidgets import QApplication

from cnnstudio.core.arrays import Array
from cnnstudio.gui.widgets import settings

APPEARANCES = ("System", "Light", "Dark")
TEXT_SIZES = {"Normal": 1.0, "Large": 1.25, "Projector": 1.5}

# Okabe and Ito's colours, which stay apart for colour-blind viewers.
SERIES = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#8a8f98")
_CATEGORIES = {
    "Learning": 0,
    "Activation": 1,
    "Pooling": 2,
    "Merging": 3,
    "Regularisation": 4,
    "Shape": 6,
    "Input": 6,
}
_LEVELS = 127  # on each side of zero
_NOT_FINITE = 0xFF00C853


@dataclass(frozen=True)
class Theme:
    window: QColor
    canvas: QColor
    card: QColor
    ink: QColor
    faint: QColor
    line: QColor
    accent: QColor
    danger: QColor
    note: QColor
    scale: tuple[str, ...]  # from the most negative, through zero, to the most positive

    @cached_property
    def _table(self) -> Array:
        stops = np.array([QColor(name).getRgb() for name in self.scale])
        places = np.linspace(0, len(stops) - 1, 2 * _LEVELS + 1)
        planes = [np.interp(places, range(len(stops)), stops[:, i]).round() for i in range(3)]
        return np.append(packed(np.array(planes)), np.uint32(_NOT_FINITE))

    def colours(self, values: Array, limit: float) -> Array:
        """ARGB pixels on a diverging scale from −limit to limit."""
        with np.errstate(all="ignore"):
            levels = values / np.float32(limit)
            levels *= _LEVELS
            levels += _LEVELS + 0.5
            if not np.isfinite(levels.sum()):
                levels[~np.isfinite(levels)] = 2 * _LEVELS + 1
        return self._table.take(levels.astype(np.uint8))

    def ink_on(self, pixel: int) -> QColor:
        return QColor("black" if QColor(pixel).lightness() > 125 else "white")


def packed(planes: Array) -> Array:
    """One grey plane, or red, green and blue ones, from 0 to 255, as ARGB pixels."""
    levels = planes.astype(np.uint32)
    red, green, blue = levels if len(levels) == 3 else (levels[0],) * 3
    return np.asarray(np.uint32(0xFF000000) | red << 16 | green << 8 | blue)


def _theme(*names: str, scale: tuple[str, ...]) -> Theme:
    window, canvas, card, ink, faint, line, accent, danger, note = map(QColor, names)
    return Theme(window, canvas, card, ink, faint, line, accent, danger, note, scale)


LIGHT = _theme(
    *("#f7f8fa", "#e9ecf1", "#ffffff", "#1b2029", "#596273", "#b7bfcc", "#1769d2", "#c62828"),
    "#fff3c4",
    scale=("#0b3f86", "#5fa3dc", "#ffffff", "#f39a3e", "#9c2a00"),
)
DARK = _theme(
    *("#343841", "#282c33", "#191b20", "#e8eaee", "#a3abb9", "#69727f", "#5aa2ff", "#ff7b72"),
    "#4d4526",
    scale=("#b4e2ff", "#2b7fd4", "#111317", "#dd7217", "#ffe9a8"),
)


_in_use = [LIGHT]  # the window's, then any that is forced for a while


@contextmanager
def forced(theme: Theme) -> Iterator[None]:
    _in_use.append(theme)
    try:
        yield
    finally:
        _in_use.pop()


def current() -> Theme:
    return _in_use[-1]


def category_colour(category: str) -> QColor:
    return QColor(SERIES[_CATEGORIES.get(category, zlib.crc32(category.encode()) % 6)])


@cache
def font(pixels: int, bold: bool = False) -> QFont:
    """For the scene, where text must keep its width at every zoom."""
    chosen = QFont(QApplication.font().family())
    chosen.setPixelSize(pixels)
    chosen.setBold(bold)
    chosen.setHintingPreference(QFont.HintingPreference.PreferNoHinting)
    return chosen


@cache
def _system_points() -> float:
    return QApplication.font().pointSizeF()


def text_scale() -> float:
    return QApplication.font().pointSizeF() / _system_points()


def follow_settings() -> None:
    stored = settings()
    _apply(str(stored.value("appearance")))
    _size_text(str(stored.value("text size")))


def _size_text(size: str) -> None:
    scaled = QApplication.font()
    scaled.setPointSizeF(_system_points() * TEXT_SIZES.get(size, 1.0))
    QApplication.setFont(scaled)


def _apply(appearance: str) -> None:
    system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    theme = DARK if appearance == "Dark" or (appearance != "Light" and system_is_dark) else LIGHT
    _in_use[0] = theme
    palette, role = QPalette(theme.window, theme.window), QPalette.ColorRole
    for colour, roles in (
        (theme.card, (role.Base, role.ToolTipBase, role.HighlightedText)),
        (theme.window, (role.AlternateBase,)),
        (theme.ink, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (theme.faint, (role.PlaceholderText,)),
        (theme.accent, (role.Highlight, role.Accent, role.Link)),
        (theme.danger, (role.BrightText,)),
    ):
        for each in roles:
            palette.setColor(each, colour)
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, theme.line)
    QApplication.setPalette(palette)
