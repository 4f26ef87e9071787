"""A block's weights: as pictures, as numbers to edit, and started afresh."""

from typing import Annotated, Any

import numpy as np
from PySide6.QtCore import QPointF, QSignalBlocker, Signal
from PySide6.QtGui import QAction
from PySide6.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDoubleSpinBox,
    QMenu,
    QPushButton,
    QSpinBox,
)

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.options import Options, Range
from cnnstudio.gui import theme
from cnnstudio.gui.charts import Chart
from cnnstudio.gui.drawing.figures import Maps
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.stage import PanelStage
from cnnstudio.gui.drawing.tiling import Tiling
from cnnstudio.gui.form import SettingsForm
from cnnstudio.gui.inspector.weight_grid import WeightGrid
from cnnstudio.gui.plot_menu import PlotMenu
from cnnstudio.gui.session import Session
from cnnstudio.gui.widgets import FAINT, STRETCH, Page, boxed, button, column, describe, label, row
from cnnstudio.insight.kernels import PRESETS, Scheme, kernel_response, preset, reinitialised

_MOST_PICTURES = 256


class _Start(Options):
    scheme: Scheme = "default"
    seed: Annotated[int, Range(0, 2**31), "The same seed gives the same weights."] = 1


class WeightsPage(Page):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self.session = session
        self.none = label("This block has no weights.", FAINT)
        self.which, self.pictures, self.grid = QComboBox(), _Pictures(), WeightGrid()
        self.filter, self.channel = QSpinBox(prefix="filter "), QSpinBox(prefix="channel ")
        self.paint = QCheckBox("Paint")
        self.brush = QDoubleSpinBox(minimum=-99, maximum=99, value=1)
        self.presets, self.preset_menu = QPushButton("Preset"), QMenu(self)
        for name in PRESETS:
            self.preset_menu.addAction(name).setData(name)
        self.presets.setMenu(self.preset_menu)
        describe(self.which, "Which weights")
        describe(self.filter, "Filter", "The output channel whose kernel is shown")
        describe(self.channel, "Channel", "The input channel whose kernel is shown")
        describe(self.paint, "Paint", "Drag over the numbers to set them. The right button sets 0.")
        describe(self.brush, "The value to paint")
        self.response, self.start = _Response(), SettingsForm(_Start())
        self.restart = button("This block", self._restart_block, "Draw new weights for this block")
        self.restart_all = button("All blocks", self._restart_all, "Draw new weights everywhere")
        self._slices = boxed(row(self.filter, self.channel))
        tools = row(self.paint, self.brush, self.presets)
        self._editor = boxed(
            column(self.which, self.pictures, self._slices, self.grid, tools, self.response)
        )
        afresh = label("Start afresh", bold=True), self.start, row(self.restart, self.restart_all)
        self.setLayout(column(self.none, self._editor, *afresh, STRETCH))
        self.follow(session.network_changed, session.selection_changed, self.which.activated)
        self.follow(self.filter.valueChanged, self.channel.valueChanged)
        self.pictures.picked.connect(self._pick)
        self.grid.edited.connect(self._write)
        self.grid.refused.connect(session.warned)
        self.grid.painting.connect(session.set_gesture)
        self.preset_menu.triggered.connect(self._apply_preset)
        self.paint.toggled.connect(self._set_brush)
        self.brush.valueChanged.connect(self._set_brush)
        self._first_picture = 0

    @property
    def _values(self) -> Array:
        return self.session.network.block(self.session.selected).weights[self.which.currentData()]

    def _slice_of(self, values: Array) -> Array:
        """The part in the grid, as a 2D view: one kernel, a whole matrix, or a column."""
        if values.ndim < 3:
            return values.reshape(len(np.atleast_1d(values)), -1)
        kernel = values[self.filter.value(), self.channel.value()]
        return kernel.reshape(-1, kernel.shape[-1])  # type: ignore[no-any-return]

    def refresh(self) -> None:
        network, block_id = self.session.network, self.session.selected
        shapes = {} if block_id == INPUT else network.block(block_id).weights.shapes
        self.none.setVisible(not shapes)
        self._editor.setVisible(bool(shapes))
        self.restart.setEnabled(bool(shapes))
        if not shapes:
            return
        name = self.which.currentData()
        self.which.clear()
        for each, shape in shapes.items():
            self.which.addItem(f"{each}  {shape_text(shape)}", each)
        self.which.setCurrentIndex(max(0, self.which.findData(name)))
        values = self._values
        for box, count in zip((self.filter, self.channel), (*values.shape, 1, 1), strict=False):
            with QSignalBlocker(box):
                box.setMaximum(count - 1)
        part, is_kernel = self._slice_of(values), values.ndim >= 3
        self.grid.show_values(part)
        self._slices.setVisible(is_kernel)
        self.presets.setEnabled(values.ndim in (3, 4))
        self._show_pictures(values, part)
        self.response.setVisible(values.ndim == 3)
        if values.ndim == 3:
            self.response.show_curve(*kernel_response(network, block_id, part[0]))

    def _show_pictures(self, values: Array, part: Array) -> None:
        tiles, chosen = part[None], 0
        if values.ndim >= 3:
            tiles = values.reshape(-1, *part.shape)
            chosen = self.filter.value() * values.shape[1] + self.channel.value()
        self._first_picture = first = chosen - chosen % _MOST_PICTURES
        self.pictures.setVisible(values.ndim >= 2)
        self.pictures.show_tiles(tiles[first : first + _MOST_PICTURES], chosen - first)

    def _pick(self, tile: int) -> None:
        if self._values.ndim >= 3:
            index, channel = divmod(self._first_picture + tile, self._values.shape[1])
            self.filter.setValue(index)
            self.channel.setValue(channel)

    def _set_brush(self) -> None:
        self.grid.brush = self.brush.value() if self.paint.isChecked() else None

    def _write(self, where: Any, new: Any) -> None:
        block_id, name = self.session.selected, self.which.currentData()
        values = self._values.copy()
        self._slice_of(values)[where] = new
        self.session.edit(
            "weights", lambda network: network.with_weights(block_id, **{name: values})
        )

    def _apply_preset(self, action: QAction) -> None:
        self._write(..., preset(action.data(), self._values.shape[2:]))

    def _restart_block(self) -> None:
        self._restart(self.session.selected)

    def _restart_all(self) -> None:
        self._restart(None)

    def _restart(self, block_id: int | None) -> None:
        start = self.start.value
        self.session.edit(
            "new weights", lambda n: reinitialised(n, block_id, start.scheme, start.seed)
        )


