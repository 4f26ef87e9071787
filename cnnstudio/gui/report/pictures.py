"""The report's pictures, as PNG."""

import io
from itertools import pairwise

import numpy as np
from PIL import Image
from PySide6.QtCore import QBuffer, QSize

from cnnstudio.data.sample import Sample
from cnnstudio.gui.thumbnails import thumbnail_of

_LONGEST = 2.6  # times its height, for a row of the figure to be legible on a page
_CARDS = 1 / 8  # of the height, from the top


def rows_of(figure: bytes) -> list[tuple[bytes, float]]:
    """A long chain cut between its cards. Each row comes with its share of the page's width."""
    whole = Image.open(io.BytesIO(figure), formats=["PNG"])
    count = int(np.ceil(whole.width / (_LONGEST * whole.height)))
    if count == 1:
        return [(figure, min(1, whole.width / (1.5 * whole.height)))]
    ink = (np.asarray(whole.convert("L")) < 250).astype(np.uint8)
    # A gap between cards counts for more than one between maps.
    ink = 20 * ink[: int(_CARDS * whole.height)].sum(0) + ink.sum(0)
    step, reach = whole.width // count, whole.height // 4
    starts = [i * step - reach for i in range(1, count)]
    cuts = [0, *(at + int(ink[at : at + 2 * reach].argmin()) for at in starts), whole.width]
    rows, widest = [], int(np.diff(cuts).max())
    for left, right in pairwise(cuts):
        whole.crop((left, 0, right, whole.height)).save(buffer := io.BytesIO(), "png")
        rows.append((buffer.getvalue(), (right - left) / widest))
    return rows


def thumbnail_png(sample: Sample) -> bytes:
    room, buffer = QSize(168, 168) if sample.values.ndim == 3 else QSize(256, 112), QBuffer()
    thumbnail_of(sample, room).save(buffer, "PNG")  # type: ignore[call-overload]
    return bytes(buffer.data().data())
