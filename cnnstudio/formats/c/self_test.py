"""What the exported self-test runs, and what it expects."""

import math

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.network import Network
from cnnstudio.core.recorder import Recording, cannot_write
from cnnstudio.formats.c.text import number, numbers, plus, times

_CHECKED_OUTPUTS = 64
_TOLERANCE = 1e-3  # of the largest output
_LEVELS = 4096  # of the made-up sample


def known_answer(recording: Recording) -> dict[str, str]:
    """An input that C can make without storing it, and what the blocks give for it."""
    network, spec = recording.network, recording.network.input
    low, high = spec.black, spec.white
    if len(spec.shape) < 3:
        low, high = (float(np.mean(spec.mean) + side * np.mean(spec.deviation)) for side in (-1, 1))
    # One addition and then one multiplication round alike on every processor.
    step = np.float32((high - low or 1) / _LEVELS)
    offset = np.float32(low / step + 0.5)
    x = ((_noise(math.prod(spec.shape)) + offset) * step).reshape(spec.shape)
    trace = network.trace(x)
    for block_id in recording.outputs.keys() & trace.faults:
        raise cannot_write(network, block_id, "C", trace.faults[block_id].message)
    outputs = trace.outputs[network.ids[-1]].ravel()
    if not np.isfinite(outputs).all():
        first = next(i for i in recording.outputs if not np.isfinite(trace.outputs[i]).all())
        reason = "It gives NaN or infinity on a test input. Check its weights."
        raise cannot_write(network, first, "C", reason)
    stride = -(-len(outputs) // _CHECKED_OUTPUTS)
    rows = "".join(numbers(outputs[::stride])).splitlines()
    return {
        "sample": f"({plus('(float)(noise >> 20)', number(offset))}) * {number(step)}",
        "expected": "".join(f"    {row}\n" for row in rows),
        "count": str(len(outputs[::stride])),
        "checked": times("i", stride),
        "tolerance": _tolerance(recording, x, float(step), outputs),
    }


def checksum(array: Array) -> int:
    """The sum of its bytes, which is the same in either byte order."""
    if array.dtype.kind == "f":
        array = np.where(np.isnan(array), np.float32(np.nan), array)
    return int(np.ascontiguousarray(array).view(np.uint8).sum(dtype=np.uint32))


def _tolerance(recording: Recording, x: Array, step: float, outputs: Array) -> str:
    network = recording.network
    limit = _TOLERANCE * max(np.abs(outputs).max(), 0.01)
    if network.is_int8 and _rounds_computed_floats(network):
        # Another maths library may round one value the other way, and that spreads.
        jitter = np.random.default_rng(0).uniform(-4 * step, 4 * step, (8, *x.shape))
        moved = network((x + jitter).astype(np.float32)).reshape(8, -1) - outputs
        last = network.int8_plan.grids.get(network.ids[-1])
        limit = max(50 * limit, 3 * np.abs(moved).max(), 1.5 * last.scale if last else 0)
    elif recording.nodes and recording.nodes[-1].kind == "Softmax":
        return "1.0e-02f * expected[i] + 1.0e-30f"  # or a saturated one would hide any error
    return number(f"{limit:.1e}")


def _rounds_computed_floats(network: Network) -> bool:
    plan = network.int8_plan
    is_normalised = INPUT in plan.grids and network.input.normalise != "no"
    return is_normalised or not plan.floats.keys().isdisjoint(plan.grids)


def _noise(count: int) -> Array:
    """Whole numbers below `_LEVELS`, as the self-test makes them."""
    states = np.cumprod(np.full(count, 69069, np.uint32), dtype=np.uint32)
    return (states >> 20).astype(np.float32)
