"""Makes the pictures in docs/images from the real window. Needs a display: try xvfb-run."""

import os
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio.core.home import home
from cnnstudio.gui.app import dress
from cnnstudio.gui.focus import Place
from cnnstudio.gui.main_window import MainWindow
from cnnstudio.gui.views import BACKWARD
from cnnstudio.learn.settings import Settings

IMAGES = Path(__file__).resolve().parents[1] / "docs" / "images"


def studio(window: MainWindow) -> None:
    window.incoming.show(window.session.state.source, 3)
    window.focus.pin(Place(window.session.network.id_of("Conv 2"), (4, 2, 6)))


def signals(window: MainWindow) -> None:
    window.incoming.next()
    window.session.select([window.session.network.id_of("MaxPool 2")])


def close_up(window: MainWindow) -> None:
    studio(window)
    window.views.show_close_up()


def backward(window: MainWindow) -> None:
    window.incoming.show(window.session.state.source, 3)
    window.views.show_network(BACKWARD)
    window.views.backprop.choose_class(8)


def chain_rule(window: MainWindow) -> None:
    window.views.show_network(BACKWARD)
    window.session.select([window.session.network.id_of("Conv")])
    window.views.show_close_up()


def training(window: MainWindow) -> None:
    window.session.project.settings = Settings(reset=True, epochs=8)
    window.controls.start_or_pause()
    window.controls.compare()
    while not (window.controls.trainer.own and len(window.controls.trainer.own.history) > 5):
        QTest.qWait(50)
    window.controls.start_or_pause()


def reading(window: MainWindow) -> None:
    steps = np.arange(9000)
    people, activities = steps // 3000 + 1, steps // 1000 % 3
    waves = np.sin(steps[:, None] * 0.1 * (1 + activities[:, None]) + [0, 1, 2])
    values = waves * activities[:, None] + np.random.default_rng(0).normal(0, 0.2, waves.shape)
    names = np.array(["sit", "walk", "run"])[activities]
    rows = (
        f"{i},{i / 50},{people[i]},{x:.3f},{y:.3f},{z:.3f},{names[i]}"
        for i, (x, y, z) in enumerate(values)
    )
    path = home() / "walks.csv"
    path.write_text("\n".join(["id,time,subject,x,y,z,activity", *rows]))
    window.sets.open(path)


def why(window: MainWindow) -> None:
    window.incoming.show(window.session.state.source, 3)
    window.focus.pin(Place(window.session.network.id_of("ReLU 2"), (3, 4, 4)))
    window.focus.unpin()
    window.parts.turn_to(window.why)
    window.explainer.overlay("Occlusion")


def device(window: MainWindow) -> None:
    window.parts.turn_to(window.device)
    window.device.quantise.click()


SCENES: dict[Callable[[MainWindow], None], str] = {
    studio: "lenet",
    signals: "spikes",
    close_up: "lenet",
    backward: "lenet",
    chain_rule: "blackboard",
    training: "lenet",
    why: "lenet",
    device: "lenet",
    reading: "spikes",
}


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["CNNSTUDIO_HOME"] = folder
        dress(QApplication([]))
        for scene, example in SCENES.items():
            window = MainWindow(example)
            window.setGeometry(0, 0, 1280, 720)
            window.show()
            QTest.qWait(200)
            scene(window)
            QTest.qWait(1200)
            while not window.is_settled:
                QTest.qWait(300)
            (QApplication.activeModalWidget() or window).grab().save(
                str(IMAGES / f"{scene.__name__.replace('_', '-')}.png")
            )
            window.controls.close()
            window.hide()


if __name__ == "__main__":
    main()
