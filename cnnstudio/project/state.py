"""Everything that undo brings back, and what is computed from it."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Literal

import numpy as np

from cnnstudio.core.arrays import BYTES_PER_VALUE, Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.options import Options
from cnnstudio.core.trace import Trace
from cnnstudio.data.bundled import samples_for
from cnnstudio.data.perturb import Perturbation, perturbed
from cnnstudio.data.prepare import prepared, sized_for
from cnnstudio.data.sample import Sample
from cnnstudio.insight.ablation import Ablation, ablated


@dataclass(frozen=True, eq=False, kw_only=True)
class Excerpt(Sample):
    """What the network got of a large picture or a long recording, until that is opened again."""

    cut_at: int


class Origin(Options):
    """Where samples come from, so that they can be opened again."""

    kind: Literal["bundled", "files", "data", "test", "other"] = "other"
    files: tuple[str, ...] = ()
    columns: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Source:
    """The samples to step through. `table` is a file or pasted text whose columns can be chosen."""

    samples: Sequence[Sample]
    origin: Origin = field(default_factory=Origin)
    table: Path | str | None = None
    is_open: bool = True  # or else it holds only the sample that was saved


@dataclass(frozen=True, eq=False)
class State:
    network: Network
    sample: Sample
    source: Source
    position: int = 0
    perturbation: Perturbation = field(default_factory=Perturbation)
    ablation: Ablation = field(default_factory=Ablation)
    run: object = None  # the training run that its weights come from

    @classmethod
    def of(cls, network: Network) -> State:
        samples = samples_for(network)
        return cls(network, samples[0], Source(samples, Origin(kind="bundled")))

    @cached_property
    def shown(self) -> Network:
        """The network with its muted channels and bypassed blocks."""
        try:
            return ablated(self.network, self.ablation)
        except StudioError:
            return self.network

    def with_network(self, network: Network) -> State:
        spec, earlier = network.input, self.network.input
        if len(spec.shape) != len(earlier.shape):
            return State.of(network)
        state = replace(
            self, network=sized_for(network, self.sample) if spec != earlier else network
        )
        kept = (
            network.steps.keys() & self.network.steps.keys()
            if state.shown is not state.network
            else set()
        )
        muted = frozenset(pair for pair in self.ablation.muted if pair[0] in kept)
        ablation = Ablation(muted, self.ablation.bypassed & kept)
        return state if ablation == self.ablation else replace(state, ablation=ablation)

    def with_sample(self, sample: Sample, source: Source, position: int) -> State:
        network = sized_for(self.network, sample)
        return replace(self, network=network, sample=sample, source=source, position=position)

    def shows_same(self, other: State) -> bool:
        """Whether the input, and what is done to it, are the same."""
        mine, theirs = self.sample, other.sample
        return (
            (mine.name, mine.start, mine.kind) == (theirs.name, theirs.start, theirs.kind)
            and (self.perturbation, self.ablation) == (other.perturbation, other.ablation)
            and (mine.values is theirs.values or np.array_equal(mine.values, theirs.values))
        )

    def apart_from_data(self) -> State:
        """Forgets that its input came from the data set, for when another set is opened."""
        if self.source.origin.kind not in ("data", "test"):
            return self
        return replace(self, source=replace(self.source, origin=Origin()))

    def bytes_beyond(self, before: State) -> int:
        """What keeping this state costs, if the one before is kept too."""
        added = 0 if self.sample.values is before.sample.values else self.sample.values.nbytes
        if self.network is not before.network:
            shared = {id(block.weights) for block in before.network.blocks}
            new = (
                self.network.steps[b.id] for b in self.network.blocks if id(b.weights) not in shared
            )
            added += sum(step.parameters + step.stored for step in new) * BYTES_PER_VALUE
        return added


@dataclass(frozen=True, eq=False)
class Computed:
    state: State
    values: Array  # the prepared sample, before the sliders
    notes: list[str]  # what preparing it did
    trace: Trace

    @classmethod
    def of(cls, state: State, earlier: Computed | None) -> Computed:
        """Repeats only the work that differs from the earlier state's."""
        spec, batch = state.network.input, None
        if earlier and earlier.state.sample is state.sample and earlier.state.network.input == spec:
            values, notes = earlier.values, earlier.notes
            if earlier.state.perturbation == state.perturbation:
                batch = earlier.trace.batch
        else:
            values, notes = prepared(state.sample, spec)
        if batch is None:
            batch = perturbed(values, state.perturbation, spec)[None]
        return cls(
            state, values, notes, Trace(state.shown, batch, earlier.trace if earlier else None)
        )
