"""A power spectrum by an FFT, a frame at a time. Its tables are about as long as one frame."""

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.operators.nodes import Node
from cnnstudio.formats.c.call import Call, Names, constant
from cnnstudio.formats.c.text import Lines, flat, loops, plus, times


def spectrum(node: Node) -> Call:
    (x, window, *bands), output = node.operands, node.output
    frame, hop, bins = (node.settings[name] for name in ("frame", "hop", "bins"))
    _, channels, rows, columns = output.shape
    # A real frame of even length is transformed as half as many complex numbers.
    size = frame if frame % 2 else frame // 2
    turns = constant(window, "turns", (frame, 2), np.float32, lambda: _turns(frame))
    reads, terms = {x: "", window: "window", turns: "turns"}, 0
    if bands and (matrix := bands[0].array) is not None:
        ends, slopes = _sparse(matrix)
        spans = constant(window, "spans", ends.shape, np.int32, lambda: ends)
        weights = constant(window, "bands", slopes.shape, np.float32, lambda: slopes)
        reads, terms = reads | {spans: "spans", weights: "bands"}, len(slopes)

    def body(names: Names) -> Lines:
        cell = f"y[{flat(['channel', 'row', 'column'], output.shape[1:])}]"
        start = plus(names[x], times("channel", x.shape[2]), times("column", hop))
        sample, other = f"frame[i] * {names[window]}[i]", f"scratch + {2 * size}"
        filling = [f"scratch[2 * i] = {sample};", "scratch[2 * i + 1] = 0.0f;"]
        lines = [
            f"const float *frame = {start};",
            *loops(["i"], [frame], filling if frame % 2 else [f"scratch[i] = {sample};"]),
            f"const float *z = fft(scratch, {other}, {size}, {names[turns]}, {frame});",
            f"float *power = z == scratch ? {other} : scratch;",
            f"for (long k = {bins.start}; k < {bins.stop}; k++) {{",
            "    power[k] = z[2 * k] * z[2 * k] + z[2 * k + 1] * z[2 * k + 1];"
            if frame % 2
            else f"    power[k] = power_of_real(z, {size}, k, {names[turns]});",
            "}",
        ]
        if not bands:
            lines += loops(["row"], [rows], [f"{cell} = power[{plus('row', bins.start)}];"])
        else:
            first, stop = (f"{names[spans]}[2 * row{end}]" for end in ("", " + 1"))
            summing = [
                "float sum = 0.0f;",
                f"for (long k = {first}; k < {stop}; k++) sum += *weight++ * power[k];",
                f"{cell} = sum;",
            ]
            lines += [f"const float *weight = {names[weights]};", *loops(["row"], [rows], summing)]
        return loops(["channel", "column"], [channels, columns], lines)

    each = 6 * frame + _fft_cost(size) + (7 if frame % 2 else 30) * len(bins) + 6 * terms + 9 * rows
    operators = f"FFT of {frame}, power" + ", bands" * len(bands)
    cost = each * channels * columns
    return Call((output.block,), operators, reads, output, body, cost, 900, 4 * 4 * size)


def _turns(frame: int) -> Array:
    """Clockwise round the unit circle, as (real, imaginary)."""
    angles = -2 * np.pi * np.arange(frame) / frame
    return np.stack([np.cos(angles), np.sin(angles)], 1)


def _sparse(bands: Array) -> tuple[Array, Array]:
    """Each band's first bin and the one after its last, and the weights between, end to end."""
    used = [np.flatnonzero(band) for band in bands]
    ends = np.array([(bins[0], bins[-1] + 1) if len(bins) else (0, 0) for bins in used])
    return ends, np.concatenate([band[a:b] for band, (a, b) in zip(bands, ends, strict=True)])


def _fft_cost(size: int) -> int:
    """About how many instructions: a pass for each prime factor, of which 2 has a short cut."""
    left, radix, each = size, 2, 0
    while left > 1:
        if left % radix:
            radix += 1
        else:
            left, each = left // radix, each + (17 if radix == 2 else 20 + 21 * radix)
    return each * size
