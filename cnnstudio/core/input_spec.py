"""What a network takes, and how a sample is prepared for it."""

import math
from typing import Annotated, Any, Literal, Self

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_INPUT_VALUES
from cnnstudio.core.options import Options, Range

Axes = Literal["first", "last"]


class InputSpec(Options):
    """A network's input: its shape, and how a picture, sound or table is prepared for it."""

    shape: Annotated[tuple[int, ...], Range(1)]
    fit: Annotated[
        Literal["fit", "crop", "stretch", "own"],
        "A picture of other proportions is fitted inside, cropped to fill, or stretched. "
        "With own, the input takes the size of each picture or signal.",
    ] = "fit"
    crop: Annotated[
        float,
        Range(0.1, 1),
        "When cropping to fill, the share of a picture's shorter side that is kept.",
    ] = 1.0
    resampling: Annotated[
        Literal["bilinear", "bicubic"], "How a picture that is cropped to fill is resized."
    ] = "bilinear"
    invert: Annotated[
        Literal["no", "yes", "auto"],
        "Swap dark and light. Auto does so when the picture's background is light.",
    ] = "no"
    centre: Annotated[
        bool, "For handwriting: remove the paper, then size and centre the ink as in MNIST."
    ] = False
    black: Annotated[float, "The value of a black pixel."] = 0.0
    white: Annotated[float, "The value of a white pixel."] = 1.0
    normalise: Annotated[
        Literal["no", "standard", "standard by channel", "peak"],
        "Scale each sample by its own values: to mean 0 and deviation 1, or to a peak of 1.",
    ] = "no"
    mean: Annotated[
        float | tuple[float, ...], "Subtracted from every value. One number, or one a channel."
    ] = 0.0
    deviation: Annotated[
        float | tuple[float, ...], Range(1e-12), "Divides every value, after the mean is taken off."
    ] = 1.0
    sample_rate: Annotated[
        float | None, Range(1e-9, 1e12), "Samples a second, in Hz. Sound is resampled to it."
    ] = None
    channel_names: Annotated[tuple[str, ...], "One name a channel, or none."] = ()
    arrays: Annotated[
        Literal["auto", "pixels", "values"],
        "With pixels, an array or a table of whole numbers up to 255 is read as a picture would "
        "be. With values, numbers are used as they are. Training settles auto.",
    ] = "auto"
    axes: Annotated[
        Axes | None, "Whether the channels come first or last in a row that holds a whole sample."
    ] = None
    columns: Annotated[tuple[str, ...], "The headings of the columns that fill the input."] = ()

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
        if self.channel_names and len(self.channel_names) != self.shape[0]:
            raise StudioError(
                f"There are {len(self.channel_names)} channel name(s) for {self.shape[0]} "
                "channel(s). Give one a channel, or none."
            )
        if self.columns and len(self.columns) != math.prod(self.shape):
            raise StudioError(
                f"There are {len(self.columns):,} column name(s) for {math.prod(self.shape):,} "
                "values. Give one a value, or none."
            )

    def with_options(self, **changes: Any) -> Self:
        """With another number of channels, options that were given for each one are adapted."""
        adapted: dict[str, Any] = {}
        shape = self.options["shape"].accept(changes.get("shape", self.shape))
        if shape != self.shape:
            adapted["columns"] = ()
        if shape[:1] != self.shape[:1]:
            adapted["channel_names"] = ()
            for name, value in (("mean", self.mean), ("deviation", self.deviation)):
                if isinstance(value, tuple):
                    adapted[name] = sum(value) / len(value)
        return super().with_options(**adapted | changes)

    @property
    def may_be_picture(self) -> bool:
        """Whether it has two space axes, and no more channels than an image file has."""
        return len(self.shape) == 3 and self.shape[0] <= 4

    @property
    def trims(self) -> bool:
        """Whether even a picture of the input's size loses its edges."""
        return self.fit == "crop" and self.crop < 1

    @property
    def is_unscaled(self) -> bool:
        """Whether nothing has said in what range the first block wants its pixels."""
        is_usual = (self.black, self.white, self.mean, self.deviation) == (0, 1, 0, 1)
        return is_usual and self.arrays == "auto" and self.normalise == "no"

    def in_units(self, white: float) -> Self:
        """For pixels from 0 to `white`. The first block gets the same for the same picture."""
        factor = white / (self.white - self.black or 1)

        def each(values: float | tuple[float, ...], less: float) -> Any:
            return ((np.asarray(values) - less) * factor).tolist()

        if self.normalise != "no":  # which takes the scale away already
            return self.with_options(black=0.0, white=white)
        mean, deviation = each(self.mean, self.black), np.abs(each(self.deviation, 0)).tolist()
        return self.with_options(black=0.0, white=white, mean=mean, deviation=deviation)

    def standardise(self, batch: Array) -> Array:
        """What the first block gets for these values."""
        if self.normalise != "no":
            offset, scale = self.own_scale(batch)
            batch = ((batch - offset) / scale).astype(np.float32)
        if self.mean == 0 and self.deviation == 1:
            return batch
        per_channel = (-1, *[1] * (batch.ndim - 2))
        mean = np.asarray(self.mean, np.float32).reshape(per_channel)
        deviation = np.asarray(self.deviation, np.float32).reshape(per_channel)
        return np.asarray((batch - mean) / deviation)

    def own_scale(self, batch: Array) -> tuple[Array, Array]:
        """What `normalise` takes off each sample, and what it then divides by."""
        by_channel = self.normalise == "standard by channel" and batch.ndim > 2
        axes = tuple(range(2 if by_channel else 1, batch.ndim))
        offset, scale = np.zeros(()), np.ones(())
        if self.normalise == "peak":
            scale = np.abs(batch).max(axes, keepdims=True)
        elif self.normalise != "no":
            # In float64 a constant sample's mean is exact, so no rounding error is blown up.
            offset = batch.mean(axes, np.float64, keepdims=True)
            scale = batch.std(axes, np.float64, keepdims=True)
        return offset, np.where(scale > 0, scale, 1)
