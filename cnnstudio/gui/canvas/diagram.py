"""A network and its trace as figures in columns. It knows nothing of the mouse or of editing."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from PySide6.QtCore import QRectF, QSizeF

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import Fault
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.gui import theme
from cnnstudio.gui.canvas import links
from cnnstudio.gui.canvas.columns import Column, Columns, Rows, keeps_channels
from cnnstudio.gui.canvas.precision import Tag, tags_of
from cnnstudio.gui.canvas.showing import Showing
from cnnstudio.gui.canvas.sizing import lay_out
from cnnstudio.gui.drawing.answer import Answer
from cnnstudio.gui.drawing.axes import AXIS_BELOW, draw_axes
from cnnstudio.gui.drawing.figures import ColourKernels, Kernels, Lanes, Maps, Picture, Units
from cnnstudio.gui.drawing.fitting import brightness_of
from cnnstudio.gui.drawing.marks import cross_out
from cnnstudio.gui.drawing.sheet import Sheet
from cnnstudio.gui.drawing.text import number
from cnnstudio.gui.drawing.tiling import is_within, largest
from cnnstudio.insight.statistics import dead_channels, most_varied

_SMALLEST_DISC = 9


class Diagram:
    """Figures are made when they are asked for, so blocks out of sight cost nothing."""

    def __init__(self, network: Network) -> None:
        self.network, self.columns, self.showing = network, Columns(), Showing()
        self.faults: Mapping[int, Fault] = {}
        self.trace: Trace | None = None
        self.tags: dict[int, Tag] = {}
        self.held_input_limit: float | None = None  # while a signal is dragged
        self._figures: dict[int, Maps | None] = {}
        self._kernels: dict[int, tuple[object, Maps]] = {}
        self._chosen: dict[Rows, Sequence[int]] = {}
        self._connections: dict[Column, list[links.Faint]] = {}
        self._shared_limit: float | None = None

    def show_network(self, network: Network, faults: Mapping[int, Fault], room: QSizeF) -> None:
        self.network, self.faults = network, faults
        self.columns = lay_out(network, self.showing, faults.keys(), room)
        self._figures, self._kernels, self._chosen, self._connections = {}, {}, {}, {}

    def show_trace(self, trace: Trace | None, keeps_rows: bool = False) -> None:
        """With `keeps_rows`, the channels on show stay, though others may now vary more."""
        self.trace, self._figures, self._shared_limit = trace, {}, None
        self.tags = tags_of(trace.network) if trace else {}
        if not keeps_rows:
            self._chosen = {}

    def values(self, block_id: int, is_output: bool = False) -> Array | None:
        """A trace that lags behind the network gives only what still has its shape."""
        found, gradients = self.trace.outputs if self.trace else {}, self.showing.gradients
        if self.showing.is_backward and block_id != INPUT and not is_output:
            found = gradients.outputs if gradients else {}
        values = found.get(block_id)
        fits = values is not None and values.shape[1:] == self.network.steps[block_id].shape
        return values[0] if fits and values is not None else None

    def figure(self, block_id: int) -> Maps | None:
        """None also for a block that is hidden inside a folded group."""
        if block_id not in self._figures:
            column = self.columns.of_block.get(block_id)
            is_shown = column is not None and column.block == block_id
            figure = self._make_figure(column) if column and is_shown else None
            if figure and self.showing.integers and self.trace and block_id in self.trace.integers:
                figure.grid = self.trace.network.int8_plan.grids[block_id]
            self._figures[block_id] = figure
        return self._figures[block_id]

    def kernels(self, column: Column, of_gradient: bool = False) -> Maps | None:
        """Where a map has a kernel for each of many input maps, the largest of them."""
        figure, trace, gradients = self.figure(column.block), self.trace, self.showing.gradients
        if not (figure and trace and column.kernels):
            return None
        weights = trace.network.block(column.block).weights.get(column.kernel_name)
        if of_gradient:
            found = gradients.weights.get(column.block, {}) if gradients else {}
            return self._kernel_gradients(column, figure, weights, found.get(column.kernel_name))
        if weights is None or weights.shape[2:] != column.kernels.shape[1:]:
            return None
        known, shown = self._kernels.get(column.block), figure.tiling.shown
        if known is None or known[0] is not weights or known[1].tiling.shown != shown:
            tiling = replace(column.kernels, shown=shown)
            source = self.columns.of_block[self.network.steps[column.block].sources[0]]
            if source.style == "picture" and weights.shape[1] == 3:
                made: Maps = ColourKernels(tiling, weights)
            else:
                made = Kernels(tiling, weights[_largest_kernels(weights)])
            known = self._kernels[column.block] = weights, made
        return known[1]

    def _kernel_gradients(
        self, column: Column, figure: Maps, weights: Array | None, found: Array | None
    ) -> Maps | None:
        tiling = column.kernel_gradients
        if tiling is None or weights is None or found is None or found.shape != weights.shape:
            return None
        if found.shape[2:] != tiling.shape[1:]:
            return None
        tiling = replace(tiling, shown=figure.tiling.shown)
        if isinstance(self.kernels(column), ColourKernels):
            return ColourKernels(tiling, found)
        return Maps(tiling, found[_largest_kernels(weights)])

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
        tiling, trace, is_answer = column.tiling, self.trace, column.style == "answer"
        # A last softmax or sigmoid is part of the loss, so has no gradient of its own.
        is_end = (
            is_answer or column.block == self.network.task.link_block != self.network.task.source
        )
        values = self.values(column.block, is_end)
        if values is None or tiling is None or column.rows is None or trace is None:
            return None
        if column.style == "picture":
            return Picture(tiling, values, brightness_of(trace))
        if is_answer:
            return self._answer(column, values, trace)
        if column.rows.is_partial:
            tiling = replace(tiling, shown=self._shown(column.rows))
        limit = self._shared() if self.showing.shares_scale else 0.0
        if column.block == INPUT:
            limit = self.held_input_limit or limit
        if column.style == "units":
            return (Units if min(tiling.cell) >= _SMALLEST_DISC else Maps)(tiling, values, limit)
        has_own_contrast = column.rows.is_partial and not limit and column.style != "pieces"
        return (Lanes if column.style == "lanes" else Maps)(tiling, values, limit, has_own_contrast)

    def _answer(self, column: Column, values: Array, trace: Trace) -> Answer | None:
        task, tiling = self.network.task, column.tiling
        if tiling is None or (scores := self.values(task.source, is_output=True)) is None:
            return None
        has_answer = not self.showing.is_blank and bool(np.isfinite(scores).all())
        probabilities = task.probabilities(scores.reshape(1, -1))[0] if has_answer else None
        target = self.showing.gradients.target if self.showing.gradients else None
        right = target if isinstance(target, int) and target < len(task.classes) else None
        if probabilities is not None and len(tiling.shown) < len(probabilities):
            best = np.argsort(-probabilities, kind="stable")[: len(tiling.shown)].tolist()
            if right is not None and right not in best:
                best[-1] = right
            tiling = replace(tiling, shown=tuple(best))
        return Answer(tiling, values, task.classes, probabilities, right)

    def _shown(self, rows: Rows) -> Sequence[int]:
        if rows not in self._chosen:
            values = self.values(rows.leader, is_output=True)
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
            found += links.one_to_one(column.kernel_gradients or column.kernels, column.tiling)
            depth = step.specs[column.kernel_name].shape[1]
            if depth > 1 and not (source.style == "picture" and depth == 3):
                found.append((links.stacks(column.kernels), 1))
        return found

    def _draw_column(self, sheet: Sheet, column: Column, figure: Maps) -> None:
        figure.draw(sheet)
        if kernels := self.kernels(column):
            self._draw_kernels(sheet, kernels, "kernel", "w")
            self._write_bias(sheet, column, kernels)
        if self.showing.is_backward and (gradients := self.kernels(column, of_gradient=True)):
            self._draw_kernels(sheet, gradients, "its gradient", "grad")
        if self.showing.is_backward and column.block == self.network.task.source:
            self._name_start(sheet, column, figure)
        is_map = column.style in ("maps", "lanes") and column.block != INPUT
        if (
            is_map
            and figure.low == 0
            and not self.showing.is_blank
            and not self.showing.is_backward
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
        if (axes := self.network.steps[column.block].axes) and bottom + AXIS_BELOW < floor:
            draw_axes(sheet, tiling, axes)
            bottom += AXIS_BELOW
        below = QRectF(
            middle - width / 2, (bottom if bottom < floor - 70 else floor) + 7, width, 14
        )
        if len(tiling.shown) < tiling.tiles:
            line = QRectF(column.left - 4, below.y(), column.width + 8, 14)
            noun = "maps" if column.style != "units" else "units"
            text = f"{len(tiling.shown)} of {tiling.tiles:,} {noun}"
            hue = sheet.colours.accent if figure.grid else sheet.colours.faint
            sheet.ink.text(line, figure.span if figure.grid else text, 11, hue)
        else:
            figure.draw_scale(sheet, below)

    def _draw_kernels(self, sheet: Sheet, kernels: Maps, *titles: str) -> None:
        kernels.draw(sheet)
        first = kernels.tiling.slot_rect(0)
        if first.width() > 40 and first.top() > 14:
            above = QRectF(first.x(), first.y() - 20, first.width(), 16)
            sheet.ink.text(above, titles[0], 12, sheet.colours.faint)
        elif self.showing.is_backward:
            above = QRectF(first.x() - 4, first.y() - 15, first.width() + 8, 13)
            sheet.ink.text(above, titles[1], 10.5, sheet.colours.faint)

    def _write_bias(self, sheet: Sheet, column: Column, kernels: Maps) -> None:
        """Under a lone kernel, whose sums are checked by hand."""
        rect, trace = kernels.tiling.rect, self.trace
        bias = trace.network.block(column.block).weights.get("bias") if trace else None
        if bias is not None and bias.size == 1 and rect.width() > 40:
            below = QRectF(rect.x(), rect.bottom() + 5, rect.width(), 20)
            sheet.ink.text(below, f"bias {number(bias.item())}", 15, sheet.colours.ink)

    def _name_start(self, sheet: Sheet, column: Column, figure: Maps) -> None:
        if self.network.task.classes and not isinstance(figure, Answer):
            above = QRectF(column.left, figure.tiling.rect.top() - 13, column.width, 14)
            sheet.ink.text(above, "p − y", 12, sheet.colours.ink, True)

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


def _largest_kernels(weights: Array) -> tuple[Array, Array]:
    """For each output map, the index of its largest kernel."""
    sizes = np.abs(weights).reshape(*weights.shape[:2], -1).sum(2)
    return np.arange(len(weights)), sizes.argmax(1)
