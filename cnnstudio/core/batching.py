"""A large batch is computed in parts, which stay in the processor's cache and share its cores."""

from __future__ import annotations

import math
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.threads import in_place_of_blas
from cnnstudio.core.trace import Trace

if TYPE_CHECKING:
    from cnnstudio.core.network import Network

_VALUES_A_PART = 4_000_000
_VALUES_AT_ONCE = 100_000_000  # in all threads
_WORK_A_PART = 300_000_000  # with less, a thread and the joining cost more than they save
_SAMPLES_A_PART = 32  # with fewer, rows are short
_MOST_SMALL_PARTS = 8


def traces_of(network: Network, batch: Array) -> Iterator[Trace]:
    """Successive parts, each of a bounded size that does not depend on the cores."""
    values = sum(step.values for step in network.steps.values())
    count = max(math.ceil(len(batch) / max(1, _VALUES_A_PART // values)), _worth(network, batch))
    size = math.ceil(len(batch) / count)
    parts = [batch[i : i + size] for i in range(0, len(batch), size)]
    return in_place_of_blas(partial(Trace, network), parts, _VALUES_AT_ONCE // (size * values))


def whole_trace(network: Network, batch: Array) -> Trace:
    if len(batch) == 1 or _worth(network, batch) == 1:
        return Trace(network, batch)
    parts = list(traces_of(network, batch))
    if any(part.faults for part in parts):
        return Trace(network, batch)
    whole = parts[0]
    whole.batch = batch
    whole.outputs = _Joined([part.outputs for part in parts])
    whole.integers = _Joined([part.integers for part in parts])
    return whole


def _worth(network: Network, batch: Array) -> int:
    """How many threads it could keep busy: a power of two, which most machines share out evenly."""
    if (most := min(len(batch) // _SAMPLES_A_PART, _MOST_SMALL_PARTS)) > 1:
        work = len(batch) * sum(step.work for step in network.steps.values())
        most = min(most, work // _WORK_A_PART)
    return 1 << max(most.bit_length() - 1, 0)


class _Joined(Mapping[int, Array]):
    """A block's parts are joined when it is first read, since few readers want every block."""

    def __init__(self, parts: Sequence[Mapping[int, Array]]) -> None:
        self._parts = {key: [part[key] for part in parts] for key in parts[0]}

    def __getitem__(self, key: int) -> Array:
        if len(parts := self._parts[key]) > 1:
            whole = np.concatenate([np.moveaxis(part, 0, -1) for part in parts], -1)
            whole.flags.writeable = False
            parts = self._parts[key] = [np.moveaxis(whole, -1, 0)]
        return parts[0]

    def __contains__(self, key: object) -> bool:
        return key in self._parts

    def __iter__(self) -> Iterator[int]:
        return iter(self._parts)

    def __len__(self) -> int:
        return len(self._parts)
