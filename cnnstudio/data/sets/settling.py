"""What a data set settles on the Input block, so that every later sample is treated as it was."""

import math

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.head import is_pretrained
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layouts import is_open
from cnnstudio.core.network import Network
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.examples import examples_for
from cnnstudio.data.sets.matching import column_names, shaped_for
from cnnstudio.data.sets.sounds import is_set_in_hertz

_VALUES_MEASURED = 4_000_000

Changed = tuple[Network, list[str]]


def settled(network: Network, data: DataSet) -> Changed:
    """With the set's column names, axis order and scale of pixels, where the network has none."""
    data, is_new, notes = shaped_for(network, data), network.is_untrained, list[str]()
    spec = _with_names(network.input, data, is_new)
    if len(spec.shape) == len(data.shape) == 3:
        if is_new or spec.arrays == "auto" or data.given.white is not None:
            spec = _with_scale(spec, data, is_new)
        if spec.white != network.input.white:
            notes.append(f"The input's pixels run from 0 to {spec.white:g}, as the data's do.")
        is_raw = shaped_for(Network(spec), data).is_raw
        if is_raw and (spec.centre or spec.invert != "no") and not data.is_like_mnist:
            spec = spec.with_options(centre=False, invert="no")
            notes.append("Pictures are no longer centred or inverted, since these arrays are not.")
    if data.rate and not spec.sample_rate and is_set_in_hertz(network):
        spec = spec.with_options(sample_rate=data.rate)
        notes.append(f"The sample rate is now {data.rate:,.7g} Hz.")
    is_same = spec == network.input
    return network if is_same else network.with_input(**spec.option_values()), notes


def scaled(network: Network, data: DataSet, indices: ArrayLike) -> Changed:
    """With the mean and deviation of these samples, unless their scale is fine as it is."""
    spec, chosen = network.input, np.asarray(indices, np.intp)
    if is_pretrained(network) or not len(chosen) or (data.is_sound and is_set_in_hertz(network)):
        return network, []
    most = max(32, _VALUES_MEASURED // math.prod(spec.shape))
    batch = examples_for(network, data).inputs(np.random.default_rng(0).permutation(chosen)[:most])
    axes = (0, *range(2, batch.ndim))
    now = spec.standardise(batch)
    centre, spread = now.mean(axes, np.float64), now.std(axes, np.float64)
    if (np.abs(centre) < 1).all() and ((spread > 0.15) & (spread < 3)).all():
        return network, []
    raw = spec.with_options(mean=0.0, deviation=1.0).standardise(batch)
    centre, spread = raw.mean(axes, np.float64), raw.std(axes, np.float64)
    spread = np.where(spread > 1e-12, spread, 1)
    mean, deviation = (tuple(v.tolist()) if len(v) > 1 else v.item() for v in (centre, spread))
    note = "The input is scaled by the mean and deviation of the training samples."
    return network.with_input(mean=mean, deviation=deviation), [note]


def _with_names(spec: InputSpec, data: DataSet, is_new: bool) -> InputSpec:
    is_whole = len(data.columns) == math.prod(spec.shape) and data.shape == spec.shape
    if is_whole and (is_new or not column_names(spec)):
        option = "channel_names" if len(spec.shape) == 1 else "columns"
        spec = spec.with_options(**{option: data.columns})
    elif is_new:
        spec = spec.with_options(columns=())
    if len(data.channels) == spec.shape[0] and (is_new or not spec.channel_names):
        spec = spec.with_options(channel_names=data.channels)
    if data.stored is not None and is_open(data.stored.shape[1:], data.shape):
        spec = spec.with_options(axes=data.axes if is_new else spec.axes or data.axes)
    return spec


def _with_scale(spec: InputSpec, data: DataSet, is_new: bool) -> InputSpec:
    """Arrays then go in as they are, and a picture is brought to their range."""
    is_too_bright = data.is_of_pictures and max(s.values.max() for s in data.some(8)) > 1
    if not data.white or is_too_bright:  # as float TIFFs may be
        return spec.with_options(arrays="values")
    is_stated = is_new or not spec.is_unscaled
    spec = spec.with_options(arrays="pixels")
    if data.is_of_pictures or data.is_of_bytes or (spec.black, spec.white) == (0, data.white):
        return spec
    # A mean of 33 was measured on such arrays, and unscaled weights have learned from them.
    is_of_arrays = max(np.max(spec.mean), np.max(spec.deviation)) > max(spec.white, 1)
    if is_of_arrays or not is_stated:
        return spec.with_options(black=0.0, white=data.white)
    return spec.in_units(data.white)
