"""Telling handwriting from what it is written on: shadows, ruled lines, specks and the table."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cnnstudio.core.arrays import Array
from cnnstudio.data.images import resized
from cnnstudio.data.masks import bounds, closed, dilated, labelled

_FAINTEST = 0.05  # ink takes at least this share of the paper's brightness
_SLOPES = np.linspace(-0.25, 0.25, 101)  # of ruled lines: up to 14 degrees


def is_dark_on_light(grey: Array) -> bool:
    """Whether the marks are darker than their surroundings, as ink is and chalk is not."""
    small = _shrunk(grey, 160)
    radius = max(1, max(small.shape) // 10)
    lighter, darker = closed(small, radius), -closed(-small, radius)
    # The two agree on a shadow's or a table's edge, and differ only where there are marks.
    marks = lighter - darker
    marks = np.maximum(marks - np.median(marks), 0)
    if marks.max() < _FAINTEST / 2:
        return bool(np.median(small) > 0.35)
    coarse = np.pad(_shrunk(small, 20), 6, "edge")
    usual = np.median(sliding_window_view(coarse, (13, 13)), (2, 3))
    usual = resized(usual[None], *small.shape)[0]
    return bool((marks**2 * (np.abs(darker - usual) - np.abs(lighter - usual))).sum() > 0)


def handwriting(grey: Array) -> Array:
    """The strength of the dark ink in the main mark, and zero everywhere else."""
    side = max(grey.shape)
    paper = closed(grey, max(2, side // 8))
    ink = (paper - grey) / np.maximum(paper, max(0.1, 0.7 * float(np.median(paper[::4, ::4]))))
    # Noise lifts the paper's estimate. Both figures hold even if a third of the picture is ink.
    low, usual = np.percentile(ink[::3, ::3], (16, 50))
    ink = np.maximum(ink - np.float32(usual), 0)
    floor = max(_FAINTEST, 4 * float(usual - low))
    if side >= 100:
        ink = _unruled(_unruled(ink).T).T
    return _main_mark(ink, floor)


def _shrunk(plane: Array, side: int) -> Array:
    height, width = (max(1, round(n * min(1, side / max(plane.shape)))) for n in plane.shape)
    return np.asarray(resized(plane[None], height, width)[0])


def _unruled(ink: Array) -> Array:
    """Without the thin, straight lines that run from the left edge to the right."""
    height, width = ink.shape
    reach = max(2, round(max(ink.shape) / 170))
    columns = np.linspace(0, width - 1, 40).astype(int)
    probes = np.pad(ink[:, columns], ((reach + 1, reach + 1), (0, 0)), "edge")
    beside = np.maximum(probes[: -2 * reach - 2], probes[2 * reach + 2 :])
    ridges = ink[:, columns] - beside
    rows, probe = np.nonzero(dilated(ridges > 0.025, 1, 0))
    # Each ridge cell votes for every line through it.
    across, spare = np.arange(width) - width / 2, width // 8 + 2
    drops = np.rint(_SLOPES[:, None] * across[columns]).astype(int)
    votes = np.stack(
        [np.bincount(rows - drop[probe] + spare, minlength=height + 2 * spare) for drop in drops]
    )
    best, slopes = votes.max(0), _SLOPES[votes.argmax(0)]
    cleaned, taken = np.pad(ink, ((reach + 1, reach + 1), (0, 0))), np.zeros(len(best), bool)
    offsets = np.arange(2 * reach + 3)[:, None]
    for middle in np.argsort(-best, kind="stable")[: (best >= 26).sum()]:
        if taken[middle]:
            continue
        taken[max(0, middle - 2 * reach) : middle + 2 * reach + 1] = True
        line = np.rint(middle - spare + slopes[middle] * across).astype(int)
        inside = np.flatnonzero((line >= 0) & (line < height))
        cells = line[inside] + offsets, inside
        band = cleaned[cells]
        strength = band[1:-1].max(0)
        level, edge = np.percentile(strength, 70), max(1, len(strength) // 12)
        if max(np.median(strength[:edge]), np.median(strength[-edge:])) < level / 3:
            continue  # a long stroke, which stops short of both edges
        crossing = np.minimum(*dilated(band[[0, -1]], 0, 2 * reach))
        kept = np.where(band > 1.35 * level, band, np.minimum(band, crossing))
        cleaned[cells[0][1:-1], inside] = kept[1:-1]
    return cleaned[reach + 1 : -reach - 1]


def _main_mark(ink: Array, floor: float) -> Array:
    """The mark that most looks like writing, with the loose strokes near it."""
    cell = max(1, max(ink.shape) // 110)
    # A stroke stands out from what is right beside it, which a shadow does not.
    sharp = ink + dilated(-ink, 2, 2)
    strong, sharp = (dilated(p, cell // 2, cell // 2)[::cell, ::cell] for p in (ink, sharp))
    if not (marked := (strong > floor) & (sharp > floor * 0.8)).any():
        return np.zeros_like(ink)
    labels = labelled(marked & (sharp > 0.3 * np.percentile(sharp[marked], 90)))
    masses = np.bincount(labels.ravel(), (sharp**1.5).ravel())
    rim = np.concatenate([labels[0], labels[-1], labels[:, 0], labels[:, -1]])
    masses[np.unique(rim)] *= 0.1
    masses[0] = 0
    chosen = labels == masses.argmax()
    if chosen.sum() < min(12, max(chosen.shape) / 8):
        return np.zeros_like(ink)  # only specks
    level = np.percentile(strong[chosen], 75)
    worthy = masses > 0.04 * masses.max()
    for _ in range(3):
        gap = max(part.stop - part.start for part in bounds(chosen)) // 4 + 1
        near = np.zeros(len(masses), bool)
        near[labels[dilated(chosen, gap, gap) & (strong > 0.4 * level)]] = True
        chosen |= (near & worthy)[labels]
    # The inside of a broad stroke is not sharp, but it lies between edges that are.
    filled = closed(chosen.astype(np.float32), max(chosen.shape) // 8 + 1) > 0
    chosen = dilated(chosen, 1, 1) | (filled & (strong > 0.7 * level))
    rows, columns = (
        np.minimum((np.arange(n) + cell // 2) // cell, cells - 1)
        for n, cells in zip(ink.shape, chosen.shape, strict=True)
    )
    return np.asarray(ink * chosen[rows][:, columns])
