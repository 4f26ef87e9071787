"""What a network takes, and how a sample is prepared for it."""

import math
from typing import Annotated, Literal

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_INPUT_VALUES
from cnnstudio.core.options import Options, Range


class InputSpec(Options):
    shape: Annotated[tuple[int, ...], Range(1)]
    fit: Annotated[
        Literal["fit", "crop", "stretch"],
        "A picture of other proportions is fitted inside, cropped to fill, or stretched.",
    ] = "fit"
    invert: Annotated[
        Literal["no", "yes", "auto"],
        "Swap dark and light. Auto does so when the picture's background is light.",
    ] = "no"
    black: Annotated[float, "The value of a black pixel."] = 0.0
    white: Annotated[float, "The value of a white pixel."] = 1.0
    mean: Annotated[
        float | tuple[float, ...], "Subtracted from every value. One number, or one a channel."
    ] = 0.0
    deviation: Annotated[
        float | tuple[float, ...], Range(1e-12), "Divides every value, after the mean is taken off."
    ] = 1.0

    def __post_init__(self) -> None:
        super().__post_init__()
        if not 1 <= len(self.shape) <= 3:
            raise StudioError(
                "An input's shape is (channels, length), (channels, height, width) or "
                f"(features,), without the batch; not {self.shape}."
            )
        if math.prod(self.shape) > MAX_INPUT_VALUES:
            raise StudioError(
                f"An input of {shape_text(self.shape)} is past the limit of "
                f"{MAX_INPUT_VALUES:,} values."
            )
        for name, value in (("mean", self.mean), ("deviation", self.deviation)):
            if isinstance(value, tuple) and len(value) != self.shape[0]:
                raise StudioError(
                    f"The {name} has {len(value)} values for {self.shape[0]} channel(s). "
                    "Give one value, or one a channel."
                )

    def standardise(self, batch: Array) -> Array:
        """What the first block gets for these values."""
        if self.mean == 0 and self.deviation == 1:
            return batch
        per_channel = (-1, *[1] * (batch.ndim - 2))
        mean = np.asarray(self.mean, np.float32).reshape(per_channel)
        deviation = np.asarray(self.deviation, np.float32).reshape(per_channel)
        return np.asarray((batch - mean) / deviation)
