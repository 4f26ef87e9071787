"""All that a report has to compute. It needs no Qt, so any thread may do it."""

from dataclasses import dataclass, replace

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets import BUNDLED, examples_for
from cnnstudio.insight.ablation import Ablation
from cnnstudio.learn.advice import Advice, advice_for
from cnnstudio.learn.mistakes import WORK, Mistakes, mistakes_of
from cnnstudio.project.data import DataChoice, DataMoved, OpenData
from cnnstudio.project.document import Document
from cnnstudio.project.opening_data import reopen_data
from cnnstudio.project.reopening import with_data_sample
from cnnstudio.project.state import Computed

_MOST_SHOWN, _MOST_MAPS = 24, 9


@dataclass(frozen=True, eq=False)
class Exhibit:
    """One of the worst samples. For maps it is followed by the output and the target."""

    name: str
    caption: tuple[str, ...]
    pictures: tuple[Sample, ...]


@dataclass(frozen=True, eq=False)
class Findings:
    name: str
    document: Document
    trace: Trace
    sample_name: str
    opened: OpenData | None
    mistakes: Mistakes | None
    problem: str  # why there are none
    exhibits: list[Exhibit]
    advice: list[Advice]

    @property
    def network(self) -> Network:
        return self.document.state.network


def findings_of(document: Document, name: str, opened: OpenData | None = None) -> Findings:
    """Without `opened`, it reads the data that the project remembers, or the network's own."""
    network, mistakes, problem, exhibits = document.state.network, None, "", []
    own = DataChoice(network.samples) if network.samples in BUNDLED else None
    try:
        if opened is None and (choice := document.data or own):
            opened = reopen_data(choice)
        if opened:
            found = mistakes_of(network, opened.data, opened.test, 3 * WORK)
            mistakes, exhibits = found, _exhibits(network, found)
    except DataMoved as error:  # its message names a folder, which is no business of the reader's
        problem = f"The data {error.place.name} was not found where the project had it."
    except OSError as error:
        problem = f"The data could not be read: {error.strerror or type(error).__name__}."
    except StudioError as error:
        problem = str(error)
    state = replace(document.state, ablation=Ablation())
    if opened and mistakes:
        state = with_data_sample(state, opened.data)
    trace = Computed.of(state, None).trace
    advice = advice_for(network, opened.data if opened else None)
    sample_name = state.sample.name
    return Findings(name, document, trace, sample_name, opened, mistakes, problem, exhibits, advice)


def _exhibits(network: Network, found: Mistakes) -> list[Exhibit]:
    examples, exhibits = examples_for(network, found.trial.data), []
    for place in found.worst[: _MOST_MAPS if examples.map_shape else _MOST_SHOWN]:
        index = int(found.indices[place])
        shown = [batch := examples.inputs([index])]
        if examples.map_shape:
            maps = network(batch), examples.targets_at([index])
            shown += [_legible(each.reshape(1, *examples.map_shape), found) for each in maps]
        name = examples.data.sample_name(index)
        exhibits.append(
            Exhibit(name, found.caption(place), tuple(Sample(name, v[0]) for v in shown))
        )
    return exhibits


def _legible(maps: Array, found: Mistakes) -> Array:
    """A mask with a channel for each class becomes one map of classes."""
    if found.task.mask_classes and maps.shape[1] > 1:
        return np.asarray(maps.argmax(1, keepdims=True), np.float32)
    return maps
