"""A form generated from the fields of a layer, or of any other `Options`."""

from collections.abc import Collection, Mapping
from typing import Any, Generic, Literal, TypeVar, get_origin

from PySide6.QtCore import QEvent, QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QAbstractSpinBox, QCheckBox, QComboBox, QFormLayout, QSlider, QWidget

from cnnstudio.core.errors import StudioError
from cnnstudio.core.option_text import parse_value, slider_span, stepped, value_text
from cnnstudio.core.options import Option, Options
from cnnstudio.gui.widgets import DANGER, column, describe, label, leaves_undo, row, tip

_LIST_HELP = "One value, or one for each axis or channel, as in 3, 5."
_PAIRS_HELP = "For different amounts before and after: (0, 1), (0, 1)."
_FLOAT_STOPS = 100

T = TypeVar("T", bound=Options)


class OptionsForm(QWidget):
    edited = Signal(object, object)  # an option's name and its new value
    sliding = Signal(bool)

    def __init__(
        self,
        kind: type[Options],
        hidden: Collection[str] = (),
        first: Collection[str] = (),
        words: Mapping[str, str] | None = None,
    ) -> None:
        """`words` stand in for an option's name, for a choice ("fit=own") or for "set" ("fit=")."""
        super().__init__()
        words = words or {}
        names = dict.fromkeys([*first, *kind.options])
        self.fields = {
            name: Field(kind.options[name], words) for name in names if name not in hidden
        }
        self.problem = label(role=DANGER, wrap=True)
        form = self._form = QFormLayout(verticalSpacing=4, horizontalSpacing=6)
        form.setFieldGrowthPolicy(QFormLayout.FieldGrowthPolicy.AllNonFixedFieldsGrow)
        for name, field in self.fields.items():
            caption = label(words.get(name, name.replace("_", " ")))
            caption.setToolTip(tip(field.option.help))
            form.addRow(caption, field)
            field.edited.connect(self.edited)
            field.sliding.connect(self.sliding)
            field.refused.connect(self.show_problem)
        self.setLayout(column(form, self.problem))
        self.problem.hide()

    def show_values(self, options: Options) -> None:
        self.problem.hide()
        for name, field in self.fields.items():
            field.show_value(getattr(options, name))

    def show_only(self, names: Collection[str]) -> None:
        for name in self.fields:
            self.show_row(name, name in names)

    def show_row(self, name: str, is_shown: bool) -> None:
        self._form.setRowVisible(self.fields[name], is_shown)

    def show_problem(self, text: str) -> None:
        self.problem.setText(text)
        self.problem.show()


class SettingsForm(OptionsForm, Generic[T]):
    """A form that keeps its own value."""

    def __init__(self, value: T, **form: Any) -> None:
        super().__init__(type(value), **form)
        self.set_value(value)
        self.edited.connect(self._keep)

    def set_value(self, value: T) -> None:
        self.value = value
        self.show_values(value)

    def _keep(self, name: str, value: Any) -> None:
        try:
            self.set_value(self.value.with_options(**{name: value}))
        except StudioError as error:
            self.show_problem(str(error))


