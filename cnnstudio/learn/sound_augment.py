"""Augmentation that suits sound, and the noise and silence that teach the class "nothing".

It works on the wave, so it serves any network. Only the stretch that sounds is changed, and it is
then put back at another time.
"""

import math
from functools import lru_cache

import numpy as np
from scipy import fft

from cnnstudio.core.arrays import Array
from cnnstudio.learn.settings import Settings

_SILENT = 0.003  # of the peak: what is fainter at either end is not part of the sound
_OVERHANG = 0.1  # of a sound, which a shift may push out of view
_WITH_NOISE = 0.7  # of the samples
_NOISE_SPAN = 30  # dB from the loudest background to the faintest
_NOISE_LEVELS = (-100, -10)  # dB, for "nothing"
_COLOURS, _NOISE_LENGTH = 24, 1 << 16
_POINTS = 64  # of a filter's curve
_USUAL = {"gain": 20.0, "background": 0.3, "masks": 0.1, "speed": 0.1, "tone": 6.0}
_WELL_TOLD, _HARM = 0.8, 0.1  # accuracies
_FRAME = 0.064  # seconds


def usual_changes(
    sounds: Array, classes: Array, rate: float, settings: Settings
) -> tuple[dict[str, float], list[str]]:
    """A value for each setting on auto, and those that stay off as they would blur the classes.

    Words are much the same when they are faster or duller, but notes and engines are not. So where
    the mean spectrum tells the classes apart, a change must leave it able to.
    """
    chosen = {name: value for name, value in _USUAL.items() if getattr(settings, name) is None}
    frame = min(max(2, round(_FRAME * rate)), sounds.shape[2])
    spectra, known = _mean_spectra(sounds, frame), np.unique(classes)
    usual = _unit(np.array([spectra[classes == each].mean(0) for each in known]))

    def accuracy(found: Array) -> float:
        return float((known[(found @ usual.T).argmax(1)] == classes).mean())

    def harms(name: str) -> bool:
        alone = Settings().with_options(**{name: chosen[name]})
        changed = augmented_sounds(sounds, alone, np.random.default_rng(0))
        return accuracy(_mean_spectra(changed, frame)) < accuracy(spectra) - _HARM

    harmful = [*filter(harms, chosen)] if accuracy(spectra) >= _WELL_TOLD else []
    return chosen | dict.fromkeys(harmful, 0.0), harmful


def _mean_spectra(sounds: Array, frame: int) -> Array:
    frames = sounds[..., : sounds.shape[2] // frame * frame].reshape(len(sounds), -1, frame)
    return _unit(np.abs(fft.rfft(frames * np.hanning(frame).astype(np.float32))).mean(1))


def _unit(rows: Array) -> Array:
    return np.asarray(rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-30))


def augmented_sounds(batch: Array, settings: Settings, rng: np.random.Generator) -> Array:
    changed = np.zeros_like(batch)
    for wave, out in zip(batch, changed, strict=True):
        levels = np.abs(wave).max(0)
        if not len(heard := np.flatnonzero(levels > _SILENT * levels.max())):
            continue
        sound = _voiced(wave[:, heard[0] : heard[-1] + 1], settings, rng)
        if settings.masks and rng.random() < 0.5:
            width = round(rng.uniform(0, settings.masks) * sound.shape[1])
            first = rng.integers(sound.shape[1] - width + 1)
            sound = sound * _gap(sound.shape[1], int(first), width)
        _place(sound, out, int(heard[0]), settings.shift or 0, rng)
        if settings.background and rng.random() < _WITH_NOISE:
            level = settings.background * np.sqrt(np.square(sound).mean())
            out += _noise(out.shape, rng) * np.float32(
                level * _factor(rng.uniform(-_NOISE_SPAN, 0))
            )
        if settings.gain:
            out *= _factor(rng.uniform(-settings.gain, settings.gain))
    return changed


