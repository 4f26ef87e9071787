"""The edits that the mouse, the keys and the menus share."""

import io
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QMimeData, QObject
from PySide6.QtGui import QGuiApplication

from cnnstudio.core import chain
from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.seen import Seen
from cnnstudio.core.wiring import with_arc, with_join
from cnnstudio.formats.document import document_bytes, read_document
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import menu_text
from cnnstudio.project.group_palette import Offer, inserted
from cnnstudio.registry.catalogue import catalogue

BLOCKS_MIME = "application/x-cnnstudio-blocks"


class Editing(QObject):
    def __init__(self, session: Session) -> None:
        super().__init__(session)
        self.session = session

    def add_actions(self, actions: Actions) -> None:
        self._undo = actions.add("history", "Undo", partial(self.session.travel, -1), "Ctrl+Z")
        # Committing what is being typed is an edit, and would take away what is to be redone.
        redo = partial(self.session.travel, 1)
        self._redo = actions.add("history", "Redo", redo, "Ctrl+Shift+Z", "Ctrl+Y", commits=False)
        actions.add("blocks", "Duplicate", self.duplicate, "Ctrl+D")
        actions.add("blocks", "Delete", self.delete, "Del", "Backspace")
        actions.add("blocks", "Select all", self.select_all, "Ctrl+A")
        actions.add("clipboard", "Cut", self.cut, "Ctrl+X")
        actions.add("clipboard", "Copy", self.copy, "Ctrl+C")
        actions.add("order", "Move left", self.move_left, "Ctrl+Left")
        actions.add("order", "Move right", self.move_right, "Ctrl+Right")
        actions.add("order", "Fix", self.fix, "Ctrl+.")
        actions.add("ablation", "Freeze or thaw", self.toggle_frozen, "Ctrl+F")
        actions.add("ablation", "Bypass", self.toggle_bypass, "Ctrl+B")
        self.session.state_changed.connect(self._show_history)
        self._show_history()

    def _show_history(self) -> None:
        history = self.session.project.history
        for action, name, what in (
            (self._undo, "Undo", history.undo_label),
            (self._redo, "Redo", history.redo_label),
        ):
            action.setEnabled(what is not None)
            action.setText(menu_text(f"{name} {what or ''}".strip()))

    @property
    def blocks(self) -> list[int]:
        """The selected blocks in the chain's order, without the input."""
        return [i for i in self.session.network.ids[1:] if i in self.session.selection]

    @property
    def gap_after_selection(self) -> int:
        return max(map(self.session.network.ids.index, self.session.selection))

    def add(self, kind: type[Layer], gap: int | None = None) -> None:
        self._insert(f"add {kind.__name__}", [kind()], gap)

    def add_group(self, offer: Offer, gap: int | None = None) -> None:
        place, before = self.gap_after_selection if gap is None else gap, self.session.network
        if self.session.edit(f"add {offer.name}", lambda network: inserted(network, place, offer)):
            self.session.select(i for i in self.session.network.ids if i not in before.steps)

    def delete(self) -> None:
        if doomed := self.blocks:
            place = self.session.network.ids.index(doomed[0])
            self.session.edit("delete", lambda network: network.remove(*doomed))
            ids = self.session.network.ids
            self.session.select([ids[min(place, len(ids) - 1)]])

    def duplicate(self) -> None:
        if self.blocks:
            self._insert("duplicate", chain.excerpt(self.session.network.blocks, {*self.blocks}))

    def copy(self) -> None:
        if chosen := self.blocks:
            network = self.session.network
            before = network.ids[network.ids.index(chosen[0]) - 1]
            shape = network.steps[before].shape or network.input.shape
            part = Network(
                shape, chain.excerpt(network.blocks, {*chosen}), trained_on=network.trained_on
            )
            data = QMimeData()
            data.setData(BLOCKS_MIME, document_bytes(part))
            QGuiApplication.clipboard().setMimeData(data)

    def cut(self) -> None:
        self.copy()
        self.delete()

    def paste(self, data: QMimeData) -> None:
        file = io.BytesIO(data.data(BLOCKS_MIME).data())
        part = read_document(file, "The clipboard", catalogue().layers)
        self._insert("paste", part.blocks, seen=part.trained_on if part.parameters else None)

    def move_to(self, gap: int) -> None:
        if moving := self.blocks:
            self.session.edit("move", lambda network: network.move(moving, gap))

    def move_left(self) -> None:
        if self.blocks:
            self.move_to(max(0, self.session.network.ids.index(self.blocks[0]) - 2))

    def move_right(self) -> None:
        self.move_to(self.gap_after_selection + 1)

    def wire(self, source: int, target: int) -> None:
        if self.session.edit("wire", lambda network: with_arc(network, source, target)):
            self.session.select([target])

    def join(self, source: int, gap: int) -> None:
        """Through the palette's first block that takes several inputs."""
        join = next(kind for kind in catalogue().layers.values() if kind.many)()
        if self.session.edit("wire", lambda network: with_join(network, source, gap, join)):
            self.session.select([self.session.network.blocks[gap].id])

    def fix(self, first: int | None = None) -> None:
        """Mends this block, or the selected one; or if that fits, the first that does not."""
        for block_id in (first or self.session.selected, *self.session.network.ids):
            if (fault := self.session.fault_of(block_id)) and (fix := fault.fix):
                self.session.edit("fix", lambda network: network.apply_fix(block_id, fix))  # noqa: B023
                return

    def select_all(self) -> None:
        self.session.select(self.session.network.ids[1:] or [INPUT])

    def toggle_bypass(self) -> None:
        ablation = self.session.state.ablation
        if self.blocks:
            self.session.ablate(
                "bypass", replace(ablation, bypassed=ablation.bypassed ^ {*self.blocks})
            )

    def toggle_frozen(self) -> None:
        chosen = self.blocks
        frozen = not all(self.session.network.block(i).frozen for i in chosen)

        def changed(network: Network) -> Network:
            blocks = (replace(b, frozen=frozen) if b.id in chosen else b for b in network.blocks)
            return replace(network, blocks=tuple(blocks))

        self.session.edit("freeze" if frozen else "thaw", changed)

    def _insert(
        self,
        label: str,
        items: Sequence[Layer | Block],
        gap: int | None = None,
        seen: Seen | None = None,
    ) -> None:
        """`seen` is what the blocks' weights were trained on elsewhere."""
        place = self.gap_after_selection if gap is None else gap

        def grown(network: Network) -> Network:
            network = replace(network, trained_on=network.trained_on | seen) if seen else network
            return network.insert(place, *items)

        if self.session.edit(label, grown):
            self.session.select(self.session.network.ids[place + 1 : place + 1 + len(items)])
