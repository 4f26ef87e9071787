"""PowerSpectrum, the one operator that is not ONNX's, so that PyTorch and C can use an FFT.

    op.PowerSpectrum(x, window, hop=160, bins=range(0, 129))
    op.PowerSpectrum(x, window, bands, hop=160)

It takes (batch, channel, time) and gives (batch, channel, row, frame). Each frame is multiplied by
`window` and transformed at that length. A row is one bin's squared magnitude or, with `bands` of
(row, bin), a weighted sum of those. Both arrays are constants.
"""

from typing import Any

import numpy as np

from cnnstudio.core.errors import StudioError
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node, Result, UnknownOperatorError

SPECTRUM = "PowerSpectrum"
_MOST_WAVE_VALUES = 100_000_000


def spectrum_shape(
    x: Value, window: Value, bands: Value | None = None, *, hop: int, bins: Any = None
) -> Result:
    """`bins` in the settings are those that any row reads."""
    if window.array is None or (bands and bands.array is None):
        raise UnknownOperatorError("a spectrum whose window or bands are computed")
    (frame,), (batch, channels, length) = window.shape, x.shape
    every = list(range(frame // 2 + 1))
    if bands and bands.array is not None:
        if bands.shape[1:] != (len(every),) or bins is not None:
            raise ValueError(f"bands must have {len(every)} columns, and leave no use for bins")
        bins = np.flatnonzero(bands.array.any(0)).tolist()
    elif (bins := every if bins is None else bins) != every[bins[0] : bins[-1] + 1]:
        raise ValueError(f"bins must be a range within the first {len(every)}")
    if not (2 <= frame <= length and hop >= 1):
        raise ValueError(f"a window of {frame} and a hop of {hop} do not fit {length} samples")
    shape = (batch, channels, bands.shape[0] if bands else len(bins), (length - frame) // hop + 1)
    return shape, {"frame": frame, "hop": hop, "bins": range(bins[0], bins[-1] + 1)}


def as_convolution(op: Any, node: Node) -> None:
    """In ONNX's operators. Every runtime has Conv, where few have STFT at any length."""
    (x, window, *bands), bins = node.operands, node.settings["bins"]
    frame, (_, channels, _, columns) = node.settings["frame"], node.output.shape
    if frame * len(bins) > _MOST_WAVE_VALUES:
        raise StudioError(f"A frame of {frame:,} samples is too long to be written as ONNX.")
    turns = np.outer(bins, np.arange(frame)) % frame / frame
    waves = (np.exp(2j * np.pi * turns) * window.array)[:, None, None]
    rows = op.Reshape(x, [0, 1, channels, -1])  # so that one kernel serves every channel
    real, imaginary = (
        op.Conv(rows, part, kernel_shape=[1, frame], strides=[1, node.settings["hop"]])
        for part in (waves.real, waves.imag)
    )
    power = real * real + imaginary * imaginary
    if bands and bands[0].array is not None:
        power = op.Conv(power, bands[0].array[:, bins, None, None], kernel_shape=[1, 1])
    if channels > 1:
        op.Transpose(power, perm=[0, 2, 1, 3])
    else:
        op.Reshape(power, [0, 1, -1, columns])
