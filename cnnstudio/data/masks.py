"""Masks: pictures or arrays in which each cell holds the code of its class."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.data.images import opened_upright

MOST_CLASSES = 256
_COLOUR = 1 << 24  # added to a packed colour, to tell it from a grey level
_NEAR = 32  # grey levels, by which JPEG and smooth edges miss black or white
_FEW = 32


@dataclass(frozen=True, eq=False)
class Legend:
    """The codes that a set's masks use, in the order of their classes."""

    codes: Array
    is_blurred: bool = False  # black and white, with other greys along the edges

    @property
    def classes(self) -> tuple[str, ...]:
        return tuple(
            f"#{code - _COLOUR:06x}" if code >= _COLOUR else str(code) if code else "background"
            for code in self.codes.tolist()
        )

    def classes_in(self, mask: Array) -> Array:
        if self.is_blurred:
            return np.asarray(_green(mask) >= 128, np.uint8)
        return np.searchsorted(self.codes, mask).clip(0, len(self.codes) - 1).astype(np.uint8)


def read_mask(path: Path, name: str) -> Array:
    """(1, height, width) codes: grey levels, a palette's indices, or colours."""
    with opened_upright(path, name) as (image, _):
        if len(image.getbands()) == 1:
            return np.asarray(image.convert("L") if image.mode == "1" else image)[None]
        red, green, blue, alpha = np.moveaxis(np.asarray(image.convert("RGBA"), np.int32), -1, 0)
    packed = _COLOUR + (red << 16 | green << 8 | blue)
    return np.asarray(np.where((red == green) & (red == blue), red, packed) * (alpha > 0))[None]


def legend_of(masks: Iterable[Array]) -> Legend | None:
    """None if they hold too many values, or fractions, to be masks."""
    codes: Array = np.zeros(0, np.int64)
    cells = near = white = 0
    for mask in masks:
        found, counts = np.unique(mask, return_counts=True)
        if (found % 1).any():
            return None
        found = found.astype(np.int64)
        codes = np.union1d(codes, found)[: MOST_CLASSES + 1]
        is_white = np.abs(_green(found) - 255) < _NEAR
        cells, white = cells + mask.size, white + counts[is_white].sum()
        near += counts[is_white | (np.abs(_green(found)) < _NEAR)].sum()
    # Class numbers lie near black too, but leave the levels near white unused.
    has_light_greys = len(codes) > MOST_CLASSES or ((codes > 255 - _NEAR) & (codes < 255)).sum() > 2
    if has_light_greys and white and near > 0.9 * cells:
        return Legend(np.array([0, 255]), is_blurred=True)
    return Legend(codes) if len(codes) <= MOST_CLASSES else None


def is_plain(legend: Legend | None) -> bool:
    """Whether it has so few codes that it is hardly a picture's."""
    return legend is not None and not legend.is_blurred and len(legend.codes) <= _FEW


def checked(legend: Legend | None, name: str) -> Legend:
    if legend is None:
        raise StudioError(
            f"The targets of {name} are no masks: they hold fractions, or more than "
            f"{MOST_CLASSES} values. Set task to maps."
        )
    return legend


def _green(codes: Array) -> Array:
    """A grey level, or what stands for it in a colour."""
    whole = codes.astype(np.int64)
    return np.where(whole >= _COLOUR, whole >> 8 & 255, whole)
