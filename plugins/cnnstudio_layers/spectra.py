"""Sound as a picture: how strong each frequency is, from moment to moment.

    for each frame of the signal:
        power = |FFT(frame * Hann window)|²      # Spectrogram
        power = triangles @ power                # LogMel: wide bands for high tones, as in the ear
        column = 10 * log10(power / quietest)    # decibels
        column = cosines @ column                # MFCC: the smooth outline of those bands

The FFT is as long as the frame, so its bins lie 1000 / `frame` Hz apart at any sample rate. The
window is scaled so that a sine from -1 to 1 has a power of 1, which is 0 dB.
"""

import math
from functools import cached_property
from typing import Annotated, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cnnstudio import Array, Axis, Fix, Layer, Operators, Range, Shape, ShapeError, Value, Window

_DECIBELS = 10 / math.log(10)  # for each unit of the natural logarithm
_FEWEST_SAMPLES = 4
_MOST_WEIGHTS = 50_000_000  # in the triangles


class Spectrogram(Layer, id="cnnstudio.spectrogram", category="Sound"):
    """Show how strong each frequency is over time, in decibels. Row 0 is the lowest."""

    frame: Annotated[
        float, Range(0, 1e16, slider=(8, 128)), "The stretch that makes one column, in ms."
    ] = 32.0
    hop: Annotated[
        float, Range(0, 1e16, slider=(5, 64)), "The time from one column to the next, in ms."
    ] = 20.0
    low: Annotated[float, Range(0, 1e12, slider=(0, 1000)), "The lowest frequency, in Hz."] = 0.0
    high: Annotated[float, Range(0, 1e12, slider=(1000, 8000)), "The highest frequency, in Hz."] = (
        4000.0
    )
    floor: Annotated[
        float,
        Range(-200, 200, slider=(-120, 0)),
        "The level that counts as silence and gives 0, in dB. A sine from -1 to 1 has 0 dB.",
    ] = -100.0
    depth: Annotated[
        float,
        Range(1, 400, slider=(20, 120)),
        "The floor rises to this many dB under the loudest cell, so that volume does not matter.",
    ] = 60.0
    sample_rate: Annotated[
        float, Range(1e-9, 1e12), "In Hz. It follows the Input block's, if that has one."
    ] = 8000.0

    def at_sample_rate(self, rate: float) -> Self:
        return self if rate == self.sample_rate else self.with_options(sample_rate=rate)

    def output_shape(self, shape: Shape) -> Shape:
        if len(shape) != 2:
            raise ShapeError(f"{type(self).__name__} needs a signal, such as a sound.")
        self._check_times(shape[1])
        self._check_frequencies()
        return (shape[0], self._rows, (shape[1] - self._frame) // self._hop + 1)

    def labelled_axes(self, shape: Shape) -> tuple[Axis, ...]:
        middles = np.arange(self.output_shape(shape)[2]) * self._hop + self._frame / 2
        return self._row_axis(), Axis("time", "s", tuple((middles / self.sample_rate).tolist()))

    def macs(self, shape: Shape) -> int:
        channels, _, columns = self.output_shape(shape)
        return channels * columns * round(self._frame * (2 + math.log2(self._frame)))

    def formula(self, shape: Shape) -> str:
        return "y = |FFT(Hann · frame)|², in dB above the floor"

    def forward(self, x: Array) -> Array:
        power = self._power(self._spectrum(x))
        return np.asarray(_DECIBELS * np.log(np.maximum(power / self._quietest(power), 1)))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        spectrum = self._spectrum(x)
        power = self._power(spectrum)
        quietest = self._quietest(power)
        by_log = _DECIBELS * dy * (power > quietest)
        # Where the loudest cell sets the floor, raising it lowers all the others.
        is_loudest = power == power.max((1, 2, 3), keepdims=True)
        share = is_loudest / is_loudest.sum((1, 2, 3), keepdims=True) * (quietest > self._floor)
        by_log = by_log - share * by_log.sum((1, 2, 3), keepdims=True)
        by_bin = self._into_bins((by_log / np.maximum(power, quietest)).mT)
        # The transpose of the Fourier transform is its inverse, but for a factor.
        by_frame = np.fft.ifft(2 * by_bin * spectrum, self._frame, norm="forward").real * self._hann
        frames = Window.over(x.shape[1:], self._frame, self._hop)
        return frames.add_patches(by_frame.mT.astype(dy.dtype), x.shape[2:])

    def export(self, op: Operators, x: Value) -> Value:
        power = self._exported_power(op, x)
        quietest = op.Clip(op.ReduceMax(power, [1, 2, 3]) * 10 ** (-self.depth / 10), self._floor)
        return op.Log(op.Clip(power / quietest, 1)) * _DECIBELS

    @property
    def _frame(self) -> int:
        return round(self.frame * self.sample_rate / 1000)

    @property
    def _hop(self) -> int:
        return max(1, round(self.hop * self.sample_rate / 1000))

    @property
    def _floor(self) -> float:
        return float(10 ** (self.floor / 10))

    @property
    def _bins(self) -> range:
        """Those from `low` to `high`. They are counted in ms, which no rate rounds otherwise."""
        first, last = (round(hertz * self.frame / 1000, 6) for hertz in (self.low, self.high))
        return range(math.ceil(first), min(math.floor(last), self._frame // 2) + 1)

    @property
    def _rows(self) -> int:
        return len(self._bins)

    @cached_property
    def _hann(self) -> Array:
        window = np.hanning(self._frame + 1)[:-1]
        return np.asarray(window * 2 / window.sum(), np.float32)

    def _row_axis(self) -> Axis:
        return Axis(
            "frequency", "Hz", tuple(k * self.sample_rate / self._frame for k in self._bins)
        )

    def _spectrum(self, x: Array) -> Array:
        """(batch, channel, column, bin)"""
        frames = sliding_window_view(x, self._frame, axis=2)[:, :, :: self._hop]
        return np.fft.rfft(frames * self._hann)

    def _power(self, spectrum: Array) -> Array:
        """(batch, channel, row, column)"""
        return self._into_rows(spectrum.real**2 + spectrum.imag**2).mT

    def _quietest(self, power: Array) -> Array:
        under_loudest = power.max((1, 2, 3), keepdims=True) * 10 ** (-self.depth / 10)
        return np.asarray(np.maximum(under_loudest, self._floor))

    def _into_rows(self, bins: Array) -> Array:
        return bins[..., self._bins.start : self._bins.stop]

    def _into_bins(self, rows: Array) -> Array:
        left_out = self._bins.start, self._frame // 2 + 1 - self._bins.stop
        return np.pad(rows, [(0, 0)] * 3 + [left_out])

    def _exported_power(self, op: Operators, x: Value) -> Value:
        return op.PowerSpectrum(x, self._hann, hop=self._hop, bins=self._bins)

    def _check_times(self, length: int) -> None:
        if _FEWEST_SAMPLES <= self._frame <= length:
            return
        samples = min(256, 2 ** int(math.log2(max(_FEWEST_SAMPLES, length / 4))))
        frame = 1000 * samples / self.sample_rate
        suited = self.with_options(frame=frame, hop=frame / 2, low=0, high=self.sample_rate / 2)
        limit = f"the signal has only {length:,}" if self._frame > length else "that is too few"
        raise ShapeError(
            f"A frame of {self.frame:g} ms is {self._frame:,} sample(s) at {self.sample_rate:,g} "
            f"Hz, but {limit}. Check the Input block's sample rate.",
            Fix(f"Set the frame to {frame:.4g} ms", replace=suited) if samples <= length else None,
        )

    def _check_frequencies(self) -> None:
        if self.high > (half := self.sample_rate / 2):
            raise ShapeError(
                f"A signal sampled at {self.sample_rate:,g} Hz holds no frequency above {half:,g} "
                f"Hz, but high is {self.high:,g}.",
                Fix(f"Set high to {half:,g} Hz", replace=self.with_options(high=half)),
            )
        if self.low >= self.high or not self._bins:
            raise ShapeError(
                f"No frequency lies between low, {self.low:,g} Hz, and high, {self.high:,g} Hz.",
                Fix("Set low to 0", replace=self.with_options(low=0)),
            )


class LogMel(Spectrogram, id="cnnstudio.log_mel"):
    """A spectrogram in bands that widen with pitch, as the ear's do. The usual start for sound."""

    bands: Annotated[int, Range(1, 1024, slider=(8, 80)), "How many rows come out."] = 32

    def formula(self, shape: Shape) -> str:
        return "y = mel bands of |FFT(Hann · frame)|², in dB above the floor"

    @property
    def _rows(self) -> int:
        return self.bands

    @cached_property
    def _corners(self) -> Array:
        """In Hz, evenly spaced on HTK's mel scale. A band rises from one to the next, and falls."""
        low, high = (math.log1p(hertz / 700) for hertz in (self.low, self.high))
        return 700 * np.expm1(np.linspace(low, high, self.bands + 2))

    @cached_property
    def _triangles(self) -> Array:
        """(band, bin)"""
        hertz = np.fft.rfftfreq(self._frame, 1 / self.sample_rate)
        left, top, right = (self._corners[i : i + self.bands, None] for i in range(3))
        slopes = np.minimum((hertz - left) / (top - left), (right - hertz) / (right - top))
        return np.asarray(slopes * (slopes > 1e-9), np.float32)

    def _row_axis(self) -> Axis:
        return Axis("frequency", "Hz", tuple(self._corners[1:-1].tolist()))

    def _into_rows(self, bins: Array) -> Array:
        return np.asarray(bins @ self._triangles.T)

    def _into_bins(self, rows: Array) -> Array:
        return np.asarray(rows @ self._triangles)

    def _exported_power(self, op: Operators, x: Value) -> Value:
        return op.PowerSpectrum(x, self._hann, self._triangles, hop=self._hop)

    def _check_frequencies(self) -> None:
        super()._check_frequencies()
        if self.bands * self._frame > _MOST_WEIGHTS:
            raise ShapeError(f"A frame of {self._frame:,} samples is too long. Is it mistyped?")
        if not self._triangles.any(1).all():
            fewer = self.with_options(bands=max(1, min(self.bands, len(self._bins)) // 2))
            raise ShapeError(
                f"With {self.bands} bands, some are too narrow to hold a frequency. Use fewer "
                "bands or a longer frame.",
                Fix(f"Use {fewer.bands} band(s)", replace=fewer) if self.bands > 1 else None,
            )


class MFCC(LogMel, id="cnnstudio.mfcc"):
    """Mel-frequency cepstral coefficients: each log-mel column's outline, in a few numbers."""

    bands: Annotated[int, Range(1, 1024, slider=(8, 80)), "How many mel bands are summed up."] = 32
    coefficients: Annotated[int, Range(1, 1024, slider=(4, 32)), "How many rows come out."] = 13

    def output_shape(self, shape: Shape) -> Shape:
        channels, bands, columns = super().output_shape(shape)
        if self.coefficients > bands:
            raise ShapeError(
                f"{bands} band(s) give no more than {bands} coefficient(s).",
                Fix(f"Keep {bands}", replace=self.with_options(coefficients=bands)),
            )
        return (channels, self.coefficients, columns)

    def macs(self, shape: Shape) -> int:
        return super().macs(shape) + self.bands * math.prod(self.output_shape(shape))

    def formula(self, shape: Shape) -> str:
        return "y = DCT(log-mel column)"

    def forward(self, x: Array) -> Array:
        return np.asarray(self._cosines @ super().forward(x))

    def backward(self, dy: Array, x: Array, y: Array) -> Array:
        return super().backward(self._cosines.T @ dy, x, y)

    def export(self, op: Operators, x: Value) -> Value:
        return op.MatMul(self._cosines, super().export(op, x))

    @cached_property
    def _cosines(self) -> Array:
        """(coefficient, band): the orthonormal DCT-II."""
        turns = np.arange(self.coefficients)[:, None] * (np.arange(self.bands) + 0.5) / self.bands
        cosines = np.cos(np.pi * turns) * math.sqrt(2 / self.bands)
        cosines[0] /= math.sqrt(2)
        return np.asarray(cosines, np.float32)

    def _row_axis(self) -> Axis:
        return Axis("coefficient", "", tuple(range(self.coefficients)))
