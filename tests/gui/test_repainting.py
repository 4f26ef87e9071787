"""Only what has changed is painted, and nothing old may stay."""

import random

import numpy as np
from PySide6.QtCore import QPoint
from PySide6.QtGui import QPixmapCache

from cnnstudio import Project


def pixels(widget):
    image = widget.grab().toImage()
    return np.frombuffer(image.constBits(), np.uint8).astype(int)


def test_what_is_cached_is_what_would_be_painted_anew(studio):
    user, rng = studio("tiny-resnet"), random.Random(0)
    window, canvas = user.window, user.canvas
    steps = {
        "open": lambda: user.session.start(
            Project.open(rng.choice(["tiny-resnet", "denoiser", "lenet", "spikes"]))
        ),
        "unfold": window.grouping.unfold_all,
        "fold": window.grouping.fold_all,
        "pan": lambda: canvas.pan(QPoint(rng.randint(-400, 200), 0)),
        "zoom": lambda: canvas.zoom_by(1.5),
        "panel": lambda: window.parts.turn_to(None if window.parts.panel else window.parameters),
    }
    for name in rng.choices([*steps], k=40):
        steps[name]()
        user.settle()
        shown = pixels(canvas)
        QPixmapCache.clear()
        assert np.count_nonzero(abs(shown - pixels(canvas)) > 24) < 200, name
