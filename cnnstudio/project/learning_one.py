"""The right answer for the sample on show, and learning from that one sample."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from cnnstudio.core.network import Network
from cnnstudio.core.seen import Seen
from cnnstudio.data.pen import DRAWN
from cnnstudio.learn.one_sample import Gradients, updated
from cnnstudio.project.data import OpenData
from cnnstudio.project.state import State

if TYPE_CHECKING:
    from cnnstudio.data.sets import DataSet


def set_on_show(state: State, opened: OpenData | None) -> "DataSet | None":
    """The open set that the sample on show is from, at `state.position`."""
    data = opened.part(state.source.origin.kind) if opened else None
    is_own = data is not None and state.sample.name != DRAWN and state.position < len(data)
    return data if is_own else None


def labelled_class(state: State, opened: OpenData | None) -> int | None:
    """The network's class that the data gives for the sample on show."""
    network, data = state.network, set_on_show(state, opened)
    names = network.labels or network.task.classes
    label = data.label_text(state.position) if data else None
    return names.index(label) if label in names else None


def learned(state: State, opened: OpenData | None, gradients: Gradients, rate: float) -> Network:
    """The network after one update. It remembers the sample, which can no longer test it."""
    from cnnstudio.data.sets.fingerprints import fingerprint  # slow to load

    network, data = state.network, set_on_show(state, opened)
    after = updated(network, gradients, rate)
    if not (network.trained_on or network.is_untrained):
        return after  # what it was trained on is unknown, and must not seem to be this one sample
    own = Seen(np.array([fingerprint(state.sample.values)]))
    seen = data.seen(np.array([state.position])) if data else own
    return replace(after, trained_on=network.trained_on | seen)
