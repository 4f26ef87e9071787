"""Whatever is opened, dropped or pasted into the window."""

import io
from pathlib import Path

from PySide6.QtCore import QBuffer, QMimeData, QObject
from PySide6.QtGui import QGuiApplication, QImage, QImageWriter
from PySide6.QtWidgets import QFileDialog

from cnnstudio.data.images import read_image
from cnnstudio.data.inputs import read_samples
from cnnstudio.data.sample import Sample
from cnnstudio.gui.documents import Documents
from cnnstudio.gui.editing import BLOCKS_MIME, Editing
from cnnstudio.gui.widgets import reporting


class Incoming(QObject):
    def __init__(self, editing: Editing, documents: Documents) -> None:
        super().__init__(documents)
        self.editing, self.session, self.documents = editing, editing.session, documents
        self.window = documents.window

    def can_take(self, data: QMimeData) -> bool:
        return bool(_paths(data)) or data.hasImage() or data.hasFormat(BLOCKS_MIME)

    def paste(self) -> None:
        data = QGuiApplication.clipboard().mimeData()
        if data and self.can_take(data):
            self.take(data)
        else:
            self.session.refused.emit("The clipboard holds no blocks, picture or file.")

    def take(self, data: QMimeData) -> None:
        with reporting(self.window):
            if data.hasFormat(BLOCKS_MIME):
                self.editing.paste(data)
            elif paths := _paths(data):
                self.open(paths)
            else:
                self.session.show_samples([_picture(QImage(data.imageData()))])

    def choose_input(self) -> None:
        paths, _ = QFileDialog.getOpenFileNames(self.window, "Open input")
        if paths:
            self.open([Path(path) for path in paths])

    def open(self, paths: list[Path]) -> None:
        if paths[0].suffix.lower() == ".cnn":
            self.documents.open(paths[0])
            return
        with reporting(self.window):
            spec = self.session.network.input
            self.session.show_samples([s for path in paths for s in read_samples(path, spec)])


def _paths(data: QMimeData) -> list[Path]:
    return [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]


def _picture(image: QImage) -> Sample:
    """Through a file's bytes, so that it is read just as a file would be."""
    buffer = QBuffer()
    writer = QImageWriter(buffer, b"png")
    writer.setCompression(0)
    writer.write(image)
    name = "pasted picture"
    return Sample(name, read_image(io.BytesIO(buffer.data().data()), name), "picture")
