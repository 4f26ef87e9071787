"""Making the network int8, and comparing that with its floats, off the window's thread."""

from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from cnnstudio.core.errors import explain
from cnnstudio.core.network import Network
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.status import Status
from cnnstudio.gui.worker import Worker

if TYPE_CHECKING:
    from cnnstudio.learn.quantising import Quantized

_NO_DATA = "Open a data set first: the scales come from real samples."


class Quantiser(QObject):
    changed = Signal()

    def __init__(self, controls: Controls, status: Status) -> None:
        super().__init__(controls)
        self.session, self.sets = controls.session, controls.sets
        self._controls, self._status = controls, status
        self.found: Quantized | None = None
        self.problem = ""  # why there is no comparison
        self._asked: object = None
        self._calibrating, self._comparing = Worker(self, shows_wait=True), Worker(self)
        self._calibrating.finished.connect(self._take_network)
        self._calibrating.failed.connect(self._refuse)
        self._comparing.finished.connect(self._take_comparison)
        self._comparing.failed.connect(self._take_failure)
        status.follow(self._calibrating, self._calibrating.cancel)
        self.session.leaving.connect(self._calibrating.cancel)

    def quantise(self) -> None:
        from cnnstudio.learn.quantising import as_int8  # not needed to start

        self.sets.open_own()
        if self.sets.postpone(self.quantise):
            return
        network, data, test = self.session.network, self.sets.data, self.sets.test
        if self._controls.trainer.is_running:
            self._status.warn("End the run first: each of its steps changes the weights.")
        elif data is None:
            self._status.warn(_NO_DATA)
            self._controls.data_wanted.emit()
        else:
            self._calibrating.submit(lambda: (network, as_int8(network, data, test)))

    def restore(self) -> None:
        self.session.edit("back to float", Network.as_float)

    def compare(self) -> None:
        """Does nothing if the network and the data are as they were."""
        from cnnstudio.learn.quantising import compared

        network = self.session.network
        if network.is_int8:
            self.sets.open_own()
        data, test = self.sets.data, self.sets.test
        asked = (network.int8, network.input, network.task, data, test) if network.is_int8 else None
        if asked == self._asked:
            return
        self._asked, self.found, self.problem = asked, None, ""
        self._comparing.cancel()
        if asked and data is None:
            self.problem = "Open a data set to compare it with its floats."
        elif asked and data is not None:
            self._comparing.submit(partial(compared, network, data, test))

    def _take_network(self, both: tuple[Network, Network]) -> None:
        before, after = both
        if self.session.network is before:
            self.session.edit("quantise", lambda _: after)
        else:
            self._status.warn("The network changed while it was calibrated. Quantise it again.")

    def _refuse(self, error: BaseException) -> None:
        self._status.warn(explain(error))

    def _take_comparison(self, found: "Quantized") -> None:
        self.found = found
        self.changed.emit()

    def _take_failure(self, error: BaseException) -> None:
        self.problem = explain(error)
        self.changed.emit()
