"""Which sizes of matrix product BLAS is quickest at. They change the speed, not the result.

BLAS usually copies both matrices into a layout of its own first. With AVX-512, OpenBLAS has
routines for small products that do not, and are up to twice as quick. So a larger product is
cut into small ones: into pieces along its columns, and into bands along its rows.
"""

import os
from typing import NamedTuple

import numpy as np

_BUILD = np.show_config("dicts")
_HAS_SMALL_ROUTINES = (
    "openblas" in _BUILD["Build Dependencies"]["blas"]["name"]
    and bool({"X86_V4", "AVX512_SKX"} & set(_BUILD["SIMD Extensions"].get("found", ())))
    and "OPENBLAS_CORETYPE" not in os.environ
)
# In multiply-accumulates. Other OpenBLAS routines share more than 2¹⁹ out among threads, at a loss.
_SMALL_PRODUCT = 1_000_000 if _HAS_SMALL_ROUTINES else 500_000
_SMALL_RESULT = 1200  # values, where the product sums along the rows of both matrices
_WORTH_THREADS = 50_000_000  # multiply-accumulates; BLAS shares out only products that are large
_MOST_COLUMNS = 960  # at 1024, all rows of a matrix fall on the same few cache lines
_FEWEST_ROWS = 8


class Sizes(NamedTuple):
    fewest_columns: int  # with fewer, calls cost more than is saved by copying less
    most_columns: int
    bands: int = 1


_LARGE = Sizes(200, _MOST_COLUMNS)


def for_outputs(filters: int, depth: int, columns: int, batch: int, groups: int) -> Sizes:
    """For (filters × depth) times (depth × columns). Bands divide the filters."""
    if batch == 1 and filters >= 64 and groups * filters * depth * columns > _WORTH_THREADS:
        return Sizes(3200, 3200)
    if (most := _SMALL_PRODUCT // (filters * depth)) >= 64:
        return Sizes(32 if filters > 1 else 48, min(most, _MOST_COLUMNS))
    bands = _bands(filters, _SMALL_PRODUCT // (max(64, batch) * depth))
    return Sizes(32, 64, bands) if bands else _LARGE


def for_gradients(filters: int, depth: int) -> Sizes:
    """For (depth × columns) times (columns × filters). Bands divide the depth."""
    if bands := _bands(depth, _SMALL_RESULT // filters):
        return Sizes(128, min(_SMALL_PRODUCT * bands // (filters * depth), _MOST_COLUMNS), bands)
    return _LARGE


def _bands(rows: int, most: int) -> int:
    """The fewest equal bands of up to `most` rows, or 0 if there are none worth having."""
    if rows <= most:
        return 1
    heights = range(most, _FEWEST_ROWS - 1, -1) if _HAS_SMALL_ROUTINES else ()
    return next((rows // height for height in heights if rows % height == 0), 0)
