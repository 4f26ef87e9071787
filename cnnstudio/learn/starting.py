"""New networks from the plugins' templates: one to start from, and one to compare with."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.core.task import Link
from cnnstudio.core.template import Brief, Role, Template, built, is_offered
from cnnstudio.data.sets import DataSet, fitted, scaled, settled, split
from cnnstudio.data.sets.fitting import at_rate, input_shape
from cnnstudio.data.sets.settling import Changed
from cnnstudio.data.sets.sounds import is_set_in_hertz, with_nothing
from cnnstudio.data.sets.targets import wanted_shape
from cnnstudio.learn.settings import Settings
from cnnstudio.registry.catalogue import catalogue

_SHORTEST_SIGNAL = 16
_SOUND_RATES = (16_000, 8_000)  # the most that a new network takes, and the least to save memory
_WIDTHS = (1, 0.75, 0.5, 0.375, 0.25, 0.125)
_SCALES = (1, 0.75, 0.5, 0.375, 0.25)  # of a picture's sides
_SMALLEST_SIDE = 12


def starters_for(data: DataSet) -> list[Template]:
    """The built-in one first."""
    return _offered("starter", _brief(data))


def largest_start(
    data: DataSet, template: str | Template | None, fits: Callable[[Network], bool]
) -> Network | None:
    """The largest untrained network that `fits`, from the first template that suits the data."""
    if not isinstance(template, Template):
        offered = {each.name: each for each in starters_for(data)}
        is_open = template in (None, "", "starter") and template not in offered
        name = next(iter(offered), "starter") if is_open else template
        if name not in offered:
            raise StudioError(
                f"There is no starting network {name!r} for {data.name}. "
                f"Those on offer: {', '.join(offered) or 'none'}."
            )
        template = offered[name]
    for brief in _briefs(data):
        network = built(template, brief)
        if brief.is_sound and is_set_in_hertz(network):
            network = network.with_input(normalise="no")  # in C that would need a second buffer
        classes = data.target.classes if data.target else with_nothing(data)
        network = replace(network, classes=classes)
        # Scaling reads the data, so it is not done for one that is too large anyway.
        if fits(network) and fits(network := _scaled_for(network, data)[0]):
            return network
    return None


def refitted(network: Network, data: DataSet) -> Changed:
    """The network fitted to the data. With another input, its old scaling is of no use."""
    fitting, notes = fitted(network, data)
    if fitting.input.shape == network.input.shape:
        return fitting, notes
    fitting, more = _scaled_for(fitting, data)
    return fitting, notes + more


def baseline_for(network: Network, hidden: int) -> Network:
    """An untrained MLP with the network's input, classes and outputs."""
    network.check()
    # Its Dense blocks hold it to one size of input.
    spec = network.input.with_options(fit="fit") if network.input.fit == "own" else network.input
    task = network.task
    brief = Brief(spec, math.prod(network.output_shape or ()), task.kind, task.link)
    if not (offered := _offered("baseline", brief)):
        raise StudioError("No plugin offers a network to compare this one with.")
    sized = offered[0].with_options(**{"hidden": hidden} if "hidden" in offered[0].options else {})
    mlp = built(sized, brief)
    return replace(mlp, classes=network.classes, seed=network.seed, samples=network.samples)


def _scaled_for(network: Network, data: DataSet) -> Changed:
    """By the samples that a run with the default settings would train on."""
    training = split(data, Settings.validation, Settings.seed).training
    return scaled(settled(network, data)[0], data, training)


def _offered(role: Role, brief: Brief) -> list[Template]:
    kinds = catalogue().templates_of(Template).values()
    templates = [kind() for kind in kinds if kind.role == role]
    return [template for template in templates if is_offered(template, brief)]


def _briefs(data: DataSet) -> Iterator[Brief]:
    """The usual one, then ever narrower ones, with smaller pictures or a lower sample rate."""
    usual = _brief(data)
    spec, inputs = usual.input, {1.0: usual.input}
    if data.rates and not data.target and (spec.sample_rate or 0) > _SOUND_RATES[1]:
        shape = input_shape(at_rate(data, _SOUND_RATES[1]))
        inputs[0.9] = spec.with_options(shape=shape, sample_rate=_SOUND_RATES[1])
    elif (data.is_of_pictures or data.is_of_bytes) and not (data.target or spec.centre):
        for scale in _SCALES[1:]:
            shape = input_shape(data, round(max(spec.shape[1:]) * scale))
            if min(shape[1:]) >= _SMALLEST_SIDE:
                inputs[scale] = spec.with_options(shape=shape)
    for scale, width in sorted(itertools.product(inputs, _WIDTHS), key=lambda p: -p[0] * p[1]):
        yield replace(usual, input=inputs[scale], width=width)


def _brief(data: DataSet) -> Brief:
    if data.is_sound and not data.target and (data.rate or 0) > _SOUND_RATES[0]:
        data = at_rate(data, _SOUND_RATES[0])
    shape = input_shape(data)
    is_meant = data.given.shape or data.spans is not None or data.target
    is_handwriting = data.is_like_mnist and not data.target
    if len(shape) == 2 and shape[0] == 1 and shape[1] < _SHORTEST_SIGNAL and not is_meant:
        shape = shape[1:]  # so few values are separate measurements, each with a scale of its own
    spec = InputSpec(
        shape=shape,
        sample_rate=data.rate,
        # How loud a recording is says more about the microphone than about its class.
        normalise="standard" if data.is_sound and data.classes else "no",
        channel_names=data.columns if len(shape) == 1 else data.channels,
        centre=is_handwriting,
        invert="auto" if is_handwriting else "no",
    )
    if target := data.target:
        channels, *size = wanted_shape(data, shape)
        if len(target.classes) == 1:
            raise StudioError(f"The masks of {data.name} have only one class. Two are needed.")
        link: Link = "softmax" if target.classes else ""
        if len(target.classes) == 2:
            channels, link = 1, "sigmoid"
        is_copy = target.values is None and not target.noise
        return Brief(spec, channels, "maps", link, data.is_sound, (channels, *size), is_copy)
    if data.classes:
        return Brief(spec, len(with_nothing(data)), is_sound=data.is_sound)
    return Brief(spec, math.prod(data.labels.shape[1:]), "numbers", "", data.is_sound)
