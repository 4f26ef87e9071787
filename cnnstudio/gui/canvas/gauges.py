"""How large a block's gradients and updates are, under its card."""

import math
from typing import NamedTuple

from PySide6.QtCore import QRectF

from cnnstudio.gui import theme
from cnnstudio.gui.drawing.ink import Ink
from cnnstudio.gui.drawing.text import number

HEIGHT = 36
_POWERS = -8, 1  # of ten, at the ends of a bar


class Gauge(NamedTuple):
    gradient: float  # the root mean square of the weights' gradients
    step: float  # the update, as a share of the weights' size
    is_made: bool = False  # the update has just been made

    @property
    def words(self) -> tuple[str, str]:
        step = f"{number(float(f'{100 * self.step:.2g}'))}%"
        gradient = number(float(f"{self.gradient:.2g}"))
        return f"grad {gradient}", f"{'moved' if self.is_made else 'step'} {step}"

    def draw(self, ink: Ink, card: QRectF, colours: theme.Theme) -> None:
        """The bar is logarithmic, so that a vanishing gradient is seen to dwindle."""
        track = QRectF(card.x() + 5, card.bottom() + 5, card.width() - 10, 4)
        power = math.log10(self.gradient) if self.gradient > 0 else -math.inf
        share = min(max((power - _POWERS[0]) / (_POWERS[1] - _POWERS[0]), 0), 1)
        ink.box(track, None, fill=colours.line)
        ink.box(track.adjusted(0, 0, (share - 1) * track.width(), 0), None, fill=colours.warm)
        line = QRectF(card.x() - 4, track.bottom() + 1, card.width() + 8, 13)
        ink.text(line, self.words[0], 10.5, colours.faint)
        colour = colours.accent if self.is_made else colours.faint
        ink.text(line.translated(0, 12), self.words[1], 10.5, colour, self.is_made)
