"""A camera, or a video file that plays round and round. Both fill the same sink."""

from functools import partial
from pathlib import Path

import numpy as np
from PySide6.QtCore import QTimer, QUrl
from PySide6.QtGui import QImage
from PySide6.QtMultimedia import (
    QCamera,
    QCameraDevice,
    QCameraFormat,
    QMediaCaptureSession,
    QMediaDevices,
    QMediaPlayer,
    QVideoFrame,
    QVideoSink,
)
from PySide6.QtWidgets import QFileDialog, QWidget

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.images import picture_of
from cnnstudio.data.sample import Sample
from cnnstudio.gui.live.feeds.feed import PERMISSION, Feed, one_of
from cnnstudio.gui.worker import Worker

_FILES = "Videos (*.mp4 *.m4v *.mov *.mkv *.webm *.avi *.mpg *.mpeg *.wmv *.ogv);;All files (*)"
_TIMEOUT = 5000  # milliseconds for the first frame
_SMALLEST_SIDE, _SMOOTH = 480, 29


def camera(window: QWidget, spec: InputSpec) -> Feed | None:
    device = one_of(QMediaDevices.videoInputs(), "camera", window)
    return None if device is None else Camera(device, spec)


def video_file(window: QWidget, spec: InputSpec) -> Feed | None:
    path, _ = QFileDialog.getOpenFileName(window, "Open a video", filter=_FILES)
    return Film(Path(path), spec) if path else None


class _Pictures(Feed):
    def __init__(self, name: str, spec: InputSpec, silence: str) -> None:
        super().__init__(name)
        self._enough, self._silence = max(1024, *spec.shape), silence
        self.sink = QVideoSink(self)
        self.sink.videoFrameChanged.connect(self._take)
        self._converter = Worker(self)
        self._converter.finished.connect(self.arrived)
        self._converter.failed.connect(self._fail)
        self._first = QTimer(self, singleShot=True, interval=_TIMEOUT)
        self._first.timeout.connect(self._report_stall)
        self._first.start()

    def close(self) -> None:
        self._first.stop()
        self._converter.close()

    def _take(self, frame: QVideoFrame) -> None:
        if frame.isValid():
            self._first.stop()
            self._converter.submit(partial(_picture, QVideoFrame(frame), self.name, self._enough))

    def _fail(self, error: BaseException) -> None:
        self.failed.emit(explain(error))

    def _report_stall(self) -> None:
        self.stalled.emit(self._silence)


class Camera(_Pictures):
    def __init__(self, device: QCameraDevice, spec: InputSpec) -> None:
        name = device.description() or "Camera"
        super().__init__(name, spec, f"{name} sends no picture. {PERMISSION}")
        self._device, self._devices = device, QMediaDevices(self)
        self._camera, self._capture = QCamera(device, self), QMediaCaptureSession(self)
        if formats := device.videoFormats():
            side = max(_SMALLEST_SIDE, *spec.shape)
            self._camera.setCameraFormat(min(formats, key=partial(_cost, side)))
        self._capture.setCamera(self._camera)
        self._capture.setVideoSink(self.sink)
        self._camera.errorOccurred.connect(self._refuse)
        self._devices.videoInputsChanged.connect(self._look_for_device)

    def start(self) -> None:
        self._camera.start()

    def close(self) -> None:
        super().close()
        self._camera.stop()

    def _refuse(self) -> None:
        why = self._camera.errorString().rstrip(".")
        self.failed.emit(f"{self.name} cannot be used: {why}. {PERMISSION}")

    def _look_for_device(self) -> None:
        if self._device.id() not in [each.id() for each in QMediaDevices.videoInputs()]:
            self.failed.emit(f"{self.name} was unplugged.")


class Film(_Pictures):
    def __init__(self, path: Path, spec: InputSpec) -> None:
        super().__init__(path.name, spec, f"{path.name} shows no picture.")
        self._path, self._player = path, QMediaPlayer(self)
        self._player.setVideoSink(self.sink)
        self._player.setLoops(QMediaPlayer.Loops.Infinite)
        self._player.errorOccurred.connect(self._refuse)
        self._player.mediaStatusChanged.connect(self._look_for_pictures)

    def start(self) -> None:
        if not self._player.isAvailable():
            raise StudioError("Qt's video player cannot be loaded. See “Installing” in the manual.")
        self._path.open("rb").close()  # for the system's own word on a file that cannot be read
        self._player.setSource(QUrl.fromLocalFile(self._path))
        self._player.play()

    def close(self) -> None:
        super().close()
        self._player.stop()
        self._player.setSource(QUrl())

    def _refuse(self) -> None:
        self.failed.emit(f"{self.name} is damaged, or is not a video.")

    def _look_for_pictures(self, status: QMediaPlayer.MediaStatus) -> None:
        if status == QMediaPlayer.MediaStatus.LoadedMedia and not self._player.hasVideo():
            self.failed.emit(f"{self.name} holds no pictures.")


def _cost(side: int, form: QCameraFormat) -> tuple[bool, int]:
    """More pixels than the network takes only cost time."""
    size = form.resolution()
    return form.maxFrameRate() < _SMOOTH, abs(size.height() - side) + abs(size.width() - side)


def _picture(frame: QVideoFrame, name: str, enough: int) -> Sample:
    image = frame.toImage().convertToFormat(QImage.Format.Format_RGB888)
    if image.isNull():
        raise StudioError(f"The pictures of {name} are in a format that cannot be read.")
    rows = np.frombuffer(image.constBits(), np.uint8).reshape(image.height(), -1)
    return picture_of(rows[:, : 3 * image.width()].reshape(len(rows), -1, 3), name, enough)
