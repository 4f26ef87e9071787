"""Handwriting sized and placed as MNIST's digits are."""

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.handwriting.masks import bounds, extent, thickened
from cnnstudio.core.handwriting.paper import handwriting, is_dark_on_light
from cnnstudio.core.resizing import background, rescaled, resized

_BOX = 20 / 28  # of the input's side
_STROKE = 2.4 / 20  # of the box
_SEARCHED = 420  # pixels along the longer side, while looking for the ink
_DETAIL = 100  # pixels along the box, while thickening
_BUSY = 0.25  # a picture whose brightness deviates more is no blank page


def centred_ink(grey: Array, height: int, width: int) -> tuple[Array, bool, list[str]]:
    """Light ink on black, whether the ink was dark, and what was done."""
    scale = min(1, _SEARCHED / max(grey.shape))
    small = rescaled(grey, scale)
    dark = is_dark_on_light(small)
    if grey.shape[0] * width == grey.shape[1] * height:
        plain = resized((1 - small if dark else small)[None], height, width)[0]
        if are_in_place(plain[None])[0]:
            return plain, dark, []
    ink = handwriting(small if dark else 1 - small)
    if not ink.any() and small.std() > _BUSY:
        return (
            resized((1 - small if dark else small)[None], height, width)[0],
            dark,
            ["no ink found"],
        )
    if not ink.any():
        return np.zeros((height, width), np.float32), dark, ["no ink found"]
    if scale < 1 and (size := extent(ink > 0)) < _SEARCHED / 6:
        # A small mark is read again from the picture's own pixels.
        rows, columns = (
            slice(int(part.start / scale), int(part.stop / scale))
            for part in bounds(ink > 0, margin=size)
        )
        near = grey[rows, columns]
        near = rescaled(near, min(1, _SEARCHED / 2 / max(near.shape)))
        if (closer := handwriting(near if dark else 1 - near)).any():
            ink = closer
    strokes, grew = _strokes(ink)
    done = ["paper removed", *(["thickened"] if grew else []), "centred"]
    return _placed(strokes, height, width), dark, done


def _centre_of_mass(ink: Array) -> Array:
    return np.array([np.average(np.arange(len(s)), weights=s) for s in (ink.sum(1), ink.sum(0))])


def are_in_place(inks: Array) -> Array:
    """For each plane, whether it is already white on black, of the right size and in the middle."""
    sizes, offsets = [], []
    for axis, length in ((2, inks.shape[1]), (1, inks.shape[2])):
        marked, profile = inks.max(axis) > 0.1, inks.sum(axis)
        sizes.append(1 - (marked.argmax(1) + marked[:, ::-1].argmax(1)) / length)
        centre = profile @ np.arange(length) / np.maximum(profile.sum(1), 1e-9)
        offsets.append(np.abs(centre / length - 0.5))
    is_ink = (inks.max((1, 2)) >= 0.8) & (background(inks) <= 0.02)
    return np.asarray(is_ink & (abs(np.max(sizes, 0) - _BOX) < 0.08) & (np.max(offsets, 0) < 0.03))


def _strokes(ink: Array) -> tuple[Array, bool]:
    """Cropped, at full strength and no thinner than MNIST's; and whether they had to grow."""
    level = np.percentile(ink[ink > ink.max() / 4], 80)
    ink = ink[bounds(ink > 0.4 * level, margin=1)]
    scale = _DETAIL / max(ink.shape)
    strokes = np.clip((ink / level - 0.25) / 0.4, 0, 1)
    strokes = np.pad(rescaled(strokes, scale), _DETAIL // 10)
    outline = np.hypot(*np.gradient(strokes)).sum()
    thickness = 2 * strokes.sum() / outline * strokes.max()
    radius = round((_STROKE * _DETAIL - thickness) / (1 - _STROKE) / 2)
    if grew := radius > 1:
        strokes = thickened(strokes, radius)
    strokes = np.minimum(strokes / np.percentile(strokes[strokes > strokes.max() / 4], 60), 1)
    return strokes[bounds(strokes > 0.3)], bool(grew)


def _placed(strokes: Array, height: int, width: int) -> Array:
    small = rescaled(strokes, _BOX * min(height / strokes.shape[0], width / strokes.shape[1]))
    shape = np.array([height, width])
    top, left = np.clip(np.rint(shape / 2 - _centre_of_mass(small)), 0, shape - small.shape)
    placed = np.zeros((height, width), np.float32)
    placed[int(top) :, int(left) :][: small.shape[0], : small.shape[1]] = small / small.max()
    return placed
