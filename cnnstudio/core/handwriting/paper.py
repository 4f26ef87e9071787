"""Telling handwriting from what it is written on: shadows, ruled lines, specks and the table."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from cnnstudio.core.arrays import Array
from cnnstudio.core.handwriting.masks import closed, dilated, extended, extent, labelled
from cnnstudio.core.resizing import median, rescaled, resized

_FAINTEST = 0.04  # ink takes at least this share of the paper's brightness
_SLOPES = np.linspace(-0.25, 0.25, 101)  # of ruled lines: up to 14 degrees


def is_dark_on_light(grey: Array) -> bool:
    """Whether the marks are darker than their surroundings, as ink is and chalk is not."""
    small = _shrunk(grey, 160)
    coarse = extended(_shrunk(small, 20), 6)
    windows = sliding_window_view(coarse, (13, 13))
    around = median(windows.reshape(*windows.shape[:2], -1))
    vote = 0.0
    for plane, radius in ((small, max(1, max(small.shape) // 10)), (grey, 2)):  # broad, then fine
        lighter, darker = closed(plane, radius), -closed(-plane, radius)
        # The two agree on a shadow's or a table's edge, and differ only where there are marks.
        marks = lighter - darker
        marks = np.maximum(marks - median(marks[::2, ::2].ravel()) - _FAINTEST / 3, 0)
        usual = resized(around[None], *plane.shape)[0]
        vote += float((marks**2 * (np.abs(darker - usual) - np.abs(lighter - usual))).sum())
    # Where there is little to go by, a light surface is paper.
    return vote + 0.002 * (float(median(small.ravel())) - 0.3) > 0


def handwriting(grey: Array) -> Array:
    """The strength of the dark ink in the main mark, and zero everywhere else."""
    side = max(grey.shape)
    paper = closed(grey, max(2, side // 8))
    ink = (paper - grey) / np.maximum(paper, max(0.1, 0.7 * float(median(paper[::4, ::4].ravel()))))
    # Noise lifts the paper's estimate. Both figures hold even if a third of the picture is ink.
    low, usual = np.percentile(ink[::3, ::3], (16, 50))
    ink = np.maximum(ink - np.float32(usual), 0)
    floor = max(_FAINTEST, 4 * float(usual - low))
    if side >= 100:
        ink = _unruled(_unruled(ink).T).T
    return _main_mark(ink, floor)


def _shrunk(plane: Array, side: int) -> Array:
    return rescaled(plane, min(1, side / max(plane.shape)))


def _unruled(ink: Array) -> Array:
    """Without the thin, straight lines that run from the left edge to the right."""
    reach = max(2, round(max(ink.shape) / 170))
    lines, darkest = _straight_lines(ink, reach), ink.max()
    cleaned = np.pad(ink, ((reach + 1, reach + 1), (0, 0)))
    for rows, columns in lines:
        rows = rows + np.arange(2 * reach + 3)[:, None]
        band = cleaned[rows, columns]
        strength = band[1:-1].max(0)
        level, edge = np.percentile(strength, 70), max(1, len(strength) // 12)
        stops_short = max(np.median(strength[:edge]), np.median(strength[-edge:])) < level / 3
        if stops_short or (len(lines) < 4 and level > 0.7 * darkest):
            continue  # a long stroke, such as the top of a closely cropped 7
        crossing = np.minimum(*dilated(band[[0, -1]], 0, 2 * reach))
        kept = np.where(band > 1.35 * level, band, np.minimum(band, crossing))
        cleaned[rows[1:-1], columns] = kept[1:-1]
    return cleaned[reach + 1 : -reach - 1]


def _straight_lines(ink: Array, reach: int) -> list[tuple[Array, Array]]:
    """The rows and columns of each ridge that crosses most of the picture: a Hough transform."""
    height, width = ink.shape
    columns = np.linspace(0, width - 1, 40).astype(int)
    probes = np.pad(ink[:, columns], ((reach + 1, reach + 1), (0, 0)), "edge")
    beside = np.maximum(probes[: -2 * reach - 2], probes[2 * reach + 2 :])
    rows, probe = np.nonzero(dilated(ink[:, columns] - beside > 0.025, 1, 0))
    across, spare = np.arange(width) - width / 2, width // 8 + 2
    middles = np.arange(-spare, height + spare)
    votes = np.zeros((len(_SLOPES), len(middles)), int)
    for tally, drop in zip(
        votes, np.rint(_SLOPES[:, None] * across[columns]).astype(int), strict=True
    ):
        tally += np.bincount(rows - drop[probe] + spare, minlength=len(middles))
        # A line that leaves by the top or the bottom crosses fewer probes.
        first, last = np.searchsorted(np.sort(drop), [-middles, height - middles])
        tally[tally < np.maximum(0.65 * (last - first), 4)] = 0
    best, slopes, lines = votes.max(0), _SLOPES[votes.argmax(0)], []
    while best[at := int(best.argmax())]:
        best[max(0, at - 2 * reach) : at + 2 * reach + 1] = 0
        line = np.rint(middles[at] + slopes[at] * across).astype(int)
        if len(inside := np.flatnonzero((line >= 0) & (line < height))):
            lines.append((line[inside], inside))
    return lines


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
    if not masses.any() or extent(chosen) < min(5, max(chosen.shape) / 8):
        return np.zeros_like(ink)  # only specks
    level = float(np.percentile(strong[chosen], 75))
    chosen = _with_loose_strokes(chosen, labels * (strong > 0.4 * level))
    # The inside of a broad stroke is not sharp, but it lies between edges that are.
    filled = closed(chosen.astype(np.float32), max(chosen.shape) // 8 + 1) > 0
    chosen = dilated(chosen, 1, 1) | (filled & (strong > 0.7 * level))
    if _is_trick_of_light(ink[::cell, ::cell], chosen, level):
        return np.zeros_like(ink)
    rows, columns = (
        np.minimum((np.arange(n) + cell // 2) // cell, cells - 1)
        for n, cells in zip(ink.shape, chosen.shape, strict=True)
    )
    return np.asarray(ink * chosen[rows][:, columns])


def _with_loose_strokes(chosen: Array, labels: Array) -> Array:
    """Joined by the long marks nearby, and by the short ones that almost touch it."""
    for _ in range(3):
        size = extent(chosen)
        for gap, shortest in ((size // 4 + 1, size / 5), (size // 16 + 1, 0)):
            near = np.bincount(labels[dilated(chosen, gap, gap) & ~chosen], minlength=1)
            near[0] = 0
            for label in np.argsort(-near)[: min(20, np.count_nonzero(near))]:
                if extent(mark := labels == label) > shortest:
                    chosen = chosen | mark
    return chosen


def _is_trick_of_light(ink: Array, mark: Array, level: float) -> bool:
    """Whether a faint mark fades out on one side, or lies along the picture's edge."""
    beside = ink[dilated(mark, 1, 1) & ~mark]
    if level < 0.4 and len(beside) and np.percentile(beside, 80) > 0.35 * level:
        return True
    down, across = (n // 10 + 1 for n in mark.shape)
    return bool(level < 0.2 and mark[down:-down, across:-across].sum() < 0.25 * mark.sum())
