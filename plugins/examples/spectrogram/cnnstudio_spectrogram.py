"""A layer that changes the number of axes: a signal goes in, a picture comes out."""

from typing import Annotated, Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cnnstudio import Array, Layer, Range, Shape, ShapeError, hookimpl


class Spectrogram(Layer, id="example.spectrogram", category="Signal"):
    """Show how strong each frequency is over time. Row 0 is the lowest; time runs across."""

    frame: Annotated[int, Range(2, 65536, slider=(8, 256)), "Samples in each column."] = 32
    hop: Annotated[int, Range(1, 65536, slider=(1, 128)), "Samples between columns."] = 8
    log: Annotated[bool, "Give log(1 + magnitude), so that quiet parts show."] = True

    # There is no `window`: one cannot say which output axis is time, so the receptive
    # field from here on is unknown.

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 2:
            raise ShapeError("Spectrogram needs a 1D signal: channels × length.")
        channels, length = shape
        if length < self.frame:
            raise ShapeError(f"The frame has {self.frame} samples, but the signal only {length}.")
        return (channels, self.frame // 2 + 1, (length - self.frame) // self.hop + 1)

    def formula(self, shape: Shape) -> str:
        return "y = log(1 + |FFT(Hann · frame)|)" if self.log else "y = |FFT(Hann · frame)|"

    def forward(self, x: Array) -> Array:
        frames = sliding_window_view(x, self.frame, axis=2)[:, :, :: self.hop]
        hann = np.hanning(self.frame + 1)[:-1].astype(x.dtype)
        magnitude = np.abs(np.fft.rfft(frames * hann)).swapaxes(2, 3)
        return np.asarray(np.log1p(magnitude) if self.log else magnitude)

    def export(self, op: Any, x: Any) -> Any:
        # The Fourier transform of each frame is a convolution with cosines and sines.
        channels, bins, columns = self.output_shape(x.shape[1:])
        waves = np.fft.rfft(np.diag(np.hanning(self.frame + 1)[:-1]), axis=0)[:, None]
        real, imaginary = (
            op.Conv(x, np.tile(part, (channels, 1, 1)), strides=[self.hop], group=channels)
            for part in (waves.real, waves.imag)
        )
        magnitude = op.Sqrt(real**2 + imaginary**2).reshape(-1, channels, bins, columns)
        return op.Log(1 + magnitude) if self.log else magnitude


@hookimpl
def cnnstudio_layers() -> list[type[Layer]]:
    return [Spectrogram]
