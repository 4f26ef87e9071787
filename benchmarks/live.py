"""PYTHONPATH=tests python benchmarks/live.py [MODEL]

Frames a second of a video through MODEL (mobilenet), and the time from a sound to the screen.
It needs Linux, a display and what the tests need. The video is 640×480 H.264 at 30 frames a second.
"""

import os
import subprocess
import sys
import tempfile
import threading
import time
from pathlib import Path

import numpy as np
from PIL import Image
from PySide6.QtCore import QEventLoop, QTimer
from PySide6.QtWidgets import QApplication

from cnnstudio import Network, save
from cnnstudio.gui.app import open_window
from cnnstudio.gui.canvas.view import Canvas
from cnnstudio.gui.live.live import KINDS
from cnnstudio_layers import Conv, Dense, Flatten, GlobalAveragePool, MaxPool, ReLU
from support.devices import SoundServer, write_film

SECONDS, RATE, CLICKS = 10, 16_000, 20
PAINTED = []  # when, and the input whose maps were painted


def wait(seconds):
    QTimer.singleShot(round(1000 * seconds), (loop := QEventLoop()).quit)
    loop.exec()


def watch_painting():
    paint = Canvas.paintEvent

    def watched(canvas, event):
        paint(canvas, event)
        trace = canvas.diagram.trace
        if trace is not None and trace is not watched.last:
            watched.last = trace
            PAINTED.append((time.perf_counter(), float(np.abs(trace.batch[..., -3000:]).max())))

    watched.last = None
    Canvas.paintEvent = watched


def shown(app, model):
    window = open_window(app, model)
    window.resize(1280, 720)
    wait(2)
    return window


def frames_a_second(app, model, folder):
    from cnnstudio.gui.live.feeds.video import Film

    blots = np.random.default_rng(0).integers(0, 256, (24, 32, 3), np.uint8)
    scene = np.asarray(Image.fromarray(blots).resize((640, 480)))
    pictures = [np.roll(scene, 2 * n, 1) for n in range(30 * (SECONDS + 4))]
    film = write_film(folder / "film.mp4", pictures, 30, "libx264", "yuv420p")
    window = shown(app, model)
    window.live.start(KINDS[2], Film(film, window.session.network.input))
    wait(2)
    PAINTED.clear()
    wait(SECONDS)
    window.close()
    return (len(PAINTED) - 1) / (PAINTED[-1][0] - PAINTED[0][0])


def sound_delays(app, server, folder):
    """From handing a click to the sound server, so the player's own 20 ms are counted too."""
    blocks = [Conv(filters=16, kernel=64, stride=16), ReLU(), MaxPool(), Conv(filters=32), ReLU()]
    blocks += [GlobalAveragePool(), Flatten(), Dense(units=4)]
    network = Network((1, RATE), blocks).with_input(sample_rate=RATE)
    save(network, model := folder / "sound.cnn")
    window, sent = shown(app, str(model)), []
    window.live.open(KINDS[1])
    raw = "--raw", "--format=s16le", f"--rate={RATE}", "--channels=1"

    def send(pipe):
        start = time.perf_counter()
        for tick in range(1, 50 * CLICKS + 100):
            time.sleep(max(0, start + tick / 100 - time.perf_counter()))
            if is_click := tick >= 100 and tick % 50 == 0:
                sent.append(time.perf_counter())
            pipe.write(np.full(RATE // 100, 20_000 * is_click, np.int16).tobytes())

    with server.playing(*raw, stdin=subprocess.PIPE, bufsize=0) as player:
        (sender := threading.Thread(target=send, args=[player.stdin])).start()
        while sender.is_alive():
            wait(0.5)
    window.close()
    loud = [when for when, peak in PAINTED if peak > 0.3]
    return [1000 * (next(when for when in loud if when > each) - each) for each in sent]


def main():
    model = sys.argv[1] if sys.argv[1:] else "mobilenet"
    with tempfile.TemporaryDirectory() as name:
        server = SoundServer(folder := Path(name))
        try:
            server.plug_in()
            os.environ.update(server.for_qt)
            app = QApplication([])
            app.setQuitOnLastWindowClosed(False)
            watch_painting()
            rate, delays = frames_a_second(app, model, folder), sound_delays(app, server, folder)
        finally:
            server.close()
    middle, slow = np.percentile(delays, [50, 95])
    print("| what | measured | wanted |\n|---|---|---|")
    print(f"| video through {Path(model).stem}, frames painted a second | {rate:.1f} | 30 |")
    print(f"| sound to the screen, median (95th percentile) | {middle:.0f} ({slow:.0f}) ms | 100 |")


if __name__ == "__main__":
    main()