def made_up_noise(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Silence or noise of any colour and level. It may swell, or fill only part of the time."""
    if rng.random() < 0.05:
        return np.zeros(shape, np.float32)
    length, wave = shape[1], _noise(shape, rng) * _factor(rng.uniform(*_NOISE_LEVELS))
    if rng.random() < 0.3:
        wave *= _factor(np.interp(np.linspace(0, 3, length), range(4), rng.uniform(-12, 0, 4)))
    if rng.random() < 0.3:  # as a short file is padded, and as a microphone starts
        kept = round(length * rng.uniform(0.2, 1))
        wave[:, slice(kept, None) if rng.random() < 0.7 else slice(length - kept)] = 0
    return np.asarray(wave)


def _voiced(sound: Array, settings: Settings, rng: np.random.Generator) -> Array:
    """Faster or slower, through another microphone, and perhaps without a band of frequencies."""
    if not (settings.speed or settings.tone or settings.masks):
        return sound
    length = sound.shape[1]
    size = fft.next_fast_len(length + 64, real=True)
    spectrum = fft.rfft(sound, size)
    curve = _factor(_smooth_curve(settings.tone or 0, rng))
    if settings.masks and rng.random() < 0.5:
        width = round(rng.uniform(0, settings.masks) * _POINTS)
        first = rng.integers(_POINTS - width + 1)
        curve[first : first + width] *= 0.03
    spectrum *= _over_bins(curve, spectrum.shape[1])
    speed = settings.speed or 0
    stretched = fft.next_fast_len(round(size / rng.uniform(1 - speed, 1 + speed)))
    stretched = stretched if speed else size
    wave = fft.irfft(spectrum, stretched)[:, : math.ceil(length * stretched / size)]
    return np.asarray(wave * (stretched / size))


def _place(sound: Array, out: Array, start: int, shift: int, rng: np.random.Generator) -> None:
    """Within `shift` of where it began, and no further than keeps nearly all of it in view."""
    length, room = sound.shape[1], out.shape[1]
    spare, overhang = room - length, round(_OVERHANG * min(length, room))
    earliest, latest = min(0, spare) - overhang, max(0, spare) + overhang
    low, high = np.clip([start - shift, start + shift], earliest, latest).tolist()
    start = int(rng.integers(low, high + 1))
    seen = sound[:, max(0, -start) : room - start]
    out[:, max(0, start) : max(0, start) + seen.shape[1]] = seen


def _gap(length: int, first: int, width: int) -> Array:
    """Ones, which fade to zero for a stretch. A sudden edge would be heard as a click."""
    edges = first + width * np.array([-0.1, 0.1, 0.9, 1.1])
    return np.asarray(np.interp(np.arange(length), edges, [1, 0, 0, 1]) if width else 1, np.float32)


def _smooth_curve(decibels: float, rng: np.random.Generator) -> Array:
    return np.interp(np.linspace(0, 6, _POINTS), range(7), rng.uniform(-decibels, decibels, 7))


def _over_bins(curve: Array, bins: int) -> Array:
    """Its points lie closer at low frequencies, as the ear's bands do."""
    places = np.linspace(0, 1, len(curve)) ** 2 * (bins - 1)
    return np.interp(np.arange(bins), places, curve).astype(np.float32)


def _noise(shape: tuple[int, ...], rng: np.random.Generator) -> Array:
    """Of a random colour, with a deviation of about 1."""
    loop = _noise_loops()[rng.integers(_COLOURS)]
    starts = rng.integers(_NOISE_LENGTH, size=(shape[0], 1))
    return np.asarray(loop.take(starts + np.arange(shape[1]), mode="wrap"))


@lru_cache(1)
def _noise_loops() -> Array:
    """From hiss to rumble. Most are coloured as a room would, and some hum."""
    rng, bins, loops = np.random.default_rng(0), _NOISE_LENGTH // 2 + 1, []
    for i, slope in enumerate(np.linspace(-0.25, 1.25, _COLOURS)):
        spectrum = fft.rfft(rng.standard_normal(_NOISE_LENGTH))
        spectrum *= np.maximum(np.arange(bins), bins / 200) ** -slope
        spectrum *= _over_bins(_factor(_smooth_curve(5 * (i % 3), rng)), bins)
        if i % 4 == 3:
            pitch = rng.integers(bins // 400, bins // 30)
            spectrum[pitch : 4 * pitch : pitch] += 3 * np.linalg.norm(spectrum) * rng.random(3) ** 3
        loop = fft.irfft(spectrum)
        loops.append(loop / loop.std())
    return np.array(loops, np.float32)


def _factor(decibels: Array | float) -> Array:
    return np.asarray(10 ** (decibels / 20), np.float32)
