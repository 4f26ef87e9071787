"""Random small changes to each batch, so that a network learns what does not matter."""

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import StudioError
from cnnstudio.data.perturb import noisy, shifted
from cnnstudio.data.sets import Examples
from cnnstudio.learn.evaluation import resting_values
from cnnstudio.learn.settings import FOR_SOUNDS, Settings

_SMALLEST_SHIFTED = 20  # cells a side
_CENTRED_WITHIN = 0.5  # cells; rounding to whole ones alone gives 0.29
_TOLD_BY_POSITION = 0.25  # of the variance of the centres
_NOTHING_SHARE = 0.07  # of each batch


def changes_sounds(settings: Settings) -> bool:
    return any(getattr(settings, name) for name in FOR_SOUNDS)


def check_augmentation(settings: Settings, shape: Shape, target: Shape = ()) -> None:
    """`target` is the shape of the maps to predict, if there are any."""
    if settings.shift and target and target[1:] != shape[1:]:
        raise StudioError("Samples can be shifted only if their targets are of the same size.")
    if len(shape) == 1 and (settings.shift or settings.flip):
        raise StudioError("Only signals and images can be shifted or flipped, not a flat list.")
    if len(shape) < 3 and (settings.zoom or settings.rotation):
        raise StudioError("Only images can be zoomed or rotated.")
    if (settings.shift or 0) >= max(shape[1:], default=1):
        raise StudioError(f"A shift of {settings.shift} would move the whole sample out of view.")


def is_augmented(examples: Examples, settings: Settings) -> bool:
    """Whether `training_batch` gives a sample differently each time."""
    target = examples.data.target
    moves = settings.shift or settings.flip or settings.zoom or settings.rotation
    return bool(moves or settings.noise or changes_sounds(settings) or (target and target.noise))


def training_batch(
    examples: Examples, indices: Array, settings: Settings, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Inputs and their targets. Noise is drawn anew each time, and goes on the inputs alone."""
    inputs, target = examples.clean(indices), examples.data.target
    if target is None and examples.data.is_sound and inputs.ndim == 3:
        return _sound_batch(inputs, examples.targets_at(indices), examples.nothing, settings, rng)
    if target is None:
        return augmented(inputs, settings, rng), examples.targets_at(indices)
    if target.values is None:
        inputs = maps = moved([inputs], settings, rng)[0]
    else:
        maps = examples.targets_at(indices).reshape(-1, *examples.map_shape)
        inputs, maps = moved([inputs, maps], settings, rng)
    inputs = noisy(noisy(inputs, target.noise, rng), settings.noise, rng)
    return inputs, maps.reshape(-1, *examples.output_shape)


def _sound_batch(
    sounds: Array, targets: Array, nothing: int | None, settings: Settings, rng: np.random.Generator
) -> tuple[Array, Array]:
    from cnnstudio.learn.sound_augment import augmented_sounds, made_up_noise  # SciPy is slow

    sounds = augmented_sounds(sounds, settings, rng)
    if settings.nothing and nothing is not None:
        for row in np.flatnonzero(rng.random(len(sounds)) < _NOTHING_SHARE):
            sounds[row], targets[row] = made_up_noise(sounds.shape[1:], rng), nothing
    if settings.flip:
        (sounds,) = moved([sounds], Settings(flip=True), rng)
    return noisy(sounds, settings.noise, rng), targets


def augmented(batch: Array, settings: Settings, rng: np.random.Generator) -> Array:
    return noisy(moved([batch], settings, rng)[0], settings.noise, rng)


def moved(batches: list[Array], settings: Settings, rng: np.random.Generator) -> list[Array]:
    """Inputs, and perhaps the maps that are their targets, all moved alike."""
    count, (_, _, *space) = len(batches[0]), batches[0].shape
    if settings.flip:
        is_flipped = rng.random(count).reshape(-1, 1, *[1] * len(space)) < 0.5
        batches = [np.where(is_flipped, batch[..., ::-1], batch) for batch in batches]
    if settings.zoom or settings.rotation:
        sizes = 1 + rng.uniform(-settings.zoom, settings.zoom, count)
        angles = np.radians(rng.uniform(-settings.rotation, settings.rotation, count))
        batches = [warped(batch, sizes, angles) for batch in batches]
    if settings.shift:
        offsets = rng.integers(-settings.shift, settings.shift + 1, (count, len(space)))
        offsets *= np.greater(space, 1)  # a signal may be kept as an image of one row
        batches = [shifted(batch, offsets, resting_values(batch)) for batch in batches]
    return batches


def warped(images: Array, sizes: Array, angles: Array) -> Array:
    """Each image enlarged and turned clockwise about its middle, read between cells linearly."""
    count, channels, height, width = images.shape
    rest = resting_values(images)[..., None, None]
    rimmed = np.zeros((count, height + 3, width + 3, channels), np.float32)
    rimmed[:, 1:-2, 1:-2] = (images - rest).transpose(0, 2, 3, 1)
    cos, sin = ((f(angles) / sizes).astype(np.float32)[:, None, None] for f in (np.cos, np.sin))
    down = np.arange(height, dtype=np.float32)[:, None] - (height - 1) / 2
    across = np.arange(width, dtype=np.float32) - (width - 1) / 2
    rows = np.clip(cos * down - sin * across + (height + 1) / 2, 0, height + 1)
    columns = np.clip(sin * down + cos * across + (width + 1) / 2, 0, width + 1)
    top, left = np.floor(rows), np.floor(columns)
    first_rows = np.arange(count)[:, None, None] * (height + 3)
    corners = (first_rows + top.astype(np.intp)) * (width + 3) + left.astype(np.intp)
    cells = rimmed.reshape(-1, channels)
    a, b, c, d = (cells.take(corners + by, 0) for by in (0, 1, width + 3, width + 4))
    rightwards, downwards = (columns - left)[..., None], (rows - top)[..., None]
    upper, lower = a + (b - a) * rightwards, c + (d - c) * rightwards
    return np.asarray((upper + (lower - upper) * downwards).transpose(0, 3, 1, 2) + rest)


def are_centred_figures(images: Array, classes: Array) -> bool:
    """Whether each is a figure on a plain ground, centred by its weight as handwriting is.

    Position was taken out of such images, so it is not their class, and a shift does no harm.
    """
    if images.ndim != 4 or min(images.shape[2:]) < _SMALLEST_SHIFTED or classes.dtype.kind == "f":
        return False
    ink = np.abs(images - resting_values(images)[..., None, None]).sum(1)
    totals = ink.sum((1, 2))
    if not totals.all() or ink[:, 1:-1, 1:-1].sum() < 0.995 * totals.sum():
        return False
    for profiles in (ink.sum(1), ink.sum(2)):
        centres = profiles @ np.arange(profiles.shape[1]) / totals
        usual = np.bincount(classes, centres)[classes] / np.bincount(classes)[classes]
        if centres.std() > _CENTRED_WITHIN or usual.var() >= _TOLD_BY_POSITION * centres.var():
            return False
    return True
