"""A microphone."""

import numpy as np
from PySide6.QtCore import QIODevice, Qt, QTimer
from PySide6.QtMultimedia import QAudioDevice, QAudioFormat, QAudioSource, QMediaDevices
from PySide6.QtWidgets import QWidget

from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.live.stream import LOWEST_SOUND_RATE
from cnnstudio.data.sample import Sample
from cnnstudio.data.signals import channels_of
from cnnstudio.gui.live.feeds.feed import PERMISSION, Feed, one_of

_USUAL_RATE = 16_000
_POLL, _TIMEOUT = 20, 3000  # milliseconds


def microphone(window: QWidget, spec: InputSpec) -> Feed | None:
    device = one_of(QMediaDevices.audioInputs(), "microphone", window)
    return None if device is None else Microphone(device, spec)


class Microphone(Feed):
    def __init__(self, device: QAudioDevice, spec: InputSpec) -> None:
        super().__init__(device.description() or "Microphone")
        self._device, self._devices = device, QMediaDevices(self)
        self._format = _format_for(device, spec)
        self._source = QAudioSource(device, self._format, self)
        self._stream: QIODevice | None = None
        self._waited = 0
        self._timer = QTimer(self, interval=_POLL, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._read)
        self._silence = QTimer(self, singleShot=True, interval=_TIMEOUT)
        self._silence.timeout.connect(self._report_stall)
        self._devices.audioInputsChanged.connect(self._look_for_device)

    def start(self) -> None:
        self._stream = self._source.start()
        if self._stream is None:
            raise StudioError(f"{self.name} cannot be opened. {PERMISSION}")
        self._timer.start()
        self._silence.start()

    def close(self) -> None:
        self._timer.stop()
        self._silence.stop()
        self._source.stop()

    def _read(self) -> None:
        # By name, since Qt has this enumeration twice: in QAudio and in QtAudio.
        is_stopped = self._source.state().name == "StoppedState"
        data = self._stream.readAll().data() if self._stream and not is_stopped else b""
        self._waited = 0 if data else self._waited + _POLL
        if is_stopped or self._waited > _TIMEOUT:  # Qt does not tell of every loss
            self._lose()
        elif data:
            values = np.frombuffer(data, np.int16).reshape(-1, self._format.channelCount()).T
            if values.any():  # a system that refuses may send zeros instead
                self._silence.start()
            rate = float(self._format.sampleRate())
            self.arrived.emit(Sample(self.name, values, rate=rate, is_sound=True))

    def _look_for_device(self) -> None:
        if self._device.id() not in [each.id() for each in QMediaDevices.audioInputs()]:
            self._lose()

    def _lose(self) -> None:
        self.failed.emit(f"{self.name} was unplugged, or has stopped.")

    def _report_stall(self) -> None:
        self.stalled.emit(f"{self.name} is silent. It may be muted, unplugged or forbidden.")


def _format_for(device: QAudioDevice, spec: InputSpec) -> QAudioFormat:
    """The network's own rate saves resampling each frame."""
    own, wanted = device.preferredFormat(), QAudioFormat()
    rate = spec.sample_rate or 0
    wanted.setSampleRate(round(rate) if rate >= LOWEST_SOUND_RATE else _USUAL_RATE)
    wanted.setChannelCount(min(channels_of(spec), own.channelCount()))
    for each in (own, wanted):
        each.setSampleFormat(QAudioFormat.SampleFormat.Int16)
    return wanted if device.isFormatSupported(wanted) else own
