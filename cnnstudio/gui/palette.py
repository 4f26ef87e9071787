"""The blocks to drag in: the everyday ones first, the rest in folded families, and a search."""

from dataclasses import replace
from functools import partial

from PySide6.QtCore import QPoint, Qt
from PySide6.QtGui import QKeyEvent
from PySide6.QtWidgets import QFrame, QLineEdit, QMenu, QWidget

from cnnstudio.core.layer import summary_of
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.dialogs import ask, reporting
from cnnstudio.gui.icons import motif_of
from cnnstudio.gui.palette_list import Entry, PaletteList
from cnnstudio.gui.widgets import column, describe, label
from cnnstudio.project.group_palette import Offer, delete_group, offers
from cnnstudio.registry.catalogue import catalogue

EVERYDAY = 6  # the first layers on offer
GROUPS = "Groups"


class Palette(QWidget):
    def __init__(self, canvas: Canvas) -> None:
        super().__init__()
        self.canvas, self.opened = canvas, set[str]()
        self.search = QLineEdit(placeholderText="Search blocks", clearButtonEnabled=True)
        describe(self.search, "Search blocks", "Type, then Enter adds after the selected block.")
        self.list, self.menu = PaletteList(), QMenu(self)
        self.menu.addAction("Remove from the palette…", self._ask_to_remove)
        self._ghost = label(bold=True)
        self._ghost.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self._ghost.setFrameShape(QFrame.Shape.Box)
        self._ghost.setAutoFillBackground(True)
        self._ghost.setMargin(6)
        self._ghost.setParent(self)
        self._ghost.hide()
        self.setLayout(column(self.search, self.list, margin=8))
        self.search.textChanged.connect(self.refill)
        self.search.returnPressed.connect(self._add_current)
        self.list.chosen.connect(self._add_current)
        self.list.toggled.connect(self._toggle)
        self.list.dragged.connect(self._drag)
        self.list.dropped.connect(self._drop)
        self.list.setContextMenuPolicy(Qt.ContextMenuPolicy.CustomContextMenu)
        self.list.customContextMenuRequested.connect(self._offer_removal)
        self.refill()

    def add_actions(self, actions: Actions) -> None:
        actions.add("blocks", "Add a block…", self.start_search, "Ctrl+K", "Ins")

    def start_search(self) -> None:
        self.search.setFocus()
        self.search.selectAll()

    def show_groups(self) -> None:
        self.opened.add(GROUPS)
        self.refill()
        self.list.scrollToBottom()

    def refill(self) -> None:
        wanted = _plain(self.search.text())
        entries = [
            Entry(kind.__name__, kind.category, summary_of(kind), kind)
            for kind in catalogue().layers.values()
        ]
        entries[:EVERYDAY] = [
            replace(entry, motif=motif_of(kind()))
            for entry, kind in zip(entries[:EVERYDAY], catalogue().layers.values(), strict=False)
        ]
        families = dict.fromkeys([*(entry.family for entry in entries), GROUPS])
        entries += [Entry(offer.name, GROUPS, offer.about, offer) for offer in offers()]
        named = [entry for entry in entries if wanted in _plain(entry.name)]
        found = named or [each for each in entries if wanted in _plain(each.family + each.about)]
        listed = [entry for entry in found if entry.motif]
        for family in families:
            if members := [entry for entry in found if entry.family == family and not entry.motif]:
                is_open = bool(wanted) or family in self.opened
                listed += [Entry(family, family, is_open=is_open), *members * is_open]
        self.list.show_entries(listed)
        if wanted and found:
            best = min(found, key=lambda entry: not _plain(entry.name).startswith(wanted))
            self.list.choose(listed.index(best))

    def keyPressEvent(self, event: QKeyEvent) -> None:
        if event.key() in (Qt.Key.Key_Down, Qt.Key.Key_Up) and self.search.hasFocus():
            self.list.keyPressEvent(event)
            event.accept()
        elif event.key() == Qt.Key.Key_Escape:
            self.search.clear()
            self.canvas.setFocus()
        else:
            super().keyPressEvent(event)

    def _toggle(self, family: str) -> None:
        self.opened ^= {family}
        place = self.list.currentIndex().row()
        self.refill()
        self.list.choose(place)

    def _add(self, gap: int | None) -> None:
        block = self.list.current.block if self.list.current else None
        if isinstance(block, Offer):
            self.canvas.editing.add_group(block, gap)
        elif block:
            self.canvas.editing.add(block, gap)

    def _add_current(self) -> None:
        self._add(None)
        self.search.clear()

    def _drag(self, on_screen: QPoint) -> None:
        if entry := self.list.current:
            if self._ghost.isHidden():
                self._ghost.setParent(self.window())
                self._ghost.setText(entry.name)
                self._ghost.adjustSize()
                self._ghost.show()
            self._ghost.move(self.window().mapFromGlobal(on_screen) + QPoint(10, 10))
            self.canvas.offer_gap(on_screen)

    def _drop(self, on_screen: QPoint | None) -> None:
        gap = self.canvas.offer_gap(on_screen)
        self.canvas.offer_gap(None)
        self._ghost.hide()
        if gap is not None:
            self._add(gap)
            self.list.clearSelection()
            self.canvas.setFocus()

    def _saved(self) -> Offer | None:
        block = self.list.current.block if self.list.current else None
        return block if isinstance(block, Offer) and block.is_saved else None

    def _offer_removal(self, place: QPoint) -> None:
        if self._saved():
            self.menu.popup(self.list.viewport().mapToGlobal(place))

    def _ask_to_remove(self) -> None:
        if offer := self._saved():
            text = f"Remove {offer.name} from the palette? Networks that use it keep their copies."
            ask(self, text, {"Remove": partial(self._remove, offer)}).open()

    def _remove(self, offer: Offer) -> None:
        with reporting(self):
            delete_group(offer)
        self.refill()


def _plain(text: str) -> str:
    return text.casefold().replace(" ", "").replace("-", "")
