"""A set's classes with their counts, its samples as the network gets them, and what is skipped."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QListWidget, QPlainTextEdit, QStackedWidget, QWidget

from cnnstudio.core.arrays import Array, printable
from cnnstudio.data.sets import DataSet
from cnnstudio.gui.data.set_strip import SetStrip
from cnnstudio.gui.widgets import describe, fix_width, row

_MOST_LISTED = 1000

Part = tuple[str, DataSet, Array]  # a title, and some samples of a set


class SetBrowser(QWidget):
    def __init__(self, strip: SetStrip, invitation: str = "") -> None:
        """`invitation` is shown while there is no set."""
        super().__init__()
        self.classes, self.strip, self.words = QListWidget(), strip, QPlainTextEdit()
        self.classes.setUniformItemSizes(True)
        fix_width(self.classes, 23)
        self.classes.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        describe(self.classes, "Classes", "Each class, and how many samples it has")
        self.words.setReadOnly(True)
        self.words.setAccessibleName("Skipped files")
        self.views = QStackedWidget()
        self.views.addWidget(self.strip)
        self.views.addWidget(self.words)
        self.setLayout(row(self.classes, self.views))
        self._invitation, self._parts = invitation, list[Part]()
        self._skipped: list[tuple[str, str]] = []
        self.classes.currentRowChanged.connect(self.refresh)

    def show_sets(self, data: DataSet | None, test: DataSet | None, *first: Part) -> None:
        """`first` are listed before the classes, such as one kind of mistake."""
        parts, self._parts = [*first, *(_parts_of(data, test) if data else ())], []
        self._skipped = [pair for each in (data, test) if each for pair in each.skipped]
        self.classes.clear()
        self.classes.addItems([f"{printable(name)}  ({len(some):,})" for name, _, some in parts])
        if self._skipped:
            self.classes.addItem(f"Skipped  ({len(self._skipped):,})")
        self._parts = parts
        self.classes.setVisible(bool(parts))
        self.classes.setCurrentRow(0)
        self.refresh()

    def refresh(self) -> None:
        place = self.classes.currentRow()
        self.views.setCurrentIndex(not 0 <= place < len(self._parts))
        if self.views.currentWidget() is self.strip:
            _, data, indices = self._parts[place]
            self.strip.show_some(data, indices, data.label_text)
        else:
            lines = [f"{name}: {reason}" for name, reason in self._skipped[:_MOST_LISTED]]
            self.words.setPlainText("\n".join(lines) or self._invitation)


def summary_of_sets(data: DataSet, test: DataSet | None) -> str:
    parts = [str(data), *([f"{len(data.group_names):,} groups"] if data.group_names else [])]
    parts += [f"{len(data.skipped):,} skipped"] if data.skipped else []
    return " · ".join(parts + ([f"test: {test.name}, {len(test):,}"] if test else []))


def _parts_of(data: DataSet, test: DataSet | None) -> list[Part]:
    parts = [("All", data, np.random.default_rng(0).permutation(len(data)))]
    if data.classes:
        members = np.split(np.argsort(data.labels, kind="stable"), np.cumsum(data.counts)[:-1])
        parts += [(name, data, some) for name, some in zip(data.classes, members, strict=True)]
    return parts + ([("Test set", test, np.arange(len(test)))] if test else [])
