"""A convolution with its activation and its pooling, as one function.

It copies the patches under a few output cells side by side (im2col, a little at a time). The inner
loop then multiplies four patches by two filters, and keeps the eight sums in registers.
"""

import math
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.operators.nodes import Node
from cnnstudio.formats.c.call import INT8, Call, Names, bytes_of, in_maps, type_of
from cnnstudio.formats.c.pooling import mean_of
from cnnstudio.formats.c.taps import Taps
from cnnstudio.formats.c.text import (
    MOST_UNROLLED,
    Lines,
    flat,
    grouped,
    in_runs,
    indented,
    loops,
    plus,
    times,
    unrolled,
)
from cnnstudio.formats.c.weighted import Linear

_CELLS, _FILTERS = 4, 2  # of the inner loop
_MOST_CELLS = 16  # whose patches are held at once


def can_pool(layer: Linear, pool: Node) -> bool:
    """Windows that neither overlap nor reach padding can be pooled as their cells are made."""
    if pool.kind not in ("MaxPool", "AveragePool"):
        return False
    window = pool.settings["window"]
    is_tiled = window.size == window.stride == window.span
    is_tiled = is_tiled and not Taps(window, layer.y.shape[2:]).reaches_padding
    fused = Convolution(replace(layer, y=pool.output), pool)
    more_scratch = fused.scratch_bytes - Convolution(layer).scratch_bytes
    return is_tiled and fused.cells <= _MOST_CELLS and more_scratch < bytes_of(layer.y)


