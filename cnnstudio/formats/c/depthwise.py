"""A convolution in which each filter reads one channel.

Each channel is first copied into a padded plane. So no loop tests for padding, and the output may
overwrite the input. A few neighbours in a row are made at once, and share what is loaded.
"""

import math

from cnnstudio.formats.c.call import INT8, Call, Names, in_maps
from cnnstudio.formats.c.taps import CELLS, STEPS
from cnnstudio.formats.c.text import (
    MOST_UNROLLED,
    Lines,
    flat,
    in_runs,
    loops,
    plus,
    run_length,
    times,
    unrolled,
)
from cnnstudio.formats.c.weighted import Linear


def is_depthwise(layer: Linear) -> bool:
    """With many filters a channel, the general convolution makes better use of each load."""
    return layer.kernel_shape[1] == 1 and layer.kernel_shape[0] < 4 * layer.groups


def depthwise(layer: Linear) -> Call:
    window, x, y = layer.window, layer.x, layer.y
    assert window
    space, counts = x.shape[2:] or (1,), y.shape[2:] or (1,)  # a vector is a map of one cell
    plane, terms = window.padded(space), math.prod(window.size)
    channels, repeats = layer.groups, y.shape[1] // layer.groups
    kernel = layer.weights(layer.kernel_shape, lambda array: array)
    cells, steps, kind = CELLS[len(space)], STEPS[len(space)], layer.operand_type
    at_once = run_length(counts[-1])
    # Integers are multiplied in pairs, so an odd row of the kernel gets a 0 at its end.
    together = 2 if x.dtype == INT8 and window.dilation[-1] == 1 else 1
    pieces = (*window.size[:-1], -(-window.size[-1] // together))
    held = (*pieces[:-1], pieces[-1] * together)
    room = math.prod(plane) + together - 1

    def products() -> Lines:
        place = [*steps[:-1], times(steps[-1], together)]
        cell = flat([times(*each) for each in zip(place, window.dilation, strict=True)], plane)
        cell, weight = plus(cell, times("n", window.stride[-1])), flat(place, held)
        if together == 2:
            product = f"sums[n] = add_pair(sums[n], from + {cell}, w + {weight});"
        elif x.dtype == INT8:
            product = f"sums[n] += (int32_t)from[{cell}] * w[{weight}];"
        else:
            product = f"sums[n] = multiply_add(from[{cell}], w[{weight}], sums[n]);"
        over = unrolled if terms <= MOST_UNROLLED else loops
        return over(steps, pieces, unrolled(["n"], [at_once], [product]))

    def body(names: Names) -> Lines:
        inside = flat([plus(*each) for each in zip(cells, window.before, strict=True)], plane)
        copy = f"plane[{inside}] = {names[x]}[{in_maps(x, 'channel', flat(cells, space))}];"
        corner = flat([times(*each) for each in zip(cells, window.stride, strict=True)], plane)
        own = "filter" if repeats > 1 else "channel"
        target = f"y[{in_maps(y, own, plus(flat(cells, counts), 'n'))}]"
        run = [
            f"const {kind} *const from = plane + {corner};",
            f"{layer.sum_type} sums[{at_once}] = {{0}};",
            *products(),
            *unrolled(["n"], [at_once], layer.finish("sums[n]", target)),
        ]
        stored = plus(times(own, terms), flat(steps, window.size))
        fetch = f"w[{flat(steps, held)}] = {names[kernel]}[{stored}];"
        by_filter = [
            *([f"const long filter = channel * {repeats} + each;"] if repeats > 1 else []),
            *layer.begin(names, own),
            *unrolled(steps, window.size, [fetch], 8),
            *loops(cells[:-1], counts[:-1], in_runs(cells[-1], counts[-1], at_once, run)),
        ]
        by_channel = [
            *loops(cells[:-1], space[:-1], unrolled(cells[-1:], space[-1:], [copy], 12)),
            *loops(["each" if repeats > 1 else "0"], [repeats], by_filter),
        ]
        blank = loops(["k"], [room], [f"plane[k] = {layer.padding}; /* padding */"])
        return [
            f"{kind} *const plane = ({kind} *)scratch;",
            f"{kind} w[{math.prod(held)}] = {{0}};",
            *(blank if room > math.prod(space) else []),
            *loops(["channel"], [channels], by_channel),
        ]

    loads = math.prod(held[:-1]) * (held[-1] + (at_once - 1) * window.stride[-1])
    run = 8 + loads + math.prod(pieces) * (at_once + 1) + at_once * (layer.finish_cost + 1)
    runs = math.prod(counts[:-1]) * -(-counts[-1] // at_once)
    by_channel = 2.7 * math.prod(space) + repeats * (20 + 2 * terms + runs * run)
    return Call(
        layer.blocks,
        layer.operators,
        {x: "", kernel: kernel.weight, **layer.by_filter},
        y,
        body,
        round(channels * by_channel),
        300 + 4 * min(run, 400),
        room * layer.operand_bytes,
        in_place=x.shape == y.shape,
    )
