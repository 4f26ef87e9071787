"""One measurement of a real window, in a process of its own. Prints its figures as JSON."""

import itertools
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
    from cnnstudio.gui.canvas.view import Canvas

    when_painted(Canvas, "paintEvent", lambda canvas: canvas.diagram.trace is not None)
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


def rest(milliseconds):
    """In Qt's own loop, since `QTest.qWait` keeps the interpreter's lock from the workers."""
    from PySide6.QtCore import QEventLoop, QTimer

    QTimer.singleShot(milliseconds, (loop := QEventLoop()).quit)
    loop.exec()


def our_window(model):
    from PySide6.QtWidgets import QApplication

    from cnnstudio.gui.app import open_window

    window = open_window(QApplication([]), model)
    window.resize(1280, 720)
    rest(1500)
    while not window.is_settled:
        rest(100)
    return window


def first_tile(window, block_id):
    """Its middle in the window, and a radius that stays inside it."""
    canvas = window.canvas
    tile = canvas.diagram.figure(block_id).tiling.slot_rect(0)
    middle = canvas.mapTo(window, canvas.to_view(tile.center()).toPoint())
    return middle, min(tile.width(), tile.height()) * canvas.zoom * 0.4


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
            rest(50)
    handle, (centre, radius) = window.windowHandle(), first_tile(window, 0)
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

    canvas = (window := our_window(model)).canvas
    window.grouping.unfold_all()

    def move(index):
        canvas.pan(QPoint(-40, 0))
        if index % 2:
            canvas.zoom_by(0.93 if index < STROKES / 2 else 1.07)

    finish(frames(move))


def fold(model):
    window = our_window(model)
    groups = [column.group for column in window.canvas.diagram.columns.all if column.group]
    finish(frames(lambda i: window.grouping.toggle_fold(groups[i // 2 % len(groups)]), count=60))


def slide(model):
    window = our_window(model)
    window.session.select([window.session.network.id_of("Conv 2")])
    window.views.show_close_up()
    finish(frames(lambda index: window.focus.step(across=1 if index // 4 % 2 else -1)))


def pause(model, job):
    """The longest time between two ticks of a timer, during a job."""
    from pathlib import Path

    from PySide6.QtCore import QTimer

    window, path, ticks = our_window(model), Path(model).with_suffix(f".{job}"), []
    window.grouping.unfold_all()
    rest(300)
    timer = QTimer(interval=2, timeout=lambda: ticks.append(time.perf_counter()))
    timer.start()
    rest(20)
    if job == "open":
        window.documents.may_discard = lambda: True
        window.documents.open(path.with_suffix(".onnx"))
    else:
        name = "ONNX" if job == "onnx" else f"Chain and maps as {job.upper()}"
        window.exports.write(name, path)
    rest(20)
    while not window.is_settled:
        rest(50)
    rest(100)
    finish([max(b - a for a, b in itertools.pairwise(ticks))])


def point(model):
    from PySide6.QtTest import QTest

    window = our_window(model)
    column = window.canvas.diagram.columns.all[2]
    handle, (centre, radius) = window.windowHandle(), first_tile(window, column.block)
    seen = set()

    def move(index):
        seen.add(window.focus.place)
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
