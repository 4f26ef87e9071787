"""The input on show, in a .cnn file."""

import math
import zipfile
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from cnnstudio.core.arrays import BYTES_PER_VALUE, Array, sealed
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_INPUT_VALUES
from cnnstudio.core.network import Network
from cnnstudio.core.options import Options
from cnnstudio.data.perturb import Perturbation
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sample import Sample
from cnnstudio.data.signals import as_floats
from cnnstudio.formats.document import field_of, read_array
from cnnstudio.insight.ablation import Ablation
from cnnstudio.project.state import Excerpt, Origin, Source, State

_VALUES = "input.npy"
_MOST_KEPT_WHOLE = 250_000  # values; of a larger sample, only what the network gets is saved


class _Shown(Options):
    name: str
    kind: Literal["picture", "drawing", "values"]
    rate: float | None
    start: int
    channel_names: tuple[str, ...]
    is_sound: bool
    position: int
    muted: tuple[tuple[int, int], ...]
    bypassed: tuple[int, ...]


def input_entry(state: State, members: dict[str, Array]) -> dict[str, Any]:
    sample = state.sample
    if sample.values.size > max(_MOST_KEPT_WHOLE, math.prod(state.network.input.shape)):
        values = np.zeros(state.network.input.shape, np.float32)
        with suppress(StudioError):  # it does not suit the network, and shows nothing now either
            values = prepare(sample, state.network.input)
        sample = Excerpt(sample.name, values, cut_at=sample.start)
    members[_VALUES] = as_floats(sample, sample.values)
    shown = _Shown(
        name=sample.name,
        kind=sample.kind,
        rate=sample.rate,
        start=sample.cut_at if isinstance(sample, Excerpt) else sample.start,
        channel_names=sample.channel_names,
        is_sound=sample.is_sound,
        position=state.position,
        muted=tuple(sorted(state.ablation.muted)),
        bypassed=tuple(sorted(state.ablation.bypassed)),
    )
    return {
        "shown": shown.option_values(),
        "is_excerpt": isinstance(sample, Excerpt),
        "perturbation": state.perturbation.option_values(),
    }


def read_input_entry(
    entry: dict[str, Any], archive: zipfile.ZipFile, network: Network, origin: Origin
) -> State:
    shown = _Shown.from_options(field_of(entry, "shown", dict))
    values = read_array(archive, _VALUES, MAX_INPUT_VALUES * BYTES_PER_VALUE)
    if values.dtype != "<f4" or not 1 <= values.ndim <= 3 or not values.size:
        raise ValueError(f"{_VALUES} holds no sample")
    sample = Sample(
        shown.name,
        sealed(values),
        shown.kind,
        shown.rate,
        shown.start,
        shown.channel_names,
        shown.is_sound,
    )
    if field_of(entry, "is_excerpt", bool):
        sample = Excerpt(shown.name, sample.values, cut_at=shown.start)
    source = Source([sample], origin, is_open=False)
    if origin.kind == "bundled":
        source = State.of(network).source
    return State(
        network,
        sample,
        source,
        max(0, shown.position),
        Perturbation.from_options(field_of(entry, "perturbation", dict)),
        Ablation(frozenset(shown.muted), frozenset(shown.bypassed)),
    )