@dataclass
class Convolution:
    layer: Linear
    pool: Node | None = None
    places: tuple[range, ...] = ()  # of its outputs along each axis, if it makes only some

    def __post_init__(self) -> None:
        layer = self.layer
        assert layer.window
        self.taps = Taps(layer.window, layer.x.shape[2:])
        self.is_int8 = layer.x.dtype == INT8
        # The largest sum gives the largest output, so only that one need be finished.
        self.pools_first = bool(self.pool and self.pool.kind == "MaxPool" and layer.keeps_order)
        self.channels, self.filters = layer.kernel_shape[1], layer.y.shape[1] // layer.groups
        self.terms = math.prod(layer.kernel_shape[1:])
        self.depth = self.terms + self.terms % 2 * self.is_int8  # integers go in pairs
        self.pooled = self.pool.settings["window"].size if self.pool else (1,) * (layer.y.ndim - 2)
        self.area = math.prod(self.pooled)  # cells that are pooled into one output
        self.cells = math.lcm(self.area, _CELLS)  # whose patches are held at once
        self.space = tuple(map(len, self.places)) or layer.y.shape[2:]
        self.outputs = math.prod(self.space)
        self.at_once = min(self.cells // self.area, self.outputs)  # outputs of those cells

    @property
    def scratch_bytes(self) -> int:
        return self.cells * self.depth * self.layer.operand_bytes

    @cached_property
    def call(self) -> Call:
        layer = self.layer
        pairs = layer.groups * -(-self.filters // _FILTERS)
        kernel = layer.weights((pairs, self.depth, _FILTERS), self._arranged)
        return Call(
            layer.blocks,
            layer.operators + (f", {self.pool.kind}" if self.pool else ""),
            {layer.x: "", kernel: kernel.weight, **layer.by_filter},
            layer.y,
            lambda names: self._body(names, names[layer.x], names[kernel]),
            self._instructions(),
            400
            + 650 * self.is_int8
            + 300 * self.taps.reaches_padding
            + 6 * min(self.terms, MOST_UNROLLED),
            self.scratch_bytes,
        )

    def _arranged(self, kernel: Array) -> Array:
        """Two filters at a time, term by term. A term's place is its step, then its channel."""
        rows = np.moveaxis(kernel, 1, -1).reshape(self.layer.groups, self.filters, self.terms)
        rows = np.pad(rows, [(0, 0), (0, self.filters % _FILTERS), (0, self.depth - self.terms)])
        return rows.reshape(-1, _FILTERS, self.depth).transpose(0, 2, 1)

    def _body(self, names: Names, x: str, kernel: str) -> Lines:
        layer, outputs, at_once = self.layer, self.outputs, self.at_once
        is_tiny = self.cells * self.terms <= MOST_UNROLLED
        step = [
            *(unrolled if is_tiny else loops)(["cell"], [self.cells], self._gather(x)),
            f"for (long filter = 0; filter < {self.filters}; filter += {_FILTERS}) {{",
            *indented(self._multiply(names, kernel)),
            "}",
        ]
        step = loops(["group" if layer.groups > 1 else "0"], [layer.groups], step)
        return [
            f"{layer.operand_type} *const patches = ({layer.operand_type} *)scratch;",
            *in_runs("at", outputs, at_once, step),
        ]

    def _gather(self, x: str) -> Lines:
        """Copies the patch of one cell of the convolution."""
        layer, taps, width = self.layer, self.taps, self.space[-1]
        output = "cell" if self.area == 1 else f"cell / {self.area}"
        if self.at_once * self.area < self.cells:
            output = f"{grouped(output)} % {self.at_once}"
        cells, inner = ["output"], [f"cell % {self.area}"]
        if len(self.pooled) == 2:
            cells = [f"output / {width}", f"output % {width}"]
            inner = [f"cell / {self.pooled[1]} % {self.pooled[0]}", f"cell % {self.pooled[1]}"]
        axes = zip(cells, self.pooled, inner, strict=True)
        cells = [plus(times(cell, size), within if size > 1 else 0) for cell, size, within in axes]
        lane = times(f"cell % {_CELLS}" if self.cells > _CELLS else "cell", 1 + self.is_int8)
        start = f"cell / {_CELLS} * {_CELLS * self.depth}" if self.cells > _CELLS else 0
        is_short = self.terms <= MOST_UNROLLED
        copy = self._copy(x)
        whole = (unrolled if is_short else loops)(taps.steps, taps.window.size, copy)
        lines = [
            f"const long output = at + {output};",
            *taps.corner(cells),
            f"{layer.operand_type} *const patch = {plus('patches', start, lane)};",
        ]
        if not taps.reaches_padding:
            return lines + whole
        blank = f"patch[{self._slot('k')}] = {layer.padding}; /* padding */"
        edge = [*taps.bounds(), *unrolled(["k"], [self.terms], [blank], 8), *taps.on_the_map(copy)]
        return [
            *lines,
            f"if ({taps.inside_test}) {{",
            *indented(whole),
            "} else {",
            *indented(edge),
            "}",
        ]

    def _slot(self, term: str) -> str:
        """The four patches are interleaved: floats one by one, and integers in pairs."""
        if not self.is_int8:
            return times(term, _CELLS)
        return f"({term} >> 1) * {2 * _CELLS} + ({term} & 1)"

    def _copy(self, x: str) -> Lines:
        """The channels at one step of the window."""
        layer, taps, channels = self.layer, self.taps, self.channels
        first = times("group", channels) if layer.groups > 1 else "0"
        step = flat(taps.steps, taps.window.size)
        gap = 1 if self.is_int8 else math.prod(taps.space)
        source = f"{x} + {in_maps(layer.x, first, taps.cell)}"
        lines = [f"const {type_of(layer.x)} *const from = {source};"]
        most = MOST_UNROLLED if self.terms <= MOST_UNROLLED else 8
        if self.is_int8 and channels % 2 == 0:
            pair = [
                f"to[{plus(times('c', 2 * _CELLS), n)}] = from[{plus('c * 2', n)}];" for n in (0, 1)
            ]
            return [
                *lines,
                f"wide *const to = {plus('patch', times(step, channels * _CELLS))};",
                *unrolled(["c"], [channels // 2], pair, most // 2),
            ]
        c = "c" if channels > 1 else "0"
        one = [
            f"const long k = {plus(times(step, channels), c)};",
            f"patch[{self._slot('k')}] = from[{times(c, gap)}];",
        ]
        return lines + unrolled([c], [channels], one, most)

    def _multiply(self, names: Names, kernel: str) -> Lines:
        """All that is done for two filters."""
        layer, quads = self.layer, self.cells // _CELLS
        padded = self.filters + self.filters % _FILTERS
        row = plus(times("group", padded) if layer.groups > 1 else 0, "filter")
        quad = "quad" if quads > 1 else "0"
        sums = plus("sums", times(quad, _CELLS * _FILTERS))
        patches = plus("patches", times(quad, _CELLS * self.depth))
        arguments = f"{sums}, {patches}, {kernel} + {times(row, self.depth)}"
        product = f"multiply_floats({arguments}, {self.depth});"
        product = f"multiply_int8_{self.depth}({arguments});" if self.is_int8 else product
        own = plus(times("group", self.filters) if layer.groups > 1 else 0, "filter + f")
        n = "n" if self.at_once > 1 else "0"
        target = f"y[{in_maps(layer.y, 'channel', self._place(plus('at', n)))}]"
        each = [
            *([f"if (filter + f == {self.filters}) break;"] * (self.filters % _FILTERS)),
            f"const long channel = {own};",
            *layer.begin(names, "channel"),
            *unrolled([n], [self.at_once], self._finish(times(n, self.area), target)),
        ]
        return [
            f"{layer.sum_type} sums[{self.cells * _FILTERS}];",
            *loops([quad], [quads], [product]),
            *unrolled(["f"], [_FILTERS], each, _FILTERS if self.is_int8 else 1),
        ]

    def _place(self, output: str) -> str:
        if not self.places:
            return output
        cells = [f"{grouped(output)} {sign} {self.space[-1]}" for sign in "/%"]
        axes = zip(cells if len(self.places) == 2 else [output], self.places, strict=True)
        return flat([plus(times(at, r.step), r.start) for at, r in axes], self.layer.y.shape[2:])

    def _finish(self, first: str, target: str) -> Lines:
        """One output, from the sums of the cells that are pooled into it."""
        layer, kind = self.layer, self.layer.sum_type
        cells = first, plus(first, "m")
        start, other = (f"sums[{plus(times(cell, _FILTERS), 'f')}]" for cell in cells)
        if self.pool is None:
            return layer.finish(start, target)
        if self.pools_first:
            return [
                f"{kind} best = {start}; /* pooling first leaves fewer to finish */",
                *unrolled(["m"], [self.area], [f"if ({other} > best) best = {other};"]),
                *layer.finish("best", target),
            ]
        value = layer.finish(other, f"const {kind} value")
        if self.pool.kind == "MaxPool":
            initial, step, result = "-INFINITY", "if (value > pooled) pooled = value;", "pooled"
        else:
            initial, step = "0", "pooled += value;"
            result = mean_of("pooled", str(self.area), self.is_int8)
        each = loops(["m"], [self.area], [*value, step])
        return [f"{kind} pooled = {initial};", *each, f"{target} = {result};"]

    def _instructions(self) -> int:
        """An estimate for a Cortex-M4, which the tests hold to QEMU's count."""
        layer, inside = self.layer, self.taps.share_inside()
        steps = math.prod(self.taps.window.size)
        copy = 2 * self.terms if self.terms <= MOST_UNROLLED else 2.5 * self.terms + 12 * steps
        edge = 25 + self.terms + math.prod(self.taps.mean_steps()) * (6 + 2.5 * self.channels)
        gather = 14 + 6 * self.taps.reaches_padding + inside * copy + (1 - inside) * edge
        product = 11 + 6.75 * self.depth if self.is_int8 else 22 + 17 * self.depth
        finish = layer.finish_cost + 3 * bool(self.places)
        finish += (self.area - 1) * (4 if self.pools_first else 7 + layer.finish_cost)
        by_pair = self.cells // _CELLS * product + _FILTERS * (12 + self.at_once * finish)
        step = self.cells * gather + -(-self.filters // _FILTERS) * by_pair
        return round(step * layer.groups * -(-self.outputs // self.at_once))
