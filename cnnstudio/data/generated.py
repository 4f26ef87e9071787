"""Test patterns at a network's input size."""

import numpy as np

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.sample import Sample


def generated_inputs(spec: InputSpec) -> list[Sample]:
    """Impulse, step, sine, chirp, edges and checkerboard, the same in every channel.

    Images are drawings, so that they take the input's value range and are never inverted or moved.
    """
    is_image = len(spec.shape) == 3
    patterns = _images(*spec.shape[1:]) if is_image else _signals(spec.shape[-1])
    return [
        Sample(name, np.broadcast_to(sealed(v), spec.shape), "drawing" if is_image else "values")
        for name, v in patterns.items()
    ]


def _signals(length: int) -> dict[str, Array]:
    at = np.arange(length)
    return {
        "impulse": at == length // 2,
        "step": at >= length // 2,
        "sine": np.sin(2 * np.pi * at / max(8, length / 4)),
        # From no frequency up to half a cycle a sample, the highest that samples can hold.
        "chirp": np.sin(np.pi * at**2 / (2 * length)),
        "edges": (at >= length // 4) & (at < length - length // 4),
        "checkerboard": 1 - 2 * (at // max(1, length // 16) % 2),
    }


def _images(height: int, width: int) -> dict[str, Array]:
    rows, columns = np.ogrid[:height, :width]
    down, across = rows - height // 2, columns - width // 2
    y, x = np.abs(2 * rows + 1 - height) / height, np.abs(2 * columns + 1 - width) / width
    square = max(1, round(min(height, width) / 8))
    line = _signals(width)
    return {
        "impulse": (down == 0) & (across == 0),
        "step": line["step"],
        "sine": (1 + line["sine"]) / 2,
        # Rings that get finer outwards, so that every direction meets every frequency.
        "chirp": (1 + np.cos(np.pi * (down**2 + across**2) / max(height, width))) / 2,
        # An octagon has an edge in each of eight directions.
        "edges": (y < 0.7) & (x < 0.7) & (x + y < 1),
        "checkerboard": (rows // square + columns // square) % 2,
    }
