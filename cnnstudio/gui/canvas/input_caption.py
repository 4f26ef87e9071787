"""What stands under the input: ways to change it, and how it was prepared."""

from collections.abc import Callable

from PySide6.QtCore import QPointF, QRectF, QSizeF, Qt

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.data.pen import DRAWN, is_blank
from cnnstudio.data.sample import Sample
from cnnstudio.gui.canvas.columns import is_typed
from cnnstudio.gui.drawing.sheet import Sheet, Spot
from cnnstudio.gui.drawing.text import elided_paragraph, text_width, wrapped_height
from cnnstudio.gui.keys import with_native_keys
from cnnstudio.gui.session import Session
from cnnstudio.gui.thumbnails import pixels_of

Tool = tuple[Callable[[], object], str]  # what it does, and in words

_SIZE, _SMALL = 12, 11


class InputCaption:
    def __init__(self, session: Session) -> None:
        self.session = session
        self.tools: dict[str, Tool] = {}
        self.steps: dict[str, Tool] = {}  # to the sample before, and to the next
        self._original: tuple[Sample, Array] | None = None

    @property
    def place(self) -> str:
        state = self.session.state
        count = len(state.source.samples)
        is_listed = state.sample.name != DRAWN and not self.session.is_live
        return f"{state.position + 1:,} of {count:,}" if is_listed else "samples"

    def draw(self, sheet: Sheet, room: QRectF, has_unreachable: bool) -> None:
        line = QRectF(room.x(), room.y(), room.width(), 20)
        if len(self.session.state.source.samples) > 1:
            half = text_width(self.place, _SMALL) / 2 + 4
            sheet.ink.text(line, self.place, _SMALL, sheet.colours.faint)
            for (name, tool), x in zip(self.steps.items(), (-half - 22, half), strict=False):
                _offer(sheet, QRectF(line.center().x() + x, line.y() - 1, 22, 20), name, tool, 19)
            line.translate(0, 20)
        widths, names = {name: text_width(name, _SIZE) + 9 for name in self.tools}, [*self.tools]
        fits = sum(widths.values()) <= room.width() + 9
        for row in [names] if fits else [names[: len(names) // 2], names[len(names) // 2 :]]:
            x = line.center().x() - sum(widths[name] for name in row) / 2
            for name in row:
                _offer(sheet, QRectF(x, line.y(), widths[name], 20), name, self.tools[name], _SIZE)
                x += widths[name]
            line.translate(0, 20)
        rest = QRectF(room.x(), line.y() + 4, room.width(), room.bottom() - line.y() - 4)
        whole = self._words(has_unreachable)
        text = elided_paragraph(whole, _SMALL, rest.width(), rest.height())
        sheet.ink.paragraph(rest, text, _SMALL, sheet.colours.faint)
        if text != whole:
            sheet.spots.append(Spot(rest, "notes", lambda _: self.session.select([INPUT]), whole))
        self._draw_original(
            sheet, rest.adjusted(0, wrapped_height(text, _SMALL, rest.width()) + 6, 0, -4)
        )

    def _words(self, has_unreachable: bool) -> str:
        done, spec = self.session.computed, self.session.network.input
        lines = ["Violet cells never reach the output."] * has_unreachable
        if done and done.notes:
            lines.append(f"{', '.join(done.notes).capitalize()}.")
        elif is_typed(spec):
            lines.append("Click a cell to type into it.")
        elif done and is_blank(done.state.sample):
            lines.append("Draw here." if len(spec.shape) == 3 else "Drag the line up and down.")
        return "\n".join(lines)

    def _draw_original(self, sheet: Sheet, room: QRectF) -> None:
        """A picture as it came, where preparing it did more than scale it."""
        done = self.session.computed
        if not (done and len(done.notes) > 1 and done.state.sample.kind == "picture"):
            return
        if self._original is None or self._original[0] is not done.state.sample:
            self._original = done.state.sample, pixels_of(done.state.sample, 128)
        pixels, side = self._original[1], min(room.height(), 72)
        if side > 20:
            size = QSizeF(*pixels.shape[::-1]).scaled(
                side, side, Qt.AspectRatioMode.KeepAspectRatio
            )
            sheet.image(
                QRectF(QPointF(room.center().x() - size.width() / 2, room.y()), size), pixels
            )


def _offer(sheet: Sheet, rect: QRectF, name: str, tool: Tool, size: float) -> None:
    sheet.ink.text(rect, name, size, sheet.colours.accent)
    sheet.spots.append(Spot(rect, name, lambda _: tool[0](), with_native_keys(tool[1])))
