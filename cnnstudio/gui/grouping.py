"""The commands that make, fold, repeat and save groups."""

from collections.abc import Iterable

from PySide6.QtCore import QObject, Signal

from cnnstudio.core.errors import StudioError
from cnnstudio.core.grouping import grouped_by_structure
from cnnstudio.core.groups import Group, GroupPath, folded_at_first, is_within
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.editing import Editing
from cnnstudio.project.group_palette import save_group


class Grouping(QObject):
    made = Signal()  # a group, which now wants a name
    saved = Signal(object)  # in words

    def __init__(self, editing: Editing) -> None:
        super().__init__(editing)
        self.editing, self.session = editing, editing.session

    def add_actions(self, actions: Actions) -> None:
        actions.add("groups", "Group", self.group, "Ctrl+Shift+G")
        actions.add("groups", "Ungroup", self.ungroup, "Ctrl+Shift+U")
        actions.add("groups", "Repeat", self.repeat, "Ctrl+Shift+D")
        actions.add("groups", "Save to the palette", self.save)
        actions.add("groups", "Group by structure", self.group_by_structure)
        actions.add("folding", "Fold or unfold", self.toggle_fold, "Ctrl+E")
        actions.add("folding", "Fold all", self.fold_all, "Ctrl+[")
        actions.add("folding", "Unfold all", self.unfold_all, "Ctrl+]")

    @property
    def selected(self) -> Group | None:
        """The outermost group that is just the selection."""
        chosen = tuple(self.editing.blocks)
        groups = (g for g in self.session.network.groups if g.ids == chosen)
        return next((g for g in groups if len(chosen) > 1 or g.path in self.session.folded), None)

    def group(self) -> None:
        chosen, before = self._chosen(), {group.path for group in self.session.network.groups}
        if self.session.edit("group", lambda network: network.group(chosen)):
            new = next(g for g in self.session.network.groups if g.path not in before)
            self._follow(new.path[:-1], new.path)
            self.session.select(new.ids)
            self.made.emit()

    def ungroup(self) -> None:
        path = self._enclosing().path
        if self.session.edit("ungroup", lambda network: network.ungroup(path)):
            self._follow(path, path[:-1])

    def rename(self, group: Group, name: str) -> None:
        if self.session.edit("rename", lambda network: network.rename_group(group.path, name)):
            self._follow(group.path, (*group.path[:-1], name.strip()))

    def repeat(self, times: int = 1) -> None:
        chosen, group, before = self._chosen(), self.selected, self.session.network.groups
        self.session.edit("repeat", lambda network: network.repeat(chosen, times))
        if group and group.path in self.session.folded:
            new = {g.path for g in self.session.network.groups} - {g.path for g in before}
            self._fold(self.session.folded | {path for path in new if len(path) == len(group.path)})

    def save(self) -> None:
        offer = save_group(self.session.network, self._enclosing().path)
        self.saved.emit(f"{offer.name} is now in the palette, under Groups.")

    def group_by_structure(self) -> None:
        self.session.edit("group", grouped_by_structure)

    def toggle_fold(self, group: Group | None = None) -> None:
        group = group or self._enclosing()
        if group.path not in self.session.folded and {*group.ids} & {*self.session.selection}:
            self.session.select(group.ids)
        self._fold(self.session.folded ^ {group.path})

    def fold_all(self) -> None:
        """Down to a few columns, as a large network opens."""
        network = self.session.network
        paths = folded_at_first(network) or [group.path for group in network.groups]
        holders = (g for g in network.groups if g.path in paths and self.session.selected in g.ids)
        if holder := next(holders, None):
            self.session.select(holder.ids)
        self._fold(paths)

    def unfold_all(self) -> None:
        self._fold(())

    def unfold_selection(self) -> None:
        """So that a block that is selected on its own can be seen."""
        chosen, groups = {*self.session.selection}, self.session.network.groups
        cut = {group.path for group in groups if set() < chosen & {*group.ids} < {*group.ids}}
        self._fold(self.session.folded - cut)

    def _chosen(self) -> list[int]:
        if not self.editing.blocks:
            raise StudioError("Select some blocks first: click one, then Shift+click another.")
        return self.editing.blocks

    def _enclosing(self) -> Group:
        """The selected group, or else the innermost one round the selection."""
        chosen = {*self._chosen()}
        holders = [group for group in self.session.network.groups if chosen <= {*group.ids}]
        if not holders:
            raise StudioError("The selection is not in one group.")
        return self.selected or holders[-1]

    def _follow(self, old: GroupPath, new: GroupPath) -> None:
        """Folded groups stay folded when their paths change. The old ones are kept for undo."""
        folded = self.session.folded
        moved = {new + path[len(old) :] for path in folded if is_within(path, old)}
        known = {group.path for group in self.session.network.groups}
        self._fold(folded | (moved & known) - ({new} if len(old) != len(new) else set()))

    def _fold(self, paths: Iterable[GroupPath]) -> None:
        if (folded := frozenset(paths)) != self.session.folded:
            self.session.prefer(folded=sorted(folded))
