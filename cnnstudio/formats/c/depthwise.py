"""A convolution in which each filter reads one channel.

Each channel is first copied into a padded plane. So no loop tests for padding, and the output may
overwrite the input.
"""

import math

from cnnstudio.formats.c.call import INT8, Call, Names, in_maps
from cnnstudio.formats.c.taps import CELLS, STEPS
from cnnstudio.formats.c.text import Lines, flat, loops, plus, times, unrolled
from cnnstudio.formats.c.weighted import Layer

_UNROLLED_TERMS = 64


def is_depthwise(layer: Layer) -> bool:
    """With many filters a channel, the general convolution makes better use of each load."""
    return layer.kernel_shape[1] == 1 and layer.kernel_shape[0] < 4 * layer.groups


def depthwise(layer: Layer) -> Call:
    window, x, y = layer.window, layer.x, layer.y
    assert window
    space, counts = x.shape[2:] or (1,), y.shape[2:] or (1,)  # a vector is a map of one cell
    plane, terms = window.padded(space), math.prod(window.size)
    channels, repeats = layer.groups, y.shape[1] // layer.groups
    kernel = layer.weights(layer.kernel_shape, lambda array: array)
    cells, kind = CELLS[len(space)], layer.operand_type
    is_paired = x.dtype == INT8 and window.dilation[-1] == 1

    turns = counts[-1] if counts[-1] * terms <= _UNROLLED_TERMS else 1

    def products() -> Lines:
        """Along a row, integers are taken two at a time."""
        *outer, last = STEPS[len(space)]
        width, loop = window.size[-1], unrolled if terms <= _UNROLLED_TERMS else loops
        rest = range(width - width % 2 if is_paired else 0, width)

        def operands(step: str) -> tuple[str, str]:
            gaps = zip([*outer, step], window.dilation, strict=True)
            return flat([times(*each) for each in gaps], plane), flat([*outer, step], window.size)

        row = []
        if rest.start:
            pair = "sum = add_pair(sum, from + {}, w + {});".format(*operands(f"{last} * 2"))
            row += loop([last], [width // 2], [pair])
        if rest:
            step = str(rest.start) if is_paired else last
            term = "from[{}], w[{}]".format(*operands(step))
            single = [f"sum = multiply_add({term}, sum);"]
            if x.dtype == INT8:
                single = [f"sum += (int32_t){term.replace(',', ' *')};"]
            row += single if is_paired else loop([last], [width], single)
        return loop(outer, window.size[:-1], row)

    def body(names: Names) -> Lines:
        inside = flat([plus(*each) for each in zip(cells, window.before, strict=True)], plane)
        copy = f"plane[{inside}] = {names[x]}[{in_maps(x, 'channel', flat(cells, space))}];"
        corner = flat([times(*each) for each in zip(cells, window.stride, strict=True)], plane)
        own = "filter" if repeats > 1 else "channel"
        output = [
            f"const {kind} *const from = plane + {corner};",
            f"{layer.sum_type} sum = 0;",
            *products(),
            *layer.finish("sum", f"y[{in_maps(y, own, flat(cells, counts))}]"),
        ]
        fetch = f"w[k] = {names[kernel]}[{times(own, terms)} + k];"
        by_filter = [
            *([f"const long filter = channel * {repeats} + n;"] * (repeats > 1)),
            *layer.begin(names, own),
            f"{kind} w[{terms}];",
            *unrolled(["k"], [terms], [fetch], _UNROLLED_TERMS),
            *loops(cells[:-1], counts[:-1], unrolled(cells[-1:], counts[-1:], output, turns)),
        ]
        by_channel = [
            *loops(cells[:-1], space[:-1], unrolled(cells[-1:], space[-1:], [copy], 8)),
            *loops(["n" if repeats > 1 else "0"], [repeats], by_filter),
        ]
        blank = loops(["k"], [math.prod(plane)], [f"plane[k] = {layer.padding}; /* padding */"])
        return [
            f"{kind} *const plane = ({kind} *)scratch;",
            *(blank if plane != space else []),
            *loops(["channel"], [channels], by_channel),
        ]

    output = (1.6 if is_paired else 2) * terms + layer.finish_cost + 3
    by_channel = 3 * math.prod(space) + repeats * (20 + 3 * terms + math.prod(counts) * output)
    return Call(
        layer.blocks,
        layer.operators,
        {x: "", kernel: kernel.weight, **layer.by_filter},
        y,
        body,
        round(channels * by_channel),
        300 + 16 * min(terms, _UNROLLED_TERMS),
        math.prod(plane) * layer.operand_bytes,
        in_place=x.shape == y.shape,
    )
