"""The scales by which a network's floats stand for int8 values: real = scale · (int − zero)."""

from typing import Annotated

from cnnstudio.core.options import Options, Range


class Calibration(Options):
    """It is kept beside the float weights. A block that it leaves out computes in floats."""

    # For the input and each block's output: its id, scale and zero point.
    activations: tuple[tuple[int, float, int], ...] = ()
    # For each weight: its block's id, its name, an axis, and a scale for each place along that.
    weights: Annotated[tuple[tuple[int, str, int, tuple[float, ...]], ...], Range(0)] = ()
    # Of the blocks and weights that were calibrated, so that a later edit shows.
    checksum: str = ""