class _Pictures(PanelStage):
    picked = Signal(object)

    def __init__(self) -> None:
        super().__init__("Weights as pictures")
        self._tiles, self._chosen = np.zeros((1, 1, 1), np.float32), 0
        self.setFixedHeight(120)

    def show_tiles(self, tiles: Array, chosen: int) -> None:
        self._tiles, self._chosen = tiles, chosen
        self.refresh()

    @property
    def tiling(self) -> Tiling:
        shape, area = self._tiles.shape, self.bounds.adjusted(2, 2, -2, -2)
        if len(self._tiles) == 1 and self._tiles.size > 200:  # a matrix fills the room
            return Tiling.single(shape, area, is_square=False)
        return Tiling.within(shape, area)

    def draw(self, sheet: Sheet) -> None:
        Maps(self.tiling, self._tiles).draw(sheet)
        sheet.ink.box(self.tiling.slot_rect(self._chosen), sheet.colours.accent, 2)

    def click(self, point: QPointF) -> None:
        if cell := self.tiling.cell_at(point):
            self.picked.emit(cell[0])


class _Response(Chart):
    def __init__(self) -> None:
        super().__init__("Frequency response")
        self.setFixedHeight(130)
        self.points: tuple[Array, Array] = np.zeros(1), np.zeros(1)
        self._unit = ""
        PlotMenu(self, lambda: [(self._unit, "Gain"), *zip(*self.points, strict=True)])

    def show_curve(self, frequencies: Array, gains: Array, unit: str) -> None:
        self.points, self._unit = (frequencies, gains), unit
        self.refresh()

    def build(self) -> None:
        self.curve = self.plot.plot()
        self.plot.getAxis("bottom").enableAutoSIPrefix(False)

    def draw(self, colours: theme.Theme) -> None:
        self.curve.setData(*self.points, pen=colours.accent)
        self.plot.setLabel("bottom", f"gain by frequency ({self._unit})")
