"""The Data tab: a set's classes, its samples as the network gets them, and what was skipped."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import (
    QListWidget,
    QMenu,
    QPlainTextEdit,
    QPushButton,
    QStackedWidget,
)

from cnnstudio.core.arrays import Array, printable, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import summary_of
from cnnstudio.data.sets import BUNDLED, DataSet, examples_for, misfit
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.learning.datasets import DataSets
from cnnstudio.gui.learning.set_strip import SetStrip
from cnnstudio.gui.widgets import (
    DANGER,
    FAINT,
    Line,
    Page,
    button,
    column,
    describe,
    fix_width,
    menu_text,
    row,
)
from cnnstudio.learn.starting import starters_for

_INVITATION = (
    "Open a labelled data set, or drop one here: a folder for each class, a table with a label "
    "column, a UCR or MNIST file, or a .npz with x and y."
)
_MOST_LISTED = 1000

_Group = tuple[str, DataSet, Array]  # a title, and some samples of a set


class DataPanel(Page):
    def __init__(self, sets: DataSets, incoming: Incoming) -> None:
        super().__init__()
        self.sets, self.session = sets, sets.session
        self.menu = _menu(sets, self)
        opener = QPushButton("Open data")
        opener.setMenu(self.menu)
        describe(opener, "Open data", "Choose the samples to train and to test on")
        self.summary, self.notes, self.misfit = Line(), Line(FAINT), Line(DANGER)
        self.fit = button(
            "Fit the network", sets.fit_network, "Change the input and the last Dense"
        )
        self.start = button("Starting network", self._start, "A new network for this data")
        self.starters = QMenu(self)
        self.starters.triggered.connect(self._start_chosen)
        self.classes = QListWidget()
        self.classes.setUniformItemSizes(True)
        fix_width(self.classes, 23)
        self.classes.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        describe(self.classes, "Classes", "Each class, and how many samples it has")
        self.strip, self.words = SetStrip("The set's samples", incoming), QPlainTextEdit()
        self.words.setReadOnly(True)
        self.words.setAccessibleName("Skipped files")
        self.views = QStackedWidget()
        self.views.addWidget(self.strip)
        self.views.addWidget(self.words)
        top = row(opener, self.summary, self.fit, self.start)
        top.setStretch(1, 1)
        body = row(self.classes, self.views)
        self.setLayout(column(top, self.misfit, self.notes, body, margin=4))
        self._groups: list[_Group] = []
        self._listed: object = None
        self._judged: object = None
        self.classes.currentRowChanged.connect(self._show_group)
        self.follow(self.session.data_changed, self.session.design_changed)
        self.setAcceptDrops(True)

    def add_actions(self, actions: Actions) -> None:
        actions.add_menu("data", self.menu)

    def refresh(self) -> None:
        self.sets.open_own()
        data, test, network = self.sets.data, self.sets.test, self.session.network
        if (data, test) != self._listed:
            self._listed = data, test
            self.summary.say(_summary(data, test) if data else "No data set is open.")
            self._list(_groups(data, test) if data else [])
        judged = data, network.input, network.output_shape, network.classes
        if judged != self._judged:
            self._judged = judged
            self._judge(data)
            self._show_group(self.classes.currentRow())

    def show_some(self, title: str, data: DataSet, indices: Array) -> None:
        """Adds a group to the list, such as one kind of mistake."""
        self.refresh()
        usual = _groups(self.sets.data, self.sets.test) if self.sets.data else []
        self._list([(title, data, indices), *usual])

    def _start(self) -> None:
        """Where plugins offer several, the user chooses."""
        offered = starters_for(self.sets.data) if self.sets.data else []
        if len(offered) < 2:
            self.sets.start_network()
            return
        self.starters.clear()
        for template in offered:
            text = f"{template.name}: {summary_of(type(template))}".removesuffix(": ")
            self.starters.addAction(menu_text(text)).setData(template)
        self.starters.popup(self.start.mapToGlobal(self.start.rect().bottomLeft()))

    def _start_chosen(self, action: QAction) -> None:
        self.sets.start_network(action.data())

    def _judge(self, data: DataSet | None) -> None:
        network, why, notes = self.session.network, "", list[str]()
        if data:
            try:
                why = misfit(network, data)
                notes = [*data.notes, *(() if why else examples_for(network, data).notes)]
            except StudioError as error:
                why = str(error)
        for line, text in ((self.misfit, why), (self.notes, " ".join(notes))):
            line.say(text)
            line.setVisible(bool(text))
        self.fit.setVisible(bool(why) and self.sets.can_fit)
        self.start.setVisible(data is not None)

    def _list(self, groups: list[_Group]) -> None:
        self._groups = []
        self.classes.clear()
        self.classes.addItems([f"{printable(name)}  ({len(some):,})" for name, _, some in groups])
        if skipped := self._skipped:
            self.classes.addItem(f"Skipped  ({len(skipped):,})")
        self._groups = groups
        self.classes.setVisible(bool(groups))
        self.classes.setCurrentRow(0)

    @property
    def _skipped(self) -> list[tuple[str, str]]:
        return [pair for data in (self.sets.data, self.sets.test) if data for pair in data.skipped]

    def _show_group(self, place: int) -> None:
        is_group = 0 <= place < len(self._groups)
        self.views.setCurrentIndex(not is_group)
        if is_group:
            _, data, indices = self._groups[place]
            self.strip.show_some(data, indices, data.label_text)
        else:
            lines = [f"{name}: {reason}" for name, reason in self._skipped[:_MOST_LISTED]]
            self.words.setPlainText("\n".join(lines) or _INVITATION)

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if any(url.isLocalFile() for url in event.mimeData().urls()):
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        path = next(url.toLocalFile() for url in event.mimeData().urls() if url.isLocalFile())
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        QTimer.singleShot(0, self, partial(self.sets.open, Path(path)))


def _menu(sets: DataSets, parent: Page) -> QMenu:
    menu = QMenu("Data", parent)
    sections: Sequence[dict[str, Callable[[], None]]] = (
        {
            "Data file…": partial(sets.choose, sets.open, False),
            "Data folder…": partial(sets.choose, sets.open, True),
            "Label column…": partial(sets.choose_label, ""),
        },
        {f"{name}: {about}": partial(sets.open, name) for name, about in BUNDLED.items()},
        {
            "Test file…": partial(sets.choose, sets.open_test, False),
            "Test folder…": partial(sets.choose, sets.open_test, True),
            "No test set": partial(sets.open_test, None),
        },
    )
    for section in sections:
        menu.addSeparator()
        for text, slot in section.items():
            menu.addAction(text, slot)
    return menu


def _summary(data: DataSet, test: DataSet | None) -> str:
    kinds = f"in {len(data.classes):,} classes" if data.classes else "with numbers to predict"
    parts = [f"{data.name}: {len(data):,} samples of {shape_text(data.shape)} {kinds}"]
    parts += [f"{len(data.skipped):,} skipped"] if data.skipped else []
    parts += [f"test: {test.name}, {len(test):,}"] if test else []
    return " · ".join(parts)


def _groups(data: DataSet, test: DataSet | None) -> list[_Group]:
    groups = [("All", data, np.random.default_rng(0).permutation(len(data)))]
    if data.classes:
        order = np.argsort(data.labels, kind="stable")
        members = np.split(order, np.cumsum(data.counts)[:-1])
        groups += [(name, data, some) for name, some in zip(data.classes, members, strict=True)]
    return groups + ([("Test set", test, np.arange(len(test)))] if test else [])
