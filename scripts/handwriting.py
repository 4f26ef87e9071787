"""Digits written anew: at another size, place and slant, and with another pen."""

import itertools
import math
from dataclasses import dataclass

import numpy as np

from cnnstudio import Array, InputSpec
from cnnstudio.data.pen import blank, stroked

SIDE = 28
_MIDDLE = (SIDE - 1) / 2
_REACH = 3  # cells; no stroke grows or thins by more
_RIM = 4
_PEN = (1.7, 2.8)  # cells across; the window's pen is 2.3 at any size of digit
_OUTLINE_POINTS = 24


@dataclass(frozen=True)
class Variety:
    """The most that a digit changes. A share `calm` of them changes only a little."""

    sizes: tuple[float, float]
    shift: float
    calm: float
    flags: bool = False  # see `with_flags`


class Writer:
    """Keeps each digit as its distance from the stroke's edge, which stays sharp at any size."""

    def __init__(self, pixels: Array) -> None:
        ink = np.pad(pixels / np.float32(255), [(0, 0), (_RIM, _RIM), (_RIM, _RIM)])
        self._depth = np.where(ink > 0.5, _distance(1 - ink), -_distance(ink))
        self._thickness = 2 * ink.sum((1, 2)) / np.hypot(*np.gradient(ink, axis=(1, 2))).sum((1, 2))
        self._outline = np.array([_outermost(each) for each in pixels], np.float32)

    def write(self, chosen: Array, variety: Variety, rng: np.random.Generator) -> Array:
        count = len(chosen)
        calm = rng.random(count) < variety.calm
        sizes = np.where(calm, rng.uniform(0.85, 1.15, count), rng.uniform(*variety.sizes, count))
        forwards = _slants(count, rng) * sizes[:, None, None]
        outline = forwards @ self._outline[chosen]
        shift = np.where(calm, 2, variety.shift)[:, None]
        # Anywhere that keeps the digit in view.
        least = np.clip(-_MIDDLE - outline.min(2), -shift, shift)
        most = np.clip(_MIDDLE - outline.max(2), -shift, shift)
        offsets = least + (most - least) * np.clip(rng.uniform(-0.1, 1.1, (count, 2)), 0, 1)

        cells = np.indices((SIDE, SIDE), np.float32).reshape(2, -1) - _MIDDLE
        moved = cells - offsets.astype(np.float32)[..., None]
        at = np.linalg.inv(forwards).astype(np.float32) @ moved + _wobbles(count, rng)
        depth = _between_cells(self._depth, chosen, at + _MIDDLE + _RIM)

        own = self._thickness[chosen] * sizes
        has_pen = ~calm & (rng.random(count) < 0.7)
        wanted = np.where(has_pen, rng.uniform(*_PEN, count), own * rng.uniform(0.8, 1.3, count))
        growth = np.clip((wanted - own) / 2, -0.15 * own, (_REACH - 1.5) * sizes)
        scale, level = (each.astype(np.float32)[:, None] for each in (sizes, growth + 0.5))
        return np.asarray(np.clip(depth * scale + level, 0, 1)).reshape(count, 1, SIDE, SIDE)


def with_flags(pixels: Array, labels: Array, rng: np.random.Generator) -> Array:
    """Every fourth 1 gets an upstroke. Much of the world writes one, but MNIST's writers seldom."""
    spec, flagged = InputSpec(shape=(1, SIDE, SIDE)), pixels.copy()
    for index in np.flatnonzero(labels == 1)[::4]:
        inked = np.argwhere(pixels[index] > 127)
        row, column = inked[inked[:, 0] <= inked[0, 0] + 1].mean(0) + 0.5
        length, slope = rng.uniform(4, 9), math.radians(rng.uniform(25, 50))
        tip = row + length * math.sin(slope), column - length * math.cos(slope)
        flag = stroked(blank(spec), spec, (row, column), tip, erase=False).values[0]
        flagged[index] = np.maximum(pixels[index], 255 * flag)
    return flagged


def _distance(ink: Array) -> Array:
    """How far each cell's middle is from the ink's edge. A grey cell is partly covered."""
    to_edge = np.where(ink > 0.1, 0.5 - ink, np.float32(_REACH))
    nearest = to_edge.copy()
    solid = np.where(ink > 0.5, to_edge, np.float32(_REACH))
    for step in itertools.product(range(-_REACH, _REACH + 1), repeat=2):
        np.minimum(nearest, np.roll(solid, step, (1, 2)) + math.hypot(*step), out=nearest)
    return nearest


def _outermost(pixels: Array) -> Array:
    """The inked cells that lie farthest in each direction, as rows and columns from the middle."""
    inked = np.argwhere(pixels > 127) - _MIDDLE
    angles = np.linspace(0, 2 * np.pi, _OUTLINE_POINTS, endpoint=False)
    return np.asarray(inked[(inked @ [np.sin(angles), np.cos(angles)]).argmax(0)].T)


def _slants(count: int, rng: np.random.Generator) -> Array:
    """Matrices that turn, lean, and widen or narrow."""
    turn, lean = rng.normal(0, 0.14, count), rng.normal(0, 0.15, count)
    width = np.exp(rng.normal(0, 0.16, count))
    rows = [[np.cos(turn), -np.sin(turn) * width], [np.sin(turn) + lean, np.cos(turn) * width]]
    return np.moveaxis(np.array(rows), -1, 0)


def _wobbles(count: int, rng: np.random.Generator) -> Array:
    """Smooth random displacements, as of an unsteady hand."""
    knots = np.linspace(0, SIDE - 1, 6)
    bumps = np.exp(-(((np.arange(SIDE)[:, None] - knots) / 4.5) ** 2)).astype(np.float32)
    pushes = rng.standard_normal((count, 2, len(knots), len(knots)), np.float32)
    strengths = 1.2 * rng.random((count, 1, 1), np.float32)
    return np.asarray(strengths * (bumps @ pushes @ bumps.T).reshape(count, 2, -1))


def _between_cells(planes: Array, chosen: Array, at: Array) -> Array:
    side = planes.shape[1]
    at = np.clip(at, 0, side - 1.001)
    whole = np.floor(at)
    down, across = (at - whole).swapaxes(0, 1)
    corners = (whole[:, 0] * side + whole[:, 1]).astype(np.intp) + chosen[:, None] * side**2
    a, b, c, d = (planes.take(corners + by) for by in (0, 1, side, side + 1))
    upper, lower = a + (b - a) * across, c + (d - c) * across
    return np.asarray(upper + (lower - upper) * down)
