"""Linking the input on show to its files or its data set, once those are open."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.errors import StudioError
from cnnstudio.data.inputs import read_many
from cnnstudio.data.reading import Reading
from cnnstudio.data.sets import DataSet, misfit, shaped_for
from cnnstudio.project.data import OpenData
from cnnstudio.project.state import Excerpt, Origin, Source, State


def with_source_open(state: State, opened: OpenData | None) -> State:
    """If the files have gone or changed, the state is returned as it is."""
    origin, sample = state.source.origin, state.sample
    with suppress(StudioError, OSError, IndexError):
        if origin.kind == "files":
            paths = [Path(name) for name in origin.files]
            samples = read_many(paths, state.network.input, Reading(columns=origin.columns))
            source = Source(samples, origin, paths[0] if len(paths) == 1 else None)
        elif opened and (data := opened.part(origin.kind)):
            source = Source(shaped_for(state.network, data).samples, origin)
        else:
            return state
        found = source.samples[state.position]
        if isinstance(sample, Excerpt) and found.name == sample.name:
            sample = replace(found, start=sample.cut_at)
        return replace(state, source=source, sample=sample)
    return state


def with_data_sample(state: State, data: DataSet) -> State:
    """Replaces a bundled sample with the data's first, if the network trains on other data."""
    network, source = state.network, state.source
    if source.origin.kind != "bundled" or data.name == network.samples or misfit(network, data):
        return state
    if not any(np.array_equal(each.values, state.sample.values) for each in source.samples):
        return state  # the user has drawn on it
    source = Source(shaped_for(network, data).samples, Origin(kind="data"))
    return state.with_sample(source.samples[0], source, 0)
