"""The line above the backward view: the right answer, the loss, and the update."""

import math

import numpy as np
from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QLineEdit, QSizePolicy

from cnnstudio.core.arrays import printable
from cnnstudio.core.errors import StudioError
from cnnstudio.core.precision import IN_FLOATS
from cnnstudio.gui.backward.backprop import USUAL_RATE, Backprop
from cnnstudio.gui.drawing.text import parse_number
from cnnstudio.gui.style import text_scale
from cnnstudio.gui.widgets import (
    FAINT,
    Line,
    Page,
    button,
    commit_typing,
    describe,
    fix_width,
    label,
    on_canvas,
    row,
)
from cnnstudio.insight.arithmetic import number

_MOST_WRITTEN = 12
_MAPS = "Under each block: how the loss would change with each value."
_LEARN, _ROOMY = "Learn from this sample", 760  # the width that all the words need


class BackwardBar(Page):
    left = Signal()  # typing is over, so Undo and the other keys are the network's again

    def __init__(self, backprop: Backprop) -> None:
        super().__init__()
        self.backprop, self.session = backprop, backprop.session
        self.answer, self.numbers, self.rate = QComboBox(), QLineEdit(), QLineEdit(f"{USUAL_RATE}")
        describe(self.answer, "The right answer", "Choose a class here, or click one at the end.")
        describe(self.numbers, "The right output", "One number for all outputs, or one for each.")
        describe(self.rate, "Learning rate", "Each weight moves by this times its gradient.")
        self.answer.setSizePolicy(QSizePolicy.Policy.Fixed, QSizePolicy.Policy.Fixed)
        self.answer.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        for box, digits in ((self.answer, 21), (self.numbers, 12), (self.rate, 7)):
            fix_width(box, digits)
        self.loss, self.about = label(bold=True), Line(FAINT)
        self.learn = button(
            _LEARN, self.learn_once, "Make this one update. Undo takes it back (F7)."
        )
        self.learn.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self._question = label("The right answer is")
        asking = self._question, self.answer, self.numbers
        layout = row(*asking, self.loss, self.about, label("rate"), self.rate, self.learn)
        layout.setStretchFactor(self.about, 1)
        layout.setSpacing(9)
        layout.setContentsMargins(18, 7, 12, 0)
        self.setLayout(layout)
        self.setMinimumWidth(1)  # it shortens its words, and never widens the window
        on_canvas(self)
        self._names: tuple[str, ...] | None = None
        self.answer.activated.connect(self._choose)
        self.numbers.editingFinished.connect(self._read_numbers)
        self.rate.editingFinished.connect(self._read_rate)
        for box in (self.numbers, self.rate):
            box.returnPressed.connect(self.left)
        self.follow(backprop.changed)

    def resizeEvent(self, event: QResizeEvent) -> None:
        is_roomy = self.width() >= _ROOMY * text_scale()
        self._question.setVisible(is_roomy)
        self.learn.setText(_LEARN if is_roomy else "Learn")

    def refresh(self) -> None:
        backprop, found, network = self.backprop, self.backprop.found, self.session.network
        names = network.task.classes if len(network.output_shape or ()) == 1 else ()
        if names != self._names:
            self._names = names
            self.answer.clear()
            self.answer.addItems(["", *map(printable, names)])
        self.answer.setVisible(bool(names))
        self.numbers.setVisible(not names)
        self.learn.setEnabled(found is not None and bool(found.weights))
        if found is None:
            self.loss.setText("")
            self.about.say(backprop.problem)
            return
        if isinstance(target := found.target, int):
            is_chosen = target == backprop.chosen_class
            origin = "its own" if backprop.labelled is None else "its label"
            followed = origin if is_chosen else f"{printable(names[target])} ({origin})"
            self.answer.setItemText(0, followed)
            self.answer.setCurrentIndex(target + 1 if is_chosen else 0)
        else:
            is_short = target.size <= _MOST_WRITTEN or not np.ptp(target)
            values = target.ravel()[: _MOST_WRITTEN if np.ptp(target) else 1]
            self.numbers.setPlaceholderText(
                " ".join(map(number, values)) if is_short else "its target"
            )
        before = f"{number(update.before.loss)} → " if (update := backprop.last_update) else ""
        self.loss.setText(f"loss {before}{number(found.loss)}")
        words, *shorter = (f"{IN_FLOATS} " * network.is_int8 + each for each in self._words())
        self.about.say(words, shorter=shorter)

    def _words(self) -> tuple[str, ...]:
        """In full, and then ever shorter."""
        found, update = self.backprop.found, self.backprop.last_update
        network = self.session.network
        assert found is not None
        if walls := [found.trace.network.name_of(i) for i in found.walls]:
            return (
                f"No gradient passes back through {walls[0]}, whose layer has no backward.",
                f"No gradient passes {walls[0]}.",
            )
        if update and found.loss > update.before.loss:
            rose = "It rose: the step was too long."
            return f"{rose} Undo, and lower the rate.", rose, "Too long a step."
        is_class = isinstance(found.target, int)
        if is_class and (update.before if update else found).loss < 0.01 and network.parameters:
            right = "It is right already."
            return f"{right} Choose another answer to see larger gradients.", right
        if update:
            return "Every weight has moved against its gradient.", "The weights moved."
        if isinstance(found.target, int):
            formula = f"= −ln p, for p = {number(math.exp(-found.loss))}."
            return f"{formula} {_MAPS}", formula
        if found.target.size == 1 and not network.task.link:
            error = float(found.trace.output.flat[0] - found.target.flat[0])
            written = f"({number(found.trace.output.flat[0])} − {number(found.target.flat[0])})"
            gradient = number(2 * error)
            return (
                f"= {written}², so its gradient is 2 × {written} = {gradient}.",
                f"= {written}², gradient 2 × {written} = {gradient}",
                f"= {written}², gradient {gradient}",
            )
        return _MAPS, "The maps show its gradient."

    def _choose(self, index: int) -> None:
        self.backprop.choose_class(index - 1 if index else None)

    def _read_numbers(self) -> None:
        with self.session.warning_on_error():
            words = self.numbers.text().replace(", ", " ").replace(";", " ").split()
            self.backprop.type_numbers(tuple(map(parse_number, words)))

    def _read_rate(self) -> None:
        try:
            if (rate := parse_number(self.rate.text())) <= 0:
                raise StudioError("The learning rate must be more than 0.")
            self.backprop.set_rate(rate)
        except StudioError as error:
            self.session.warned.emit(str(error))
            self.rate.setText(f"{self.backprop.rate:g}")

    def learn_once(self) -> None:
        commit_typing()
        self.left.emit()
        with self.session.warning_on_error():
            self.backprop.learn()
