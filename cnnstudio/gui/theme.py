"""Light and dark colours, and the colour scale of the maps."""

import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache

import numpy as np
from PySide6.QtGui import QColor

from cnnstudio.core.arrays import Array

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
_NOT_FINITE = (0, 200, 83)
_BLACK, _WHITE = QColor("#0b0e14"), QColor("white")


@dataclass(frozen=True, eq=False)
class Theme:
    window: QColor
    canvas: QColor
    card: QColor
    ink: QColor
    faint: QColor
    edge: QColor  # of what can be clicked
    line: QColor
    accent: QColor
    danger: QColor
    note: QColor
    warm: QColor  # for what is positive
    cold: QColor
    scale: tuple[str, ...]  # from the most negative, through zero, to the most positive

    @cached_property
    def _table(self) -> Array:
        stops = np.array([QColor(name).getRgb() for name in self.scale])
        places = np.linspace(0, len(stops) - 1, 2 * _LEVELS + 1)
        planes = [np.interp(places, range(len(stops)), stops[:, i]).round() for i in range(3)]
        return packed(np.column_stack([planes, _NOT_FINITE]))

    def colours(self, values: Array, limit: float, is_within: bool = False) -> Array:
        """Pixels on a diverging scale from −limit to limit. `is_within` promises that all are."""
        if is_within and limit > 1e-30:
            levels = values * np.float32(_LEVELS / limit)
            levels += _LEVELS + 0.5
            return np.asarray(self._table.take(levels.astype(np.intp), mode="clip"))
        with np.errstate(all="ignore"):
            shares = values / np.float32(limit)
            levels = shares.clip(-1, 1) * _LEVELS + (_LEVELS + 0.5)
        levels[~np.isfinite(shares)] = 2 * _LEVELS + 1
        return np.asarray(self._table.take(levels.astype(np.uint8)))


def packed(planes: Array, opacity: Array | int = 255) -> Array:
    """One grey plane, or red, green and blue ones, from 0 to 255, as one RGBA number a pixel."""
    pixels = np.empty((*planes.shape[1:], 4), np.uint8)
    for index in range(3):
        pixels[..., index] = planes[index % len(planes)]
    pixels[..., 3] = opacity
    return pixels.view(np.uint32)[..., 0]


def colour_of(pixel: int) -> QColor:
    return QColor(*np.array([pixel], np.uint32).view(np.uint8).tolist())


@lru_cache(1024)
def ink_on(pixel: int) -> QColor:
    """Black or white, whichever has the higher contrast by the WCAG's formula."""
    red, green, blue = ((pixel >> shift & 255) / 255 for shift in (0, 8, 16))
    is_light = 0.2126 * red**2.2 + 0.7152 * green**2.2 + 0.0722 * blue**2.2 > 0.19
    return _BLACK if is_light else _WHITE


def faded(colour: QColor, opacity: float) -> QColor:
    return QColor(colour.red(), colour.green(), colour.blue(), int(255 * opacity))


def _theme(colours: str, scale: str) -> Theme:
    return Theme(*map(QColor, colours.split()), scale=tuple(scale.split()))  # type: ignore[misc,arg-type]


LIGHT = _theme(
    "#ffffff #f5f7fa #ffffff #1a2033 #5d677d #a3adbf #dde2ea #0072b2 #c62828 #fdf5d6 "
    "#dd7612 #2f7fc1",
    "#08407f #5ba3db #ffffff #f7a041 #942c00",
)
DARK = _theme(
    "#1d2129 #14171d #252a34 #e8ebf1 #a0a9ba #697387 #363d4b #55b0ee #ff8a80 #33301f "
    "#f0943a #4a9be0",
    "#c4e6ff #2b7fd4 #0a0c10 #dd7217 #ffeab0",
)

_in_use = [LIGHT]  # the window's, then any that is forced for a while


def current() -> Theme:
    return _in_use[-1]


def choose(theme: Theme) -> None:
    _in_use[0] = theme


@contextmanager
def forced(theme: Theme) -> Iterator[None]:
    _in_use.append(theme)
    try:
        yield
    finally:
        _in_use.pop()


def category_colour(category: str) -> QColor:
    return series_colour(_CATEGORIES.get(category, zlib.crc32(category.encode()) % 6))


def series_colour(index: int) -> QColor:
    colour = QColor(SERIES[index % len(SERIES)])
    return colour.lighter(135) if current() is DARK and colour.lightness() < 100 else colour


def class_colours(classes: Array) -> Array:
    """Red, green and blue from 0 to 1 for each class number. Class 0, the background, is black."""
    table = np.array([QColor(name).getRgbF()[:3] for name in SERIES], np.float32)  # type: ignore[index]
    return np.asarray(table.T[:, (classes - 1) % len(table)] * (classes > 0))
