"""One measurement of a real window, in a process of its own. Prints its figures as JSON."""

import json
import math
import os
import sys
import time

STROKES = 200


def finish(figures):
    print(json.dumps(figures), flush=True)
    os._exit(0)


def when_painted(kind, method, has_maps=lambda _: True):
    """Ends the process with the time, once the first maps have reached the screen."""
    from PySide6.QtCore import QTimer

    paint = getattr(kind, method)

    def watched(self, *arguments):
        paint(self, *arguments)
        if has_maps(self):
            QTimer.singleShot(0, lambda: finish([time.time()]))

    setattr(kind, method, watched)


def launch_ours(model):
    from cnnstudio.cli import main
    from cnnstudio.gui.canvas.maps import MapsItem

    when_painted(MapsItem, "paint", lambda item: item.values is not None)
    main([model])


def launch_peer(name):
    from benchmarks.speed.matplotlib_viewer import Viewer

    from matplotlib.backends.backend_qtagg import FigureCanvasQTAgg  # isort: skip

    when_painted(FigureCanvasQTAgg, "paintEvent")
    Viewer(name).app.exec()


def frames(act, is_shown=lambda: True, count=STROKES):
    """Seconds from each event until the X server has drawn its pixels."""
    from PySide6.QtGui import QCursor
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    taken = []
    for index in range(count + 10):
        start = time.perf_counter()
        act(index)
        while not is_shown():
            QTest.qWait(0)
        for _ in range(3):  # the scene asks its view to update, which asks the window
            QApplication.processEvents()
        QCursor.pos()  # a round trip, which the server answers after all that was sent before
        taken.append(time.perf_counter() - start)
        QTest.qWait(2)
    return taken[10:]


def circle(centre, radius, index):
    from PySide6.QtCore import QPoint

    reach = radius * (0.3 + 0.7 * index / STROKES)
    return centre + QPoint(round(reach * math.cos(index / 3)), round(reach * math.sin(index / 3)))


def our_window(model):
    from PySide6.QtTest import QTest
    from PySide6.QtWidgets import QApplication

    from cnnstudio.gui.app import open_window

    window = open_window(QApplication([]), model)
    window.resize(1280, 720)
    QTest.qWait(1500)
    return window


def stroke_ours(model, while_training=""):
    from PySide6.QtCore import Qt
    from PySide6.QtTest import QTest

    window = our_window(model)
    if while_training:
        window.session.project.settings = window.session.project.settings.with_options(
            epochs=10_000
        )
        window.controls.start_or_pause()
        while not window.controls.trainer.own.history:
            QTest.qWait(50)
    canvas, maps, handle = window.canvas, window.canvas.chain.maps[0], window.windowHandle()
    tile = maps.cell_rect((0,) * len(shape := maps.figure.tiling.shape))
    tile |= maps.cell_rect((0, *(n - 1 for n in shape[1:])))
    box = canvas.mapFromScene(tile).boundingRect()
    centre, radius = canvas.viewport().mapTo(window, box.center()), min(box.size().toTuple()) * 0.4
    QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=centre)
    session, before = window.session, window.session.state.sample
    taken = frames(
        lambda index: QTest.mouseMove(handle, circle(centre, radius, index)),
        lambda: session.computed.state.sample is session.state.sample,
    )
    assert session.state.sample is not before, "the pen drew nothing"
    window.controls.close()
    finish(taken)


def stroke_peer(name, blit, threads):
    import torch
    from PySide6.QtTest import QTest

    from benchmarks.speed.matplotlib_viewer import Viewer

    torch.set_num_threads(int(threads))
    viewer = Viewer(name, blit == "blit")
    QTest.qWait(500)
    handle, centre = viewer.canvas.windowHandle(), viewer.canvas.rect().center()
    finish(frames(lambda index: QTest.mouseMove(handle, circle(centre, 40, index)), count=80))


def pan_and_zoom(model):
    from PySide6.QtCore import QPoint

    canvas = our_window(model).canvas

    def move(index):
        canvas.pan(QPoint(-40, 0))
        if index % 2:
            canvas.zoom_by(0.93 if index < STROKES / 2 else 1.07)

    finish(frames(move))


def point(model):
    from PySide6.QtTest import QTest

    window = our_window(model)
    canvas, maps, handle = window.canvas, window.canvas.chain.maps[2], window.windowHandle()
    box = canvas.mapFromScene(maps.figure.rect.translated(maps.pos())).boundingRect()
    centre, radius = canvas.viewport().mapTo(window, box.center()), min(box.size().toTuple()) * 0.4
    seen = set()

    def move(index):
        seen.add(maps.marks.cursor)
        QTest.mouseMove(handle, circle(centre, radius, index))

    taken = frames(move)
    assert len(seen) > STROKES / 4, "the pointer missed the cells"
    finish(taken)


def undo_and_redo(model):
    session = (window := our_window(model)).session
    session.edit("Filters", lambda network: network.with_options("Conv", filters=9))
    taken = frames(
        lambda index: session.travel(1 if index % 2 else -1),
        lambda: session.computed.state.network is session.state.network,
    )
    window.controls.close()
    finish(taken)


if __name__ == "__main__":
    globals()[sys.argv[1]](*sys.argv[2:])
