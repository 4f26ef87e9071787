"""The tags on the cards of a quantised network."""

from dataclasses import dataclass

from PySide6.QtCore import QRectF

from cnnstudio.core.block import INPUT
from cnnstudio.core.network import Network
from cnnstudio.core.precision import precision_note
from cnnstudio.gui import theme
from cnnstudio.gui.drawing.ink import Ink
from cnnstudio.gui.drawing.text import text_width

_SIZE, _HEIGHT = 9.5, 12


@dataclass(frozen=True)
class Tag:
    text: str
    about: str

    def draw(self, ink: Ink, card: QRectF, colours: theme.Theme) -> None:
        width = min(text_width(self.text, _SIZE, True) + 10, card.width())
        pill = QRectF(card.center().x() - width / 2, card.top() - 6, width, _HEIGHT)
        fill = {"int8": colours.accent, "stale int8": colours.warm}.get(self.text, colours.faint)
        ink.box(pill, None, fill=fill, radius=_HEIGHT / 2)
        ink.text(pill, self.text, _SIZE, colours.card, True)


def tags_of(network: Network) -> dict[int, Tag]:
    """The input's tag is for the whole network. Other blocks have one only if they stay float."""
    if network.int8 is None:
        return {}
    if not network.is_int8:
        return {INPUT: Tag("stale int8", precision_note(network))}
    floats = network.int8_plan.floats.items()
    tags = {i: Tag("float", f"{network.name_of(i)} stays float. {why}") for i, why in floats}
    return tags | {INPUT: Tag("int8", precision_note(network))}
