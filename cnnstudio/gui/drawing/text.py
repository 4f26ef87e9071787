"""Text in a scene: how numbers are written, and how a line is made to fit."""

from contextlib import suppress
from functools import cache, lru_cache

from PySide6.QtCore import QRectF, Qt
from PySide6.QtGui import QFont, QFontMetricsF

from cnnstudio.core.arrays import printable
from cnnstudio.core.errors import StudioError
from cnnstudio.gui.style import family

_Align = Qt.AlignmentFlag
CENTRED = int(_Align.AlignCenter)
LEFT = int(_Align.AlignLeft | _Align.AlignVCenter)
RIGHT = int(_Align.AlignRight | _Align.AlignVCenter)
WRAPPED = int(_Align.AlignHCenter) | int(Qt.TextFlag.TextWordWrap)

_MEASURED_AT = 48  # pixels
_MOST_BREAKS = 20
_LARGEST = 3.4e38  # in float32


def number(value: float) -> str:
    """Short enough for a cell."""
    size = abs(value)
    if size == 0 or 0.00095 <= size < 10:
        text = f"{value + 0.0:.{2 if size >= 0.0095 else 3}f}".rstrip("0").rstrip(".")
    elif 10 <= size < 9999:
        text = f"{value:.3g}" if size < 999 else f"{value:.0f}"
    else:
        text = f"{value:.0e}".replace("e-0", "e-").replace("e+0", "e").replace("e+", "e")
    return text.replace("-", "−")


@cache
def font(pixels: int, bold: bool = False) -> QFont:
    """Unhinted across, so that text keeps its width at every zoom."""
    chosen = QFont(family())
    chosen.setPixelSize(pixels)
    chosen.setWeight(QFont.Weight.DemiBold if bold else QFont.Weight.Normal)
    chosen.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    chosen.setStyleStrategy(QFont.StyleStrategy.NoSubpixelAntialias)
    return chosen


@cache
def _metrics(bold: bool) -> QFontMetricsF:
    return QFontMetricsF(font(_MEASURED_AT, bold))


@lru_cache(8192)
def text_width(text: str, size: float, bold: bool = False) -> float:
    return _metrics(bold).horizontalAdvance(text) * size / _MEASURED_AT


@lru_cache(8192)
def fitted(text: str, size: float, bold: bool, width: float) -> tuple[float, str]:
    """A size and a line: a little smaller if that makes it fit, and else cut short."""
    text = printable(text[:300])
    needed = text_width(text, size, bold)
    if needed * 0.82 <= width:
        return size * min(1, width / (needed or 1)), text
    room = width * _MEASURED_AT / (size * 0.88)
    return size * 0.88, _metrics(bold).elidedText(text, Qt.TextElideMode.ElideMiddle, room)


def wrapped_height(text: str, size: float, width: float) -> float:
    scale = _MEASURED_AT / size
    box = _metrics(False).boundingRect(QRectF(0, 0, width * scale, 1e5), WRAPPED, text)
    return box.height() / scale


@lru_cache(64)
def elided_paragraph(text: str, size: float, width: float, height: float) -> str:
    """As many of its words as fit, so that no line is cut through."""
    words = text.split(" ")
    shorter = (f"{' '.join(words[:count]).rstrip(',.')}…" for count in range(len(words) - 1, 0, -1))
    return next((t for t in (text, *shorter) if wrapped_height(t, size, width) <= height), "")


@lru_cache(64)
def two_lines(text: str, size: float, bold: bool) -> tuple[str, str]:
    """Broken at the space that makes the longer line shortest."""
    words = text.split(" ", _MOST_BREAKS)
    pairs = [(" ".join(words[:at]), " ".join(words[at:])) for at in range(len(words))]
    return min(pairs, key=lambda pair: max(text_width(line, size, bold) for line in pair))


def parse_number(text: str) -> float:
    top, _, bottom = text.replace(",", ".").replace("−", "-").partition("/")
    with suppress(ValueError, ZeroDivisionError):
        if abs(value := float(top) / float(bottom or 1)) <= _LARGEST:
            return value
    raise StudioError(f"Type a number such as -0.5 or 1/9, not {text!r}.")
