"""What a quantised file's scales say of the network: its calibration, and its pixels' range."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.calibration import Calibration, checksum_of
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_nodes import Draft, Grid
from cnnstudio.formats.onnx_in.quantised import real_range

_USUAL_RANGES = ((0, 1), (-1, 1), (0, 255))


def pixel_range(grid: Grid, takes_bytes: bool) -> dict[str, float]:
    """Black and white for a quantised input."""
    black, white = real_range(grid)
    # Other ranges were measured on some pictures, which need not have reached black or white.
    for low, high in () if takes_bytes else _USUAL_RANGES:
        slack = (high - low) / 100
        if low - slack <= black and white <= high + slack and white - black > 0.7 * (high - low):
            black, white = low, high
            break
    return {"black": float(f"{black:.7g}"), "white": float(f"{white:.7g}")}


@np.errstate(all="ignore")  # a weight may be divided by the tiny scales of another
def with_calibration(network: Network, ids: Mapping[Draft, int]) -> Network:
    """Scales of uint8 are restated for int8. Those of other widths are left out."""
    activations = {}
    for draft, block_id in ids.items():
        if draft.grid and (zeros := _int8_zeros(draft.grid)) is not None:
            activations[block_id] = (block_id, float(draft.grid.scales[0]), int(zeros[0]))
        else:  # it may be a scaling that the input has taken over
            activations.pop(block_id, None)
    weights, weight_zeros = [], []
    for draft, block_id in ids.items():
        arrays = {} if block_id == INPUT else network.block(block_id).weights
        for name in arrays if draft.weight_grids else ():
            if found := next(_fitting(arrays[name], draft.weight_grids), None):
                axis, scales, zeros = found
                weights.append((block_id, name, axis, tuple(scales.tolist())))
                if zeros.any():
                    weight_zeros.append((block_id, name, tuple(zeros.tolist())))
    if not activations:  # only the weights were rounded, and it computes in floats
        return network
    calibration = Calibration(
        activations=tuple(activations[key] for key in sorted(activations)),
        weights=tuple(weights),
        weight_zeros=tuple(weight_zeros),
        checksum=checksum_of(network.input, network.blocks),
    )
    return replace(network, int8=calibration)


def _int8_zeros(grid: Grid) -> Array | None:
    shift = {"int8": 0, "int4": 0, "uint8": 128}.get(grid.zeros.dtype.name)
    return None if shift is None else grid.zeros.astype(int) - shift


def _fitting(values: Array, grids: Sequence[Grid]) -> Iterator[tuple[int, Array, Array]]:
    """An axis, scales and zero points that make the weight int8. Import may have transposed it."""
    for grid in grids:
        if (zeros := _int8_zeros(grid)) is None:
            continue
        for axis, count in enumerate(values.shape):
            if len(grid.scales) not in (1, count):
                continue
            steps = np.moveaxis(values, axis, -1) / np.where(grid.scales > 0, grid.scales, 1)
            whole = np.rint(steps)
            if abs(steps - whole).max() < 1e-3 and abs(whole + zeros + 0.5).max() < 128:
                yield axis, np.broadcast_to(grid.scales, count), np.broadcast_to(zeros, count)