class Field(QWidget):
    """A tick box, or a list of named values, a box to type in and a slider, as the type allows."""

    edited = Signal(object, object)
    refused = Signal(object)
    sliding = Signal(bool)

    def __init__(self, option: Option, words: Mapping[str, str]) -> None:
        super().__init__()
        self.option, self.value, self._span = option, None, slider_span(option)
        named = (bool, type(None))
        self._typed = [k for k in option.kinds if k not in named and get_origin(k) is not Literal]
        self._choices = (*option.choices, *((False, True) if bool in option.kinds else ()))
        self._scale = 1.0
        self.tick, self.menu, self.box = QCheckBox(self), QComboBox(self), _Box(self)
        self.slider = QSlider(Qt.Orientation.Horizontal, self)
        self.setLayout(row(self.tick, self.menu, self.box, self.slider))
        self.tick.setVisible(option.kinds == (bool,))
        self.menu.setVisible(bool(self._choices) and option.kinds != (bool,))
        texts = [
            words.get(f"{option.name}={text}", text) for text in map(value_text, self._choices)
        ]
        self.menu.addItems(
            [*texts, *([words.get(f"{option.name}=", "set")] if self._typed else [])]
        )
        self.menu.setMinimumWidth(self.fontMetrics().horizontalAdvance("0" * 7))
        if self._span:
            low, high = self._span
            self._scale = 1 if int in option.kinds else (high - low or 1) / _FLOAT_STOPS
            self.slider.setRange(round(low / self._scale), round(high / self._scale))
            self.slider.setPageStep(1)
        lists = [str(kind) for kind in self._typed if get_origin(kind) is tuple]
        extra = [_LIST_HELP] * bool(lists) + [_PAIRS_HELP] * any("[tuple" in k for k in lists)
        for widget in (self.tick, self.menu, self.box, self.slider):
            describe(widget, option.name, " ".join([option.help, *extra]).strip())
        self.tick.clicked.connect(self._send)
        self.menu.activated.connect(self._choose)
        self.box.editingFinished.connect(self._read)
        self.box.stepped.connect(self._step)
        self.slider.valueChanged.connect(self._slide)
        self.slider.sliderPressed.connect(self._begin_slide)
        self.slider.sliderReleased.connect(self._end_slide)

    def show_value(self, value: Any) -> None:
        self.value = value
        named = [i for i, c in enumerate(self._choices) if type(c) is type(value) and c == value]
        self.tick.setChecked(value is True)
        self.menu.setCurrentIndex(named[0] if named else len(self._choices))
        self.box.setVisible(not named)
        self.box.lineEdit().setText(value_text(value))
        if not self.box.hasFocus():
            self.box.lineEdit().setCursorPosition(0)  # or a long list shows its end
        self.slider.setVisible(bool(self._span) and not self._choices)
        if type(value) in (int, float) and not self.slider.isSliderDown():
            with QSignalBlocker(self.slider):
                self.slider.setValue(round(min(max(value / self._scale, -1e9), 1e9)))

    def _send(self, value: Any) -> None:
        self.edited.emit(self.option.name, value)

    def _choose(self, index: int) -> None:
        if index < len(self._choices):
            self._send(self._choices[index])
        elif self.box.isHidden():
            self.box.lineEdit().setText(
                f"{min(max(1, self.option.range.low), self.option.range.high):g}"
            )
            self.box.show()
            self._read()
            self.box.setFocus()

    def _read(self) -> None:
        text = self.box.lineEdit().text()
        if text == value_text(self.value):
            return
        try:
            self._send(parse_value(text, self.option))
        except StudioError as error:
            self.refused.emit(str(error))
        self.show_value(self.value)

    def _step(self, steps: int) -> None:
        self._send(stepped(self.value, steps, self.option))

    def _slide(self, stop: int) -> None:
        self._send(stop if int in self.option.kinds else round(stop * self._scale, 9))

    def _begin_slide(self) -> None:
        self.sliding.emit(True)

    def _end_slide(self) -> None:
        self.sliding.emit(False)


class _Box(QAbstractSpinBox):
    stepped = Signal(int)

    def stepBy(self, steps: int) -> None:
        self.stepped.emit(steps)

    def stepEnabled(self) -> QAbstractSpinBox.StepEnabledFlag:
        return self.StepEnabledFlag.StepUpEnabled | self.StepEnabledFlag.StepDownEnabled

    def sizeHint(self) -> QSize:
        return QSize(self.fontMetrics().horizontalAdvance("0" * 8), super().sizeHint().height())

    def minimumSizeHint(self) -> QSize:
        return self.sizeHint()

    def wheelEvent(self, event: QWheelEvent) -> None:
        event.ignore()  # scrolling past a box must not edit the network

    def event(self, event: QEvent) -> bool:
        return not leaves_undo(event) and super().event(event)
