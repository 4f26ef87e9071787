"""Names for arrays and shapes, and how they are written for people."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Array = NDArray[Any]
"""A NumPy array. In a network it is float32, with the batch first and then the channels."""
Shape = tuple[int, ...]
"""The sizes of one sample, without the batch: `(channels, *space)` or `(features,)`."""

BYTES_PER_VALUE = 4

# glibc hands freed arrays back to the system, and faulting their pages in again can take longer
# than computing them. It keeps blocks as large as any that it has seen freed, up to 32 MiB.
np.empty(33_000_000, np.uint8)


def sealed(values: ArrayLike) -> Array:
    """A read-only float32 view, safe to share between networks, traces and kernels."""
    view = np.asarray(values, np.float32).view()
    view.setflags(False)  # type: ignore[call-arg]  # `write=False` takes thrice as long
    return view


def shorten_buffers() -> None:
    """NumPy copies rows shorter than its buffer before it computes on them, which for a map takes
    as long again. This holds until the `np.errstate` round the call ends."""
    np.setbufsize(512)


def with_batch_last(batch: Array) -> Array:
    """The same batch in the memory order that the built-in layers are quickest on."""
    rows = batch.reshape(len(batch), -1)
    if len(rows) > 1 and rows.shape[1] % 256 == 0:
        # Rows a power of two apart evict each other from the cache, which is five times slower.
        spaced = np.empty((len(rows), rows.shape[1] + 16), rows.dtype)[:, :-16]
        spaced[...] = rows
        rows = spaced
    return np.ascontiguousarray(rows.T).T.reshape(batch.shape)


def shape_text(shape: Iterable[int]) -> str:
    """A shape as the window writes it, such as "8×26×26", for use in messages."""
    return "×".join(map(str, shape))


def compact(count: float) -> str:
    """62192 as '62.2 k'."""
    for unit in ("", " k", " M", " G"):
        if count < 999.5:
            return f"{count:.3g}{unit}"
        count /= 1000
    return f"{count:,.0f} T"


def bytes_text(count: int) -> str:
    return f"{count} B" if count < 1000 else f"{compact(count)}B"


def printable(text: str) -> str:
    """Names come from files, and must not steer a terminal or break a line or an XML file."""
    return text if text.isprintable() else "".join(c if c.isprintable() else " " for c in text)


def cell_name(cell: Shape) -> str:
    axes = {1: ("position",), 2: ("channel", "position"), 3: ("channel", "row", "column")}
    return ", ".join(f"{axis} {i}" for axis, i in zip(axes[len(cell)], cell, strict=True))
