"""A Reading's options, each showing what was settled for it, and its open questions."""

from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QFormLayout, QPushButton, QWidget

from cnnstudio.core.arrays import printable
from cnnstudio.data.reading import NONE, Question, Reading, option_text
from cnnstudio.data.sets import Proposal
from cnnstudio.gui.widgets import STRETCH, column, describe, label, menu_text, row, tip

_AUTO = "auto"
_BY_ROLE = ("columns", "ignore", "keep", "time")  # where a table is shown, they are set in it
_USUAL = {
    "part": ["train", "test"],
    "encoding": ["utf-8", "cp1250", "cp1251", "cp1252", "gbk", "shift_jis"],
    "white": ["0", "1", "255", "65535"],
    "input_noise": ["0", "0.1", "0.3"],
}
_VERBS = {"group": "Hold back by", "ignore": "Ignore", "keep": "Learn from", "label": "Predict"}
_MOST_BUTTONS = 6


class ReadingForm(QWidget):
    edited = Signal(object)  # some options, as they were typed

    def __init__(self) -> None:
        super().__init__()
        self.fields = {name: QComboBox() for name in Reading.options}
        self._shown: dict[str, str] = {}
        self._form = QFormLayout(self, verticalSpacing=4)
        self._form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        self._form.setContentsMargins(0, 0, 0, 0)
        for name, field in self.fields.items():
            option, caption = Reading.options[name], label(name.replace("_", " "))
            field.setEditable(not any(option.choices))
            field.setInsertPolicy(QComboBox.InsertPolicy.NoInsert)
            field.setSizeAdjustPolicy(field.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
            field.activated.connect(partial(self._read, name))
            if typed := field.lineEdit():
                field.setCompleter(None)  # type: ignore[arg-type]
                typed.editingFinished.connect(partial(self._read, name))
            describe(field, name, option.help)
            caption.setToolTip(tip(option.help))
            self._form.addRow(caption, field)
            self._form.setRowVisible(field, False)

    def show_proposal(self, proposal: Proposal) -> None:
        names = list(proposal.preview.names[:200]) if proposal.preview else []
        offers = _USUAL | {
            "label": [*proposal.labels, *names],
            "columns": proposal.labels,
            "target": proposal.targets,
            "group": [NONE, *proposal.groups, *names],
        }
        for name, field in self.fields.items():
            value = getattr(proposal.reading, name)
            unset = NONE if name == "group" else _AUTO
            self._shown[name] = text = unset if value in (None, ()) else option_text(name, value)
            choices = [*filter(None, Reading.options[name].choices), *offers.get(name, ())]
            with QSignalBlocker(field):
                field.clear()
                field.addItems(list(dict.fromkeys([_AUTO, *choices, text])))
                field.setCurrentIndex(field.findText(text))
            is_by_role = proposal.preview is not None and name in _BY_ROLE
            self._form.setRowVisible(field, name in proposal.options and not is_by_role)

    def commit(self) -> bool:
        """Whether something was still being typed."""
        return any([self._read(name) for name in self._shown])  # noqa: C419 (all must be read)

    def _read(self, name: str, _: int = 0) -> bool:
        text = self.fields[name].currentText().strip() or _AUTO
        if is_new := text != self._shown.get(name, text):
            self._shown[name] = text
            self.edited.emit({name: None if text == _AUTO else text})
        return is_new


class QuestionBar(QWidget):
    """A question, with a button for each of its likeliest answers."""

    answered = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.text = label(wrap=True)
        self.buttons = [QPushButton(autoDefault=False) for _ in range(_MOST_BUTTONS)]
        self._choices: Sequence[Mapping[str, Any]] = ()
        self.setLayout(column(self.text, row(*self.buttons, STRETCH)))
        for place, each in enumerate(self.buttons):
            each.clicked.connect(partial(self._answer, place))
        for part in (self.text, *self.buttons):
            part.setMinimumWidth(1)  # or a long name would widen the dialog
        self.hide()

    def ask(self, question: Question | None, is_needed: bool = False) -> None:
        self.setVisible(question is not None)
        self._choices = question.choices if question else ()
        self.text.setText(question.text if question else "")
        font = self.text.font()
        font.setBold(is_needed)
        self.text.setFont(font)
        for place, each in enumerate(self.buttons):
            each.setVisible(place < len(self._choices))
            options = self._choices[place].items() if place < len(self._choices) else ()
            words = ", ".join(f"{_VERBS.get(k, f'{k}:')} {option_text(k, v)}" for k, v in options)
            each.setText(menu_text(printable(words[:40])))

    def _answer(self, place: int, _: bool = False) -> None:
        self.answered.emit(dict(self._choices[place]))
