"""Makes the README's animation with real mouse events on the window. Try xvfb-run for a display."""

import os
import tempfile
from pathlib import Path

from PIL import Image, ImageDraw, ImageQt
from PySide6.QtCore import QPoint, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication, QWidget

from cnnstudio.gui.app import dress
from cnnstudio.gui.main_window import MainWindow

FILE = Path(__file__).resolve().parents[1] / "docs" / "images" / "building.gif"
SIZE = (1120, 640)
FRAME_MS = 50
LEFT, NO_KEYS = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier
ARROW = [(0, 0), (0, 19), (5, 15), (8, 22), (11, 21), (8, 14), (14, 14)]
THREE = [(7, 9), (5, 13), (6, 18), (10, 18), (13, 13), (15, 18), (19, 19), (22, 14), (21, 8)]


class Film:
    """Moves the mouse, and takes a frame after each move. Its clock is not the machine's."""

    def __init__(self, window: MainWindow) -> None:
        self.window, self.pointer = window, QPoint(SIZE[0] // 2, SIZE[1] * 3 // 4)
        self.frames: list[Image.Image] = []
        self.durations: list[int] = []

    def hold(self, milliseconds: int = FRAME_MS) -> None:
        QTest.qWait(20 if milliseconds == FRAME_MS else 300)
        while not self.window.is_settled:
            QTest.qWait(20)
        picture = self.window.screen().grabWindow(0, 0, 0, *SIZE)
        frame = ImageQt.fromqpixmap(picture).convert("RGB")
        # A screenshot lacks the pointer.
        outline = [(self.pointer.x() + x, self.pointer.y() + y) for x, y in ARROW]
        ImageDraw.Draw(frame).polygon(outline, fill="black", outline="white")
        self.frames.append(frame)
        self.durations.append(milliseconds)

    def move(self, end: QPoint, frames: int = 6) -> None:
        start = self.pointer
        for frame in range(1, frames + 1):
            share = frame / frames
            self.pointer = start + (end - start) * (share * share * (3 - 2 * share))
            QTest.mouseMove(self.window.windowHandle(), self.pointer)
            self.hold()

    def drag(self, *points: QPoint, frames: int = 9, rest: int = 500) -> None:
        self.move(points[0])
        QTest.mousePress(self.window.windowHandle(), LEFT, NO_KEYS, self.pointer)
        for end in points[1:]:
            self.move(end, frames)
        QTest.mouseRelease(self.window.windowHandle(), LEFT, NO_KEYS, self.pointer)
        self.hold(rest)

    def save(self, file: Path) -> None:
        """All frames share one palette, so that only what changes is stored."""
        stills = [f for f, ms in zip(self.frames, self.durations, strict=True) if ms > FRAME_MS]
        sheet = Image.new("RGB", (SIZE[0], SIZE[1] * len(stills)))
        for index, still in enumerate(stills):
            sheet.paste(still, (0, SIZE[1] * index))
        palette = sheet.quantize(255, Image.Quantize.MAXCOVERAGE, kmeans=2)
        first, *rest = (f.quantize(palette=palette, dither=Image.Dither.NONE) for f in self.frames)
        first.save(file, save_all=True, append_images=rest, duration=self.durations, loop=0)


def play(window: MainWindow, film: Film) -> None:
    canvas, palette = window.canvas, window.blocks.list

    def on(widget: QWidget, point: QPoint) -> QPoint:
        return widget.mapTo(window, point)

    def cell(block: str, *place: int) -> QPoint:
        figure = canvas.diagram.figure(window.session.network.id_of(block))
        rect = figure.cell_rect(place) if figure else None
        assert rect, f"{block} does not show that cell."
        return on(canvas, canvas.to_view(rect.center()).toPoint())

    film.hold(700)
    for gap, name in enumerate(["Conv", "ReLU", "MaxPool", "Conv"]):
        row = [entry.name for entry in palette.entries].index(name)
        start = on(palette.viewport(), palette.visualRect(palette.model().index(row, 0)).center())
        film.drag(start, on(canvas, QPoint(round(canvas.gap_x(gap)), canvas.top + 60)))

    clear = next(spot.rect for spot in canvas.sheet.spots if spot.name == "Clear")
    film.drag(on(canvas, canvas.to_view(clear.center()).toPoint()), rest=300)
    film.drag(*(cell("Input", 0, *corner) for corner in THREE), frames=2, rest=600)
    film.move(cell("Conv 2", 2, 5, 6))
    film.hold(2500)


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CNNSTUDIO_HOME"] = folder
        dress(QApplication([]))
        window = MainWindow()
        window.setWindowState(Qt.WindowState.WindowNoState)
        window.setGeometry(0, 0, *SIZE)
        window.show()
        for command in ("New", "Advice"):  # the latter is switched off
            window.commands.by_name[command].trigger()
        play(window, film := Film(window))
        film.save(FILE)
        window.controls.close()
        print(f"{FILE.name}: {sum(film.durations) / 1000} s, {FILE.stat().st_size:,} bytes")


if __name__ == "__main__":
    main()
