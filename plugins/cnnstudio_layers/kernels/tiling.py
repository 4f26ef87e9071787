"""Where a convolution's patches lie in memory. Only sizes are worked out here, once a shape.

The output is cut into pieces, each the result of one matrix product. A tile is as many
pieces as stay in the processor's cache, done in one call.

The plain way copies each patch into a column (im2col). `by_row` copies along the width only, K
times in place of K² (Cho and Brand, "MEC", 2017): the patches of an output row are then K
neighbouring rows of that copy, which a view gives for nothing.
"""

import math
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from cnnstudio import Array, Shape, Window
from cnnstudio.fast import item_type
from cnnstudio_layers.kernels.gemm_sizes import for_gradients, for_outputs

_TILE_VALUES = 600_000


class View(NamedTuple):
    shape: Shape
    offset: int  # in bytes, as the strides are
    strides: Shape

    @classmethod
    def of(cls, offset: int, *axes: tuple[int, int]) -> "View":
        """From each axis's length and stride."""
        shape, strides = zip(*axes, strict=True)
        return cls(shape, offset, strides)


class Tile(NamedTuple):
    """Both methods take arrays (channels, *space, batch) without gaps, and give stacks of
    matrices: (group, piece across, piece down, band, a matrix's rows, its columns)."""

    gathered: View
    run: np.dtype[Any]
    matrices: View
    results: View

    def patches(self, padded: Array) -> Array:
        """A column for each output cell, which holds the input cells that it reads."""
        shape, offset, strides = self.gathered
        copy = np.ascontiguousarray(np.ndarray(shape, self.run, padded, offset, strides))
        shape, offset, strides = self.matrices
        return np.ndarray(shape, padded.dtype, copy, offset, strides)

    def outputs(self, y: Array) -> Array:
        """A view with the same columns, and a row for each filter."""
        shape, offset, strides = self.results
        return np.ndarray(shape, y.dtype, y, offset, strides)


class Tiling(NamedTuple):
    padded: Shape  # like `output`, with the batch last
    inside: tuple[slice, ...] | None  # where the input lies, if there is padding round it
    output: Shape
    result: Shape  # the output with the batch first
    matrix: Shape  # of the kernel, to multiply a tile's patches with
    is_whole: bool  # one plain product does it all, and its tile's patches are one matrix
    by_row: bool  # a patch is then ordered (row, channel, column), not (channel, row, column)
    tiles: list[Tile]


@lru_cache(1024)
def tiling(
    shape: Shape, filters: int, groups: int, window: Window, item: int, summing: bool = False
) -> Tiling:
    """For a batch of `shape` with `item` bytes a value. `summing` is for the kernel's gradient."""
    batch, channels, space = shape[0], shape[1], shape[2:]
    padded, output = window.padded(space), window.positions(space)
    # A signal is an image of height 1.
    (height, width), (rows, columns) = (1, *padded)[-2:], (1, *output)[-2:]
    (kh, kw), (sh, sw) = (1, *window.size)[-2:], (1, *window.stride)[-2:]
    dh, dw = (1, *window.dilation)[-2:]
    each, made = channels // groups, filters // groups
    depth = each * kh * kw

    total = rows * columns * batch
    fewest, most, bands = (
        for_gradients(made, depth) if summing else for_outputs(made, depth, total, batch, groups)
    )
    filter_bands, depth_bands = (1, bands) if summing else (bands, 1)
    by_row = kh > sh and 1 in (sh, dh) and columns * batch >= fewest
    by_row = by_row and total >= 8 * made  # or reordering the kernel costs more than it saves
    wide = _even(columns, most // batch)
    high = 1 if by_row or wide < columns else _even(rows, most // (columns * batch))
    apart = dh if by_row else 1  # dilated rows share their input with every dh-th row only

    band, few = depth // depth_bands, made // filter_bands
    cell = batch * item  # this and the next four are in bytes
    line, out_line = width * cell, columns * cell
    plane, out_plane = height * line, rows * out_line
    copied = channels * kw * (sh if by_row else kh) * high * wide * batch
    pieces = max(1, _TILE_VALUES // copied)
    down = min(-(-rows // (high * apart)), max(pieces, 2 * kh) if by_row else pieces)

    def tile(top: int, ny: int, h: int, left: int, nx: int, w: int) -> Tile:
        """`ny` by `nx` pieces of `h` by `w` cells each, from this corner of the output."""
        count = h * w * batch  # a piece's columns
        row = count * item
        if by_row:
            lines = (ny - 1) * sh + kh
            patch = [(lines, apart * line), (each, plane), (kw, dw * cell)]
            downwards, rightwards = sh * each * kw * row, lines * each * kw * row
        else:
            patch = [(ny, h * sh * line), (each, plane), (kh, dh * line), (kw, dw * cell)]
            patch.append((h, sh * line))
            downwards, rightwards = depth * row, ny * depth * row
        run, runs = (w * cell, 1) if sw == 1 else (cell, w)
        source = [(groups, each * plane), (nx, w * sw * cell), *patch, (runs, sw * cell)]
        stack = [(groups, nx * rightwards), (nx, rightwards), (ny, downwards)]
        stack += [(depth_bands, band * row), (band, row), (count, item)]
        target = [(groups, made * out_plane), (nx, w * cell), (ny, h * apart * out_line)]
        target += [(filter_bands, few * out_plane), (few, out_plane), (count, item)]
        return Tile(
            View.of(top * sh * line + left * sw * cell, *source),
            item_type(run),
            View.of(0, *stack),
            View.of(top * out_line + left * cell, *target),
        )

    tiles = [
        tile(first + top * apart, ny, h, *across)
        for first in range(min(apart, rows))
        for top, ny, h in _cuts(math.ceil((rows - first) / apart), high, down)
        for across in _cuts(columns, wide, max(1, pieces // down))
    ]
    if is_whole := (groups, bands, high, wide) == (1, 1, rows, columns) and not (by_row or summing):
        shape, _, strides = tiles[0].matrices
        tiles = [tiles[0]._replace(matrices=View(shape[4:], 0, strides[4:]))]
    inside = (slice(None), *(slice(b, b + n) for b, n in zip(window.before, space, strict=True)))
    return Tiling(
        (channels, *padded, batch),
        None if padded == space else inside,
        (filters, *output, batch),
        (batch, filters, *output),
        (filters, depth) if is_whole else (groups, 1, 1, filter_bands, few, depth),
        is_whole,
        by_row,
        tiles,
    )


def _even(total: int, most: int) -> int:
    """The size of the fewest, most equal parts."""
    return math.ceil(total / math.ceil(total / max(most, 1)))


def _cuts(total: int, size: int, most: int) -> Iterator[tuple[int, int, int]]:
    """Runs of up to `most` parts, each as (start, parts, size). A smaller last part is its own."""
    whole, rest = divmod(total, size)
    for first in range(0, whole, most):
        yield first * size, min(most, whole - first), size
    if rest:
        yield total - rest, 1, rest
