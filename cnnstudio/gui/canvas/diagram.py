"""A network and its trace as figures in columns. It knows nothing of the mouse or of editing."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
from PySide6.QtCore import QRectF, QSizeF

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import Fault
from cnnstudio.core.groups import GroupPath
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.gui import theme
from cnnstudio.gui.canvas import links
from cnnstudio.gui.canvas.columns import Column, Columns, Rows, keeps_channels
from cnnstudio.gui.canvas.sizing import lay_out
from cnnstudio.gui.drawing.answer import Answer
from cnnstudio.gui.drawing.figures import ColourKernels, Kernels, Lanes, Maps, Picture, Units
from cnnstudio.gui.drawing.fitting import brightness_of
from cnnstudio.gui.drawing.marks import Marks, cross_out
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.tiling import is_within, largest
from cnnstudio.insight.statistics import dead_channels, most_varied

_SMALLEST_DISC = 9


@dataclass(frozen=True)
class Links:
    """What feeds a map or a unit: for each block that it reads, a strength by channel."""

    block: int
    cell: tuple[int, ...]
    strengths: Mapping[int, Array]


@dataclass
class Showing:
    """How the maps are looked at. An exported figure is given the window's."""

    folded: Collection[GroupPath] = ()
    marks: Mapping[int, Marks] = field(default_factory=dict)
    links: Links | None = None
    gradients: Mapping[int, Array] | None = None  # shown in place of the outputs
    shares_scale: bool = False
    is_blank: bool = False  # nothing has been drawn yet, so there is no answer


