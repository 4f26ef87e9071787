"""A dense layer with its activation. Each input is loaded once for several units."""

import math

from cnnstudio.core.arrays import Array
from cnnstudio.formats.c.call import INT8, Call, Integers, Names, size_of, type_of
from cnnstudio.formats.c.text import (
    Lines,
    in_runs,
    indented,
    loops,
    plus,
    run_length,
    times,
    unrolled,
)
from cnnstudio.formats.c.weighted import Linear


def is_dense(layer: Linear) -> bool:
    """A convolution whose one window is the whole input is a dense layer too."""
    if (window := layer.window) is None:
        return True
    space = layer.x.shape[2:] or (1,)
    return layer.groups == 1 and window.size == window.span == window.padded(space) == space


def dense(layer: Linear) -> Call:
    x, y, units = layer.x, layer.y, layer.kernel_shape[0]
    inputs, rows = math.prod(layer.kernel_shape[1:]), size_of(y) // units
    at_once = run_length(units)
    in_fours = inputs // 4 * (x.dtype == INT8)

    def arranged(matrix: Array) -> Array:
        """The columns follow the input's order, so that Flatten has nothing to move."""
        channels = x.channels if isinstance(x, Integers) else 1
        return matrix.reshape(units, channels, -1).transpose(0, 2, 1)

    matrix = layer.weights((units, inputs), arranged)

    def body(names: Names) -> Lines:
        row = "row" if rows > 1 else "0"
        source, products = names[x], []
        if in_fours:
            add = f"sums[n] = add_four(sums[n], {source} + i * 4, w + n * {inputs} + i * 4);"
            products += loops(["i"], [in_fours], unrolled(["n"], [at_once], [add]))
        if 4 * in_fours < inputs:
            value = f"{source}[{plus(times(row, inputs), 'i')}]"
            weight = f"w[n * {inputs} + i]"
            add = f"sums[n] = multiply_add({value}, {weight}, sums[n]);"
            add = f"sums[n] += {value} * {weight};" if x.dtype == INT8 else add
            head = f"for (long i = {4 * in_fours}; i < {inputs}; i++) {{"
            products += [head, *indented(unrolled(["n"], [at_once], [add])), "}"]
        target = f"y[{plus(times(row, units), 'unit + n')}]"
        finish = [*layer.begin(names, "unit + n"), *layer.finish("sums[n]", target)]
        step = [
            f"const {type_of(x)} *const w = {names[matrix]} + unit * {inputs};",
            f"{layer.sum_type} sums[{at_once}] = {{0}};",
            *products,
            *loops(["n"], [at_once], finish),
        ]
        return loops([row], [rows], in_runs("unit", units, at_once, step))

    products = in_fours * (6 + 5.5 * at_once) + (inputs - 4 * in_fours) * (4 + 2.2 * at_once)
    step = 15 + products + at_once * (layer.finish_cost + 8)
    reads = {x: "", matrix: matrix.weight, **layer.by_filter}
    instructions = round(rows * -(-units // at_once) * step)
    return Call(layer.blocks, layer.operators, reads, y, body, instructions, 260)
