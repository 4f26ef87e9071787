"""The strip below a long chain: a chip for each block, the part in sight, and a search by name."""

from PySide6.QtCore import QPointF, QRectF, QStringListModel, Qt
from PySide6.QtGui import QKeyEvent, QMouseEvent, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QCompleter, QLineEdit, QSizePolicy, QWidget

from cnnstudio.gui import theme
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.widgets import describe, fix_width, on_canvas, row, tool

_LONG = 16  # blocks
_ROOMY = 0.8  # a zoom at which the chain fits with or without the strip


class Navigator(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas, self.session = canvas, canvas.session
        self.chips, self._names = _Chips(canvas), QStringListModel(self)
        self.search = QLineEdit(placeholderText="Find a block…")
        describe(
            self.search, "Find a block", "A part of a block's or a group's name (Ctrl+Shift+F)"
        )
        fix_width(self.search, 17)
        completer = QCompleter(self._names, self.search)
        completer.setFilterMode(Qt.MatchFlag.MatchContains)
        completer.setCaseSensitivity(Qt.CaseSensitivity.CaseInsensitive)
        completer.activated.connect(self.find_block)
        self.search.setCompleter(completer)
        self.fit = tool("Fit", canvas.fit, "Show the whole chain (Ctrl+0)")
        layout = row(self.chips, self.search, self.fit)
        layout.setContentsMargins(12, 2, 8, 6)
        self.setLayout(layout)
        on_canvas(self)
        self.search.returnPressed.connect(self._find_typed)
        self.session.design_changed.connect(self._list_names)
        self.session.selection_changed.connect(self.chips.update)
        # Queued, since showing the strip resizes the canvas that is being arranged.
        canvas.looked.connect(self._follow_canvas, Qt.ConnectionType.QueuedConnection)
        self.session.started.connect(self.search.clear)
        self._list_names()
        self._follow_canvas()

    def add_actions(self, actions: Actions) -> None:
        actions.add("blocks", "Find a block…", self.start_search, "Ctrl+Shift+F")

    def start_search(self) -> None:
        self.show()
        self.search.setFocus()
        self.search.selectAll()

    def find_block(self, text: str) -> None:
        """The block or group of this name, or else the first whose name holds it."""
        wanted, named = text.strip().casefold(), self._named()
        matches = [name for name in named if wanted in name.casefold()]
        if not (wanted and matches):
            self.session.warned.emit(f"No block is named like {text!r}.")
            return
        self.session.select(named[min(matches, key=lambda name: name.casefold() != wanted)])
        self.canvas.reveal(self.session.selected)
        self.canvas.setFocus()

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() == Qt.Key.Key_Escape:
            self.canvas.setFocus()
            self._follow_canvas()

    def _named(self) -> dict[str, tuple[int, ...]]:
        network = self.session.network
        groups = {" / ".join(group.path): group.ids for group in network.groups}
        return groups | {block.name: (block.id,) for block in network.blocks}

    def _find_typed(self) -> None:
        if self.search.hasFocus():
            self.find_block(self.search.text())

    def _list_names(self) -> None:
        self._names.setStringList(list(self._named()))

    def _follow_canvas(self) -> None:
        is_long = len(self.session.network.blocks) > _LONG or bool(self.session.folded)
        if is_long or not self.canvas.fits or self.search.hasFocus():
            self.show()
        elif self.canvas.diagram.columns.zoom > _ROOMY:
            self.hide()
        self.chips.update()


class _Chips(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas, self.session = canvas, canvas.session
        self.setAccessibleName("The whole chain")
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Preferred)
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setMouseTracking(True)

    def chip(self, place: int) -> QRectF:
        pitch = min((self.width() - 10) / len(self.session.network.ids), 44)
        return QRectF(5 + place * pitch, 7, pitch * (0.84 if pitch > 4 else 1), self.height() - 14)

    def _block_at(self, x: float) -> int:
        ids = self.session.network.ids
        return ids[min(max(int((x - 5) / (self.chip(1).x() - 5)), 0), len(ids) - 1)]

    def paintEvent(self, event: QPaintEvent) -> None:
        colours, network, canvas = theme.current(), self.session.network, self.canvas
        places = {block_id: place for place, block_id in enumerate(network.ids)}
        seen = canvas.diagram.columns.between(canvas.seen.left(), canvas.seen.right())
        hues = [colours.ink, *(theme.category_colour(b.layer.category) for b in network.blocks)]
        with QPainter(self) as painter:
            for (block_id, place), hue in zip(places.items(), hues, strict=True):
                is_selected = block_id in self.session.selection
                painter.fillRect(self.chip(place), theme.faded(hue, 1 if is_selected else 0.5))
            if seen and {seen[0].ids[0], seen[-1].block} <= places.keys():
                span = self.chip(places[seen[0].ids[0]]) | self.chip(places[seen[-1].block])
                is_whole = len(seen) == len(canvas.diagram.columns.all)
                painter.setRenderHint(QPainter.RenderHint.Antialiasing)
                painter.setPen(QPen(colours.line if is_whole else colours.accent, 1.5))
                painter.drawRoundedRect(span.adjusted(-3, -4, 3, 4), 5, 5)

    def mousePressEvent(self, event: QMouseEvent) -> None:
        self.mouseMoveEvent(event)

    def mouseDoubleClickEvent(self, event: QMouseEvent) -> None:
        self.session.select([self._block_at(event.position().x())])

    def mouseMoveEvent(self, event: QMouseEvent) -> None:
        canvas, block_id = self.canvas, self._block_at(event.position().x())
        name = self.session.network.name_of(block_id)
        canvas.pointed.emit(f"{name}: click to go there, or double-click to select it.")
        if event.buttons():
            column = canvas.diagram.columns.of_block[block_id]
            x = column.left + (column.width - canvas.seen.width()) / 2
            canvas.look(canvas.zoom, QPointF(x, canvas.corner.y()))
