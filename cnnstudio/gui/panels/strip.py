"""Samples as thumbnails. Only those in sight are read, off the window's thread."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import numpy as np
from PySide6.QtCore import QAbstractListModel, QEvent, QModelIndex, QSize, Qt, Signal
from PySide6.QtGui import QImage, QPixmap
from PySide6.QtWidgets import QListView

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.data.sample import Sample
from cnnstudio.gui.thumbnails import image_of, thumbnail_of
from cnnstudio.gui.widgets import Index, tip
from cnnstudio.gui.worker import Worker

_SIDE = 48
_WIDEST = 12  # lines' heights
_MOST_KEPT, _MOST_WANTED = 2000, 80


class SampleStrip(QListView):
    chosen = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.thumbnails = _Thumbnails(self)
        self._captions: Sequence[Sequence[str]] = ()
        self.setModel(self.thumbnails)
        self.setAccessibleName(name)
        self.setViewMode(QListView.ViewMode.IconMode)
        self.setMovement(QListView.Movement.Static)
        self.setResizeMode(QListView.ResizeMode.Adjust)
        self.setLayoutMode(QListView.LayoutMode.Batched)
        self.setBatchSize(1000)
        self.setUniformItemSizes(True)
        self.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self._fit_grid()
        self.clicked.connect(self._choose)
        self.activated.connect(self._choose)

    def changeEvent(self, event: QEvent) -> None:
        super().changeEvent(event)
        if event.type() == QEvent.Type.FontChange:
            self._fit_grid()

    def make_room_for(self, captions: Sequence[Sequence[str]]) -> None:
        """Each is a list of lines. Without this, there is room for one short line."""
        self._captions = captions
        self._fit_grid()

    def _fit_grid(self) -> None:
        metrics, lines = self.fontMetrics(), max(map(len, self._captions), default=1)
        widths = (metrics.horizontalAdvance(text) for each in self._captions for text in each)
        line = metrics.height()
        width = min(max(widths, default=0) + line, _WIDEST * line)
        self.setGridSize(QSize(max(_SIDE + 18, 4 * line, width), _SIDE + lines * line + 8))

    def _choose(self, index: QModelIndex) -> None:
        self.chosen.emit(index.row())


class _Thumbnails(QAbstractListModel):
    def __init__(self, view: SampleStrip) -> None:
        super().__init__(view)
        self._view, self._count = view, 0
        self._name: Callable[[int], str] = str
        self._sample: Callable[[int], Sample] | None = None
        self.made: dict[int, tuple[QPixmap, str]] = {}
        self._wanted: dict[int, None] = {}
        self._blank = QPixmap(_SIDE, _SIDE)
        self._blank.fill(Qt.GlobalColor.transparent)
        self._worker = Worker(self)
        self._worker.finished.connect(self._take)

    def show_samples(
        self, count: int, sample: Callable[[int], Sample], name: Callable[[int], str]
    ) -> None:
        self.beginResetModel()
        self._count, self._sample, self._name = count, sample, name
        self.made, self._wanted = {}, {}
        self.endResetModel()

    def rowCount(self, parent: Index | None = None) -> int:
        return self._count

    def data(self, index: Index, role: int = 0) -> Any:
        place = index.row()
        if role == Qt.ItemDataRole.DisplayRole:
            return self._name(place)
        if role == Qt.ItemDataRole.SizeHintRole:
            return self._view.gridSize()
        if role == Qt.ItemDataRole.ToolTipRole:
            return tip(self.made.get(place, (None, ""))[1] or self._name(place))
        if role != Qt.ItemDataRole.DecorationRole:
            return None
        if place not in self.made:
            self._wanted[place] = None
            if len(self._wanted) > _MOST_WANTED:  # scrolled past long ago
                del self._wanted[next(iter(self._wanted))]
            self._read_next()
        return self.made.get(place, (self._blank,))[0]

    def _read_next(self) -> None:
        if self._wanted and self._sample and not self._worker.is_busy:
            room = QSize(min(self._view.gridSize().width() - 10, 2 * _SIDE), _SIDE)
            self._worker.submit(partial(_drawn, self._sample, next(iter(self._wanted)), room))

    def _take(self, result: tuple[object, int, QImage, str]) -> None:
        source, place, image, problem = result
        if source is self._sample:
            if len(self.made) > _MOST_KEPT:
                self.made.clear()
            self.made[place] = QPixmap.fromImage(image), problem
            self._wanted.pop(place, None)
            self._view.viewport().update()
        self._read_next()


def _drawn(
    read: Callable[[int], Sample], place: int, room: QSize
) -> tuple[object, int, QImage, str]:
    try:
        return read, place, thumbnail_of(read(place), room), ""
    except (StudioError, OSError) as error:
        red_slash = image_of(np.eye(_SIDE, dtype=np.uint32) * np.uint32(0xFF2828C6))
        return read, place, red_slash, explain(error)
