"""The Device tab: float against int8."""

from contextlib import suppress
from functools import cached_property, partial

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox

from cnnstudio.core.arrays import bytes_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.precision import is_stale, precision_note
from cnnstudio.gui.actions import Actions
from cnnstudio.gui.device.block_bars import BlockBars
from cnnstudio.gui.device.costs import SCORE, Costs
from cnnstudio.gui.device.quantiser import Quantiser
from cnnstudio.gui.widgets import DANGER, FAINT, Line, Page, button, column, describe, row
from cnnstudio.gui.worker import Worker
from cnnstudio.project.device import RAM, Footprints, fused_into

_QUANTISE = "Quantise to int8"
_INVITATION = "For a microcontroller: 8-bit integers take less room and time than floats."
_NO_ERRORS = "Quantise the network to see how far each block's int8 output is from its float one."

_NO_CODE = "no code", "The C has no code for it, so it takes no RAM of its own."


class DevicePanel(Page):
    wanted = Signal()
    pointed = Signal(object)

    def __init__(self, quantiser: Quantiser) -> None:
        super().__init__()
        self.quantiser, self.session = quantiser, (session := quantiser.session)
        self.quantise = button(
            _QUANTISE, quantiser.quantise, "Calibrate on the open data. The float weights are kept."
        )
        self.restore = button("Back to float", quantiser.restore, "Drop the calibration.")
        self.integers = QCheckBox("Show the integers")
        describe(self.integers, "Show the integers", "In the maps, from −128 to 127.")
        self.about, self.costs = Line(), Costs(session)
        top = row(self.quantise, self.restore, self.about, self.integers)
        top.setStretchFactor(self.about, 1)
        top.setSpacing(9)
        self._body = row(self.costs)
        self._body.setSpacing(22)
        self.setLayout(column(top, self._body, margin=6))
        self._measured = Footprints({}, {})
        self._asked: object = None
        self._measurer = Worker(self)
        self._measurer.finished.connect(self._take)
        self.follow(session.network_changed, session.data_changed, session.started)
        self.follow(quantiser.changed, self.costs.budgets[RAM].textEdited)

    def add_actions(self, actions: Actions) -> None:
        actions.add("training", _QUANTISE, self._quantise_in_sight)

    @cached_property
    def charts(self) -> tuple[BlockBars, BlockBars]:
        """RAM and error. They are built when they are first seen."""
        made = (
            BlockBars(self.session, "RAM in use", lambda size: bytes_text(round(size))),
            BlockBars(self.session, "Error of int8", "{:.2%}".format),
        )
        for chart in made:
            self._body.addWidget(chart, 1)
            chart.pointed.connect(self.pointed)
        return made

    def refresh(self) -> None:
        network, quantiser = self.session.network, self.quantiser
        quantiser.compare()
        if (asked := (network.structure, network.is_int8 and network.int8)) != self._asked:
            self._asked = asked
            self._measurer.submit(partial(Footprints.of, network))
        found = quantiser.found
        self.quantise.setText("Quantise again" if network.int8 else _QUANTISE)
        self.restore.setVisible(network.int8 is not None)
        self.integers.setVisible(network.is_int8)
        waiting = (quantiser.problem or "Measuring…") if network.is_int8 else ""
        about = f"{precision_note(network)} {found.about if found else waiting}".strip()
        self.about.say(about or _INVITATION)
        self.about.setForegroundRole(DANGER if is_stale(network) else FAINT)
        self.costs.show_score(*(found.headline if found else (SCORE, "–", "–")))
        self._show_errors(waiting or _NO_ERRORS)
        self._take(self._measured)

    def _quantise_in_sight(self) -> None:
        self.wanted.emit()
        self.quantiser.quantise()

    def _show_errors(self, otherwise: str) -> None:
        errors, gaps = {}, {}
        if found := self.quantiser.found:
            errors = dict(zip(found.network.ids, found.errors.values(), strict=True))
            for block_id, last in fused_into(found.network).items():
                name = self.session.network.name_of(last)
                gaps[block_id] = "fused", f"It is fused into {name}, and is not rounded itself."
                del errors[block_id]
        self.charts[1].show_series({"Error": errors}, gaps, otherwise)

    def _take(self, measured: Footprints) -> None:
        self._measured, limit, series = measured, None, measured.ram_by_block
        self.costs.show_costs(measured)
        with suppress(StudioError):  # the verdict says what is wrong with it
            limit = self.costs.limits().get(RAM)
        unmeasured = set(self.session.network.ids).difference(*series.values())
        self.charts[0].show_series(series, dict.fromkeys(unmeasured, _NO_CODE), limit=limit)
