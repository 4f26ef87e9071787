"""A sample as a small picture."""

import numpy as np
from PySide6.QtCore import Qt
from PySide6.QtGui import QImage

from cnnstudio.data.prepare import thumbnail
from cnnstudio.data.recording import overview
from cnnstudio.data.sample import Sample
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.figures import image_of


def picture_of(sample: Sample, side: int) -> QImage:
    """An image as it came, or a signal's outline."""
    if sample.values.ndim == 3:
        image = image_of(theme.packed(thumbnail(sample, side).transpose(2, 0, 1)))
        return image.scaled(side, side, Qt.AspectRatioMode.KeepAspectRatio)
    low, high = (ends[0] for ends in overview(sample, side))
    levels = np.linspace(high.max(), low.min(), side)[:, None]
    slack = (high.max() - low.min()) / side
    joined = (
        np.minimum(low, np.append(high[1:], low[-1])),
        np.maximum(high, np.append(low[1:], high[-1])),
    )
    inked = (levels >= joined[0] - slack) & (levels <= joined[1] + slack)
    return image_of(inked * np.uint32(0xFF2B7FD4))
