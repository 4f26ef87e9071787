"""Pictures and arrays of pixels, made into what an Input block takes."""

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.handwriting.ink import are_in_place, centred_ink
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.resizing import background, middle_of, resized

_LUMA = np.array([0.299, 0.587, 0.114], np.float32)
_FAR_BEYOND_WHITE = 32


def prepared_array(batch: Array, spec: InputSpec) -> Array:
    """A batch of the input's shape, with those samples that are bytes prepared as pictures."""
    if batch.ndim != 4 or (which := are_bytes(batch, spec)) is None:
        return batch
    brightness = (batch if which.all() else batch[which]).astype(np.float32) / np.float32(255)
    done = in_range(1 - brightness if spec.invert == "yes" else brightness, spec)
    for i in np.flatnonzero(need_more_than_range(brightness, spec)):
        done[i] = prepared_picture(brightness[i], spec)[0]
    if which.all():
        return done
    mixed = batch.astype(np.float32)
    mixed[which] = done
    return mixed


def are_bytes(batch: Array, spec: InputSpec) -> Array | None:
    """Which samples are pixels from 0 to 255, where the input has another range; None if none are.

    The number type decides only if nothing has said that the network takes pictures.
    """
    if spec.arrays == "values":
        return None
    if batch.dtype == np.uint8:
        return np.ones(len(batch), bool)
    white = max(spec.white, spec.black, 1)
    if spec.arrays == "auto" or not np.maximum.reduce(batch, None) > white:
        return None
    rows = batch.reshape(len(batch), -1)
    highest, is_whole = rows.max(1), (rows == np.rint(rows)).all(1)
    is_beyond = highest > np.where(is_whole, white, _FAR_BEYOND_WHITE * white)
    which = is_beyond & (highest <= 255) & (rows.min(1) >= 0)
    return which if which.any() else None


def need_more_than_range(brightness: Array, spec: InputSpec) -> Array:
    """For pictures of the input's shape: which would be centred, trimmed or found too light."""
    if spec.centre:
        is_plain = brightness.shape[1] == 1 and spec.invert != "yes"
        return ~(are_in_place(brightness[:, 0]) & is_plain)
    if spec.trims:
        return np.ones(len(brightness), bool)
    return _are_light(brightness) if spec.invert == "auto" else np.zeros(len(brightness), bool)


def in_range(brightness: Array, spec: InputSpec) -> Array:
    if (spec.black, spec.white) == (0, 1):
        return brightness
    return np.asarray(spec.black + brightness * (spec.white - spec.black))


def prepared_picture(
    values: Array, spec: InputSpec, is_drawn: bool = False
) -> tuple[Array, list[str]]:
    """Brightness from 0 to 1 as the input's values, and what was done apart from resizing.

    What `is_drawn` is already the way the network wants it, so is neither centred nor inverted.
    """
    (channels, height, width), done = spec.shape, []
    centre = spec.centre and not is_drawn
    if len(values) == 3 and (channels != 3 or centre):
        is_grey = np.array_equal(values[0], values[1]) and np.array_equal(values[0], values[2])
        values = values[:1] if is_grey else np.einsum("c,chw->hw", _LUMA, values)[None]
        done.append("made grey")
    if centre:
        is_placed = values.shape[1:] == (height, width) and are_in_place(values[:1])[0]
        ink, was_dark, steps = (
            (values[0], False, []) if is_placed else centred_ink(values[0], height, width)
        )
        inverted = was_dark if spec.invert == "auto" else spec.invert == "yes"
        values = (ink if inverted == was_dark else 1 - ink)[None]
        done += steps
    else:
        values, fitting = fitted_picture(values, spec, is_photo=not is_drawn)
        is_light = spec.invert == "auto" and _are_light(values[None])[0]
        if inverted := not is_drawn and (spec.invert == "yes" or is_light):
            values = 1 - values
    done += ["inverted"] * bool(inverted) + ([] if centre else fitting)
    return with_channels(in_range(values, spec), channels), done


def with_channels(values: Array, channels: int) -> Array:
    return values if len(values) == channels else values[np.arange(channels) % len(values)]


def fitted_picture(
    picture: Array, spec: InputSpec, is_mask: bool = False, is_photo: bool = False
) -> tuple[Array, list[str]]:
    """At the input's height and width, and what was done if its proportions were others."""
    (rows, columns), (height, width) = picture.shape[1:], spec.shape[1:]
    # Other values of the input's size are taken to be prepared already.
    is_raw = is_photo or is_mask or (rows, columns) != (height, width)
    if spec.fit == "crop" and is_raw and (spec.trims or spec.resampling == "bicubic"):
        method = "nearest" if is_mask else spec.resampling
        is_cut = spec.trims or rows * width != columns * height
        return middle_of(picture, height, width, spec.crop, method, is_photo), ["cropped"] * is_cut
    if rows * width == columns * height:
        return resized(picture, height, width, is_mask), []
    if spec.fit == "stretch":
        return resized(picture, height, width, is_mask), ["stretched"]
    if spec.fit == "crop":
        scale = max(height / rows, width / columns)
        tall, wide = max(1, round(height / scale)), max(1, round(width / scale))
        top, left = (rows - tall) // 2, (columns - wide) // 2
        middle = picture[:, top : top + tall, left : left + wide]
        return resized(middle, height, width, is_mask), ["cropped"]
    scale = min(height / rows, width / columns)
    tall, wide = max(1, round(rows * scale)), max(1, round(columns * scale))
    small = resized(picture, tall, wide, is_mask)
    top, left = (height - tall) // 2, (width - wide) // 2
    fitted = np.empty((len(small), height, width), np.float32)
    fitted[:] = 0 if is_mask else background(small)[:, None, None]
    fitted[:, top : top + tall, left : left + wide] = small
    return fitted, ["padded"]


def _are_light(pictures: Array) -> Array:
    # Grey paper counts as light too, as long as the ink is darker still.
    lightest, darkest = pictures.max((1, 2, 3)), pictures.min((1, 2, 3))
    middle = np.where(lightest - darkest > 0.1, (lightest + darkest) / 2, 0.5)
    return np.asarray(background(pictures).mean(1) > middle)
