"""The Data tab: a set's classes, its samples as the network gets them, and what was skipped."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent
from PySide6.QtWidgets import QMenu, QPushButton

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import summary_of
from cnnstudio.data.sets import BUNDLED, DataSet, examples_for, misfit
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.data.datasets import DataSets
from cnnstudio.gui.data.set_browser import SetBrowser, summary_of_sets
from cnnstudio.gui.data.set_strip import SetStrip
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.widgets import (
    DANGER,
    FAINT,
    Line,
    Page,
    button,
    column,
    describe,
    menu_text,
    row,
)
from cnnstudio.learn.starting import starters_for

_INVITATION = (
    "Open a labelled data set, or drop one here: a folder for each class, a table with a label "
    "column, a long recording, a zip, a UCR or MNIST file, arrays in a .npz or .mat file, or "
    "pictures with their masks."
)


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
        self.reconstruct = button(
            "Reconstruct the input", sets.reconstruct, "Make each sample its own target"
        )
        self.start = button("Starting network", self._start, "A new network for this data")
        self.starters = QMenu(self)
        self.starters.triggered.connect(self._start_chosen)
        self.browser = SetBrowser(SetStrip("The set's samples", incoming), _INVITATION)
        top = row(opener, self.summary, self.reconstruct, self.fit, self.start)
        top.setStretch(1, 1)
        self.setLayout(column(top, self.misfit, self.notes, self.browser, margin=4))
        self._listed: object = None
        self._judged: object = None
        self.follow(self.session.data_changed, self.session.design_changed)
        self.setAcceptDrops(True)

    def add_actions(self, actions: Actions) -> None:
        actions.add_menu("data", self.menu)

    def refresh(self) -> None:
        self.sets.open_own()
        data, test, network = self.sets.data, self.sets.test, self.session.network
        choice = self.session.project.choice
        if (data, test, choice) != self._listed:
            self._listed, waiting = (data, test, choice), choice.place if choice else ""
            missing = f"{waiting} is not open." if waiting else "No data set is open."
            self.summary.say(summary_of_sets(data, test) if data else missing)
            self.browser.show_sets(data, test)
        judged = data, network.input, network.output_shape, network.classes
        if judged != self._judged:
            self._judged = judged
            self._judge(data)
            self.browser.refresh()

    def show_some(self, title: str, data: DataSet, indices: Array) -> None:
        """Adds a group to the list, such as one kind of mistake."""
        self.refresh()
        self.browser.show_sets(self.sets.data, self.sets.test, (title, data, indices))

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
        self.reconstruct.setVisible(bool(why) and self.sets.can_reconstruct)
        self.fit.setVisible(bool(why) and self.sets.can_fit)
        self.start.setVisible(data is not None)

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
            "How it is read…": sets.change_reading,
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
