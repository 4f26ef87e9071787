"""A serial port that sends lines of numbers."""

from PySide6.QtCore import QIODevice, Qt, QTimer
from PySide6.QtGui import QIntValidator
from PySide6.QtSerialPort import QSerialPort, QSerialPortInfo
from PySide6.QtWidgets import QComboBox, QDialog, QDialogButtonBox, QFormLayout, QWidget

from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.live.lines import Lines
from cnnstudio.data.sample import Sample
from cnnstudio.gui.live.feeds.feed import Feed
from cnnstudio.gui.widgets import FAINT, label, settings

_BAUD_RATES = ("9600", "19200", "38400", "57600", "115200", "230400", "460800", "921600")
_POLL, _TIMEOUT = 20, 4000  # milliseconds; many boards restart when the port is opened
_Error = QSerialPort.SerialPortError
_REFUSALS = {
    _Error.DeviceNotFoundError: "There is no port {}. Is the board plugged in?",
    _Error.PermissionError: "{} is refused. Close any serial monitor that uses it. On Linux, you "
    "must be in the group dialout.",
}


def serial_port(window: QWidget, spec: InputSpec) -> Feed | None:
    dialog = PortDialog(window)
    is_chosen = dialog.exec()
    dialog.deleteLater()
    if not is_chosen:
        return None
    name, baud = dialog.port.currentText().strip(), dialog.baud.currentText()
    if not (name and baud.isdecimal() and int(baud)):
        raise StudioError("Give a port, and a baud rate such as 9600.")
    settings().setValue("live/baud", baud)
    return Port(name, int(baud))


class PortDialog(QDialog):
    def __init__(self, window: QWidget) -> None:
        super().__init__(window)
        self.setWindowTitle("Serial port")
        self.port, self.baud = QComboBox(editable=True), QComboBox(editable=True)
        # Boards come by USB, and so have a vendor.
        ports = sorted(QSerialPortInfo.availablePorts(), key=lambda p: not p.hasVendorIdentifier())
        self.port.addItems([each.portName() for each in ports])
        self.baud.addItems(_BAUD_RATES)
        self.baud.setValidator(QIntValidator(1, 100_000_000, self))
        self.baud.setCurrentText(str(settings().value("live/baud", _BAUD_RATES[0])))
        kinds = QDialogButtonBox.StandardButton
        buttons = QDialogButtonBox(kinds.Open | kinds.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        form.addRow("Port", self.port)
        form.addRow("Baud rate", self.baud)
        hint = "A line for each moment, such as 1,2,3 or x:1 y:2 z:3."
        form.addRow(label(hint if ports else f"No port was found. Plug a board in.\n{hint}", FAINT))
        form.addRow(buttons)


class Port(Feed):
    def __init__(self, name: str, baud: int) -> None:
        super().__init__(name)
        self._port, self._lines, self._baud = QSerialPort(self), Lines(), baud
        self._port.setPortName(name)
        self._port.setBaudRate(baud)
        self._timer = QTimer(self, interval=_POLL, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._read)
        self._first = QTimer(self, singleShot=True, interval=_TIMEOUT)
        self._first.timeout.connect(self._report_stall)

    def start(self) -> None:
        if not self._port.open(QIODevice.OpenModeFlag.ReadOnly):
            other = f"{self.name} cannot be opened as a serial port: {self._port.errorString()}."
            refusal = _REFUSALS.get(self._port.error())
            raise StudioError(refusal.format(self.name) if refusal else other)
        self._port.setDataTerminalReady(True)  # boards with their own USB wait for it
        self._port.errorOccurred.connect(self._lose, Qt.ConnectionType.QueuedConnection)
        self._timer.start()
        self._first.start()

    def close(self) -> None:
        self._timer.stop()
        self._first.stop()
        if self._port.isOpen():
            self._port.close()

    def _read(self) -> None:
        values = self._lines.read(bytes(self._port.readAll().data()))
        if values.size:
            self._first.stop()
            self.arrived.emit(Sample(self.name, values, channel_names=self._lines.names))

    def _lose(self, error: _Error) -> None:
        if error in (_Error.ResourceError, _Error.ReadError, _Error.PermissionError):
            self.failed.emit(f"{self.name} was unplugged.")

    def _report_stall(self) -> None:
        self.stalled.emit(
            f"{self.name} sends no lines of numbers. Is {self._baud} the board's baud rate?"
        )