class Diagram:
    """Figures are made when they are asked for, so blocks out of sight cost nothing."""

    def __init__(self, network: Network) -> None:
        self.network, self.columns, self.showing = network, Columns(), Showing()
        self.faults: Mapping[int, Fault] = {}
        self.trace: Trace | None = None
        self.held_input_limit: float | None = None  # while a signal is dragged
        self._figures: dict[int, Maps | None] = {}
        self._kernels: dict[int, tuple[object, Maps]] = {}
        self._chosen: dict[Rows, Sequence[int]] = {}
        self._connections: dict[Column, list[links.Faint]] = {}
        self._shared_limit: float | None = None

    def show_network(self, network: Network, faults: Mapping[int, Fault], room: QSizeF) -> None:
        self.network, self.faults = network, faults
        self.columns = lay_out(network, self.showing.folded, faults.keys(), room)
        self._figures, self._kernels, self._chosen, self._connections = {}, {}, {}, {}

    def show_trace(self, trace: Trace | None, keeps_rows: bool = False) -> None:
        """With `keeps_rows`, the channels on show stay, though others may now vary more."""
        self.trace, self._figures, self._shared_limit = trace, {}, None
        if not keeps_rows:
            self._chosen = {}

    def values(self, block_id: int) -> Array | None:
        """A trace that lags behind the network gives only what still has its shape."""
        outputs, gradients = self.trace.outputs if self.trace else {}, self.showing.gradients
        values = (outputs if gradients is None or block_id == INPUT else gradients).get(block_id)
        fits = values is not None and values.shape[1:] == self.network.steps[block_id].shape
        return values[0] if fits and values is not None else None

    def figure(self, block_id: int) -> Maps | None:
        """None also for a block that is hidden inside a folded group."""
        if block_id not in self._figures:
            column = self.columns.of_block.get(block_id)
            is_shown = column is not None and column.block == block_id
            self._figures[block_id] = self._make_figure(column) if column and is_shown else None
        return self._figures[block_id]

    def kernels(self, column: Column) -> Maps | None:
        """Where a map has a kernel for each of many input maps, the largest of them."""
        figure, trace = self.figure(column.block), self.trace
        if not (figure and trace and column.kernels):
            return None
        weights = trace.network.block(column.block).weights.get(column.kernel_name)
        if weights is None or weights.shape[2:] != column.kernels.shape[1:]:
            return None
        known, shown = self._kernels.get(column.block), figure.tiling.shown
        if known is None or known[0] is not weights or known[1].tiling.shown != shown:
            tiling = replace(column.kernels, shown=shown)
            source = self.columns.of_block[trace.network.steps[column.block].sources[0]]
            if source.style == "picture" and weights.shape[1] == 3:
                made: Maps = ColourKernels(tiling, weights)
            else:
                sizes = np.abs(weights).reshape(*weights.shape[:2], -1).sum(2)
                made = Kernels(tiling, weights[np.arange(len(weights)), sizes.argmax(1)])
            known = self._kernels[column.block] = weights, made
        return known[1]

    def drawn_links(self) -> dict[int, dict[int, float]]:
        """For each block in sight that feeds the cell in focus, its strongest tiles."""
        found, drawn = self.showing.links, {}
        for source, strengths in found.strengths.items() if found else ():
            figure = self.figure(source) if source in self.network.steps else None
            if figure and len(figure.values) == len(strengths):
                drawn[source] = links.strongest(figure, strengths)
        return drawn

    def draw(self, sheet: Sheet) -> None:
        margin = 60 / sheet.zoom
        for column in self.columns.between(sheet.seen.left() - margin, sheet.seen.right() + margin):
            if column not in self._connections:
                self._connections[column] = self._connect(column)
            for path, strength in self._connections[column]:
                sheet.frames.path(path, theme.faded(sheet.colours.edge, strength))
            if figure := self.figure(column.block):
                self._draw_column(sheet, column, figure)
        self._draw_links(sheet)

    def _make_figure(self, column: Column) -> Maps | None:
        values, tiling, trace = self.values(column.block), column.tiling, self.trace
        if values is None or tiling is None or column.rows is None or trace is None:
            return None
        if column.style == "picture":
            return Picture(tiling, values, brightness_of(trace))
        if column.style == "answer" and self.showing.gradients is None:
            return self._answer(column, values, trace)
        if column.rows.is_partial:
            tiling = replace(tiling, shown=self._shown(column.rows))
        limit = self._shared() if self.showing.shares_scale else 0.0
        if column.block == INPUT:
            limit = self.held_input_limit or limit
        if column.style in ("units", "answer"):
            if tiling.shape != values.shape:  # one output for two classes
                tiling = replace(tiling, shape=values.shape, shown=range(1))
            return (Units if min(tiling.cell) >= _SMALLEST_DISC else Maps)(tiling, values, limit)
        has_own_contrast = column.rows.is_partial and not limit and column.style != "pieces"
        return (Lanes if column.style == "lanes" else Maps)(tiling, values, limit, has_own_contrast)

    def _answer(self, column: Column, values: Array, trace: Trace) -> Answer | None:
        task, tiling = self.network.task, column.tiling
        if tiling is None or (scores := self.values(task.source)) is None:
            return None
        has_answer = not self.showing.is_blank and bool(np.isfinite(scores).all())
        probabilities = task.probabilities(scores.reshape(1, -1))[0] if has_answer else None
        if probabilities is not None and len(tiling.shown) < len(probabilities):
            best = np.argsort(-probabilities, kind="stable")[: len(tiling.shown)]
            tiling = replace(tiling, shown=tuple(best.tolist()))
        return Answer(tiling, values, task.classes, probabilities)

    def _shown(self, rows: Rows) -> Sequence[int]:
        if rows not in self._chosen:
            values = self.values(rows.leader)
            is_known = values is not None and len(values) == rows.channels
            order = most_varied(values) if values is not None and is_known else range(rows.channels)
            self._chosen[rows] = tuple(map(int, order[: rows.count]))
        return self._chosen[rows]

    def _shared(self) -> float:
        if self._shared_limit is None:
            known = (v for c in self.columns.all if (v := self.values(c.block)) is not None)
            self._shared_limit = max(map(largest, known), default=0.0)
        return self._shared_limit

    def _connect(self, column: Column) -> list[links.Faint]:
        step, found = self.network.steps[column.block], []
        if column.group or not column.tiling or not step.sources:
            return []
        source, target = self.columns.of_block[step.sources[0]], column.kernels or column.tiling
        is_neighbour = abs(column.left - source.right - self.columns.gap) < 1
        if source.tiling and source.shape and is_neighbour and source.block == step.sources[0]:
            if source.rows is column.rows and len(source.tiling.shown) == len(target.shown):
                found += links.one_to_one(source.tiling, target)
            elif step.specs and not keeps_channels(step, source.shape):
                found += links.all_to_all(source.tiling, target)
        if column.kernels:
            found += links.one_to_one(column.kernels, column.tiling)
            depth = step.specs[column.kernel_name].shape[1]
            if depth > 1 and not (source.style == "picture" and depth == 3):
                found.append((links.stacks(column.kernels), 1))
        return found

    def _draw_column(self, sheet: Sheet, column: Column, figure: Maps) -> None:
        figure.draw(sheet)
        if kernels := self.kernels(column):
            self._draw_kernels(sheet, kernels)
        is_map = column.style in ("maps", "lanes") and column.block != INPUT
        if (
            is_map
            and figure.low == 0
            and not self.showing.is_blank
            and self.showing.gradients is None
        ):
            dead = np.flatnonzero(dead_channels(figure.tiles)).tolist()
            cross_out(sheet, figure, [figure.tiling.shown[i] for i in dead], sheet.colours.line)
        if marks := self.showing.marks.get(column.block):
            marks.draw(sheet, figure)
        if column.block == INPUT or column.style == "pieces" or isinstance(figure, Answer):
            return
        tiling = figure.tiling
        width = min(max(tiling.rect.width(), 48), column.width, 110)
        middle = min(
            max(tiling.rect.center().x(), column.left + width / 2), column.right - width / 2
        )
        bottom, floor = tiling.rect.bottom(), self.columns.height
        below = QRectF(
            middle - width / 2, (bottom if bottom < floor - 70 else floor) + 7, width, 14
        )
        if len(tiling.shown) < tiling.tiles:
            line = QRectF(column.left - 4, below.y(), column.width + 8, 14)
            noun = "maps" if column.style != "units" else "units"
            text = f"{len(tiling.shown)} of {tiling.tiles:,} {noun}"
            sheet.ink.text(line, text, 11, sheet.colours.faint)
        else:
            figure.draw_scale(sheet, below)

    def _draw_kernels(self, sheet: Sheet, kernels: Maps) -> None:
        kernels.draw(sheet)
        if (first := kernels.tiling.slot_rect(0)).width() > 40 and first.top() > 14:
            above = QRectF(first.x(), first.y() - 20, first.width(), 16)
            sheet.ink.text(above, "kernel", 12, sheet.colours.faint)

    def _draw_links(self, sheet: Sheet) -> None:
        found, drawn = self.showing.links, self.drawn_links()
        if found is None or found.block not in self.network.steps:
            return
        target = self.figure(found.block)
        if target is None or not is_within(found.cell, target.values.shape):
            return
        tile = found.cell[0] if isinstance(target, Answer) else target.tiling.locate(found.cell)[0]
        if (end := target.tile_rect(tile)) is None:
            return
        sheet.ink.box(
            end, sheet.colours.accent, 2, radius=end.width() / 2 * isinstance(target, Units)
        )
        kernels = self.kernels(self.columns.of_block[found.block])
        end = (kernels and kernels.tile_rect(tile)) or end
        most = max((abs(each) for tiles in drawn.values() for each in tiles.values()), default=1)
        for source, tiles in drawn.items():
            if figure := self.figure(source):
                links.draw_links(sheet, figure, tiles, end, most, isinstance(target, Units))
