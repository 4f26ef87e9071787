"""A sample as a small picture."""

import numpy as np
from PySide6.QtGui import QImage

from cnnstudio.core.arrays import Array
from cnnstudio.data.prepare import thumbnail
from cnnstudio.data.recording import overview
from cnnstudio.data.sample import Sample
from cnnstudio.gui.theme import packed

_BLUE = np.array([43, 127, 212])


def pixels_of(sample: Sample, side: int) -> Array:
    """An image as it came, or a signal's outline."""
    if sample.values.ndim == 3:
        return packed(thumbnail(sample, side).transpose(2, 0, 1))
    low, high = (ends[0] for ends in overview(sample, side))
    levels = np.linspace(high.max(), low.min(), side)[:, None]
    slack = (high.max() - low.min()) / side
    joined = (
        np.minimum(low, np.append(high[1:], low[-1])),
        np.maximum(high, np.append(low[1:], high[-1])),
    )
    inked = (levels >= joined[0] - slack) & (levels <= joined[1] + slack)
    return np.asarray(inked * packed(_BLUE[:, None])[0])


def image_of(pixels: Array) -> QImage:
    (height, width), form = pixels.shape, QImage.Format.Format_RGBA8888
    return QImage(np.ascontiguousarray(pixels).data, width, height, 4 * width, form).copy()
