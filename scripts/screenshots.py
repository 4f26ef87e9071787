"""Makes the pictures in docs/images from the real window. Needs a display: try xvfb-run."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio.gui.app import dress
from cnnstudio.gui.focus import Place
from cnnstudio.gui.main_window import MainWindow

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def studio(window: MainWindow) -> None:
    window.incoming.show(window.session.state.source, 7)
    window.session.select([window.session.network.id_of("Conv")])


def signals(window: MainWindow) -> None:
    window.incoming.next()
    window.session.select([window.session.network.id_of("MaxPool 2")])


def arithmetic(window: MainWindow) -> None:
    window.incoming.show(window.session.state.source, 7)
    window.focus.pin(Place(window.session.network.id_of("Conv"), (1, 8, 14)))


SCENES: dict[Callable[[MainWindow], None], str] = {
    studio: "lenet",
    signals: "spikes",
    arithmetic: "tiny-digits",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as home:
        os.environ["CNNSTUDIO_HOME"] = home
        dress(QApplication([]))
        for scene, example in SCENES.items():
            window = MainWindow(example)
            window.resize(1280, 720)
            window.show()
            QTest.qWait(200)
            scene(window)
            QTest.qWait(1200)
            window.grab().save(str(IMAGES / f"{scene.__name__}.png"))
            window.hide()


if __name__ == "__main__":
    main()
