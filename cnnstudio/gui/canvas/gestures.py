"""What a drag on the canvas does, from press to release. Points are in the scene."""

from PySide6.QtCore import QPointF
from PySide6.QtGui import QPainterPath

from cnnstudio.core.block import INPUT
from cnnstudio.data import pen
from cnnstudio.data.perturb import Perturbation
from cnnstudio.data.sample import Sample
from cnnstudio.gui.canvas.arcs import arc
from cnnstudio.gui.canvas.figures import Curves
from cnnstudio.gui.canvas.scene import ChainScene
from cnnstudio.gui.editing import Editing


class Gesture:
    scrolls_at_edges = False

    def __init__(self, scene: ChainScene, editing: Editing) -> None:
        self.scene, self.editing, self.session = scene, editing, editing.session

    def move(self, point: QPointF) -> None:
        pass

    def finish(self, point: QPointF) -> None:
        """The button went up after a drag."""

    def click(self) -> None:
        """The button went up where it went down."""

    def close(self) -> None:
        """The end, whether it was finished or cancelled."""
        self.scene.mark(None)


class Wiring(Gesture):
    """From a block's port onto a later block, or into a later gap to add there."""

    scrolls_at_edges = True

    def __init__(self, scene: ChainScene, editing: Editing, source: int) -> None:
        super().__init__(scene, editing)
        self.source = source

    def _is_later(self, block_id: int) -> bool:
        ids = self.scene.network.ids
        return ids.index(block_id) > ids.index(self.source)

    def move(self, point: QPointF) -> None:
        columns = self.scene.columns
        target, gap = columns.block_at(point.x()), columns.gap_at(point.x())
        path = QPainterPath()
        if target is not None and self._is_later(target):
            path.addRoundedRect(columns.cards[target], 6, 6)
            point = columns.cards[target].topLeft() + QPointF(14, -1)
        elif target is None and self._is_later(self.scene.network.ids[gap]):
            point = QPointF(columns.gap_x(gap), 20)
        path.addPath(arc(self.scene.cards[self.source].port, point))
        self.scene.mark(path)

    def finish(self, point: QPointF) -> None:
        columns = self.scene.columns
        target, gap = columns.block_at(point.x()), columns.gap_at(point.x())
        if target is None and self._is_later(self.scene.network.ids[gap]):
            self.editing.join(self.source, gap)
        elif target is not None and target != self.source:
            self.editing.wire(self.source, target)

    def click(self) -> None:
        self.session.select([self.source])


class Moving(Wiring):
    """The selected blocks into another gap. Dropped on a later joining block, one is wired."""

    def _wires(self, point: QPointF) -> bool:
        target = self.scene.columns.block_at(point.x())
        if self.source == INPUT:
            return True
        if target is None or len(self.session.selection) > 1 or not self._is_later(target):
            return False
        middle = self.scene.columns.cards[target].adjusted(12, 0, -12, 0)
        return self.scene.network.block(target).layer.many and middle.contains(point)

    def move(self, point: QPointF) -> None:
        if self._wires(point):
            super().move(point)
        else:
            self.scene.mark_gap(self.scene.columns.gap_at(point.x()))

    def finish(self, point: QPointF) -> None:
        if self._wires(point):
            super().finish(point)
        else:
            self.editing.move_to(self.scene.columns.gap_at(point.x()))


class Drawing(Gesture):
    """A pen stroke on an image, or a drag of a signal's samples. One undo step."""

    def __init__(self, scene: ChainScene, editing: Editing, point: QPointF, erase: bool) -> None:
        super().__init__(scene, editing)
        self.maps, self.erase = scene.maps[INPUT], erase
        figure, cell = self.maps.figure, self.maps.cell_at(point)
        assert figure is not None and cell is not None
        # The scale and the place stay as they were, or the value would run away from the pointer.
        self.figure, self.channel = figure, cell[0]
        self.origin = point - self.maps.local(point)
        self.last = self._locate(point)
        self.session.set_gesture(True)
        done = self.session.computed
        if done and done.state.perturbation != Perturbation():
            # The ink must land under the pen, so what the sliders did becomes part of the input.
            sample = Sample(pen.DRAWN, done.trace.batch[0])
            self.session.change("drawing", sample=sample, perturbation=Perturbation())
        self.move(point)

    def _locate(self, point: QPointF) -> pen.Point:
        figure, tiling, local = self.figure, self.figure.tiling, point - self.origin
        if len(tiling.shape) == 3:
            left, top = tiling.corner_of((self.channel, 0, 0))
            return (local.y() - top) / tiling.cell_height, (local.x() - left) / tiling.cell_width
        if len(tiling.shape) == 1:
            cell = tiling.cell_at(local.x(), local.y()) or (self.channel,)
            return cell[0], 0 if self.erase else local.x() / tiling.size[0] * figure.limit
        level = (
            figure.value_at(self.channel, local.y()) if isinstance(figure, Curves) else figure.limit
        )
        return local.x() / tiling.cell_width, 0 if self.erase else level

    def move(self, point: QPointF) -> None:
        sample, spec, here = (
            self.session.state.sample,
            self.session.network.input,
            self._locate(point),
        )
        if len(spec.shape) == 3:
            drawn = pen.stroked(sample, spec, self.last, here, self.erase)
        else:
            drawn = pen.dragged(sample, spec, self.channel, self.last, here)
        self.last = here
        self.scene.least_input_limit = self.figure.limit
        self.session.change("drawing", sample=drawn)

    def close(self) -> None:
        self.scene.least_input_limit = None
        self.session.set_gesture(False)
