"""The two steps of reading any data: propose a Reading, then apply it and guess nothing."""

from __future__ import annotations

import math
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Literal, Protocol

from cnnstudio.core.arrays import Shape
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.data.reading import NONE, SELF, Question, Reading

if TYPE_CHECKING:
    from cnnstudio.data.sets.dataset import DataSet

Role = Literal["value", "label", "group", "time", "ignored"]
PREVIEW_ROWS = 8


@dataclass(frozen=True)
class Hints:
    """What is known beforehand. Unlike an option, a hint counts only where it suits the data."""

    usual: Reading = field(default_factory=Reading)  # how this data is expected to be read
    shape: Shape = ()  # of the network's input
    outputs: int = 0
    rate: float | None = None  # at which `shape` holds
    earlier: Reading = field(default_factory=Reading)  # of other data, which may be unlike this
    has_classes: bool = False  # the network

    @classmethod
    def of(cls, network: Network, earlier: Reading | None = None, is_reset: bool = False) -> Hints:
        """What a network has learned says nothing of the data for which it `is_reset`."""
        spec, outputs = network.input, math.prod(network.output_shape or (0,))
        earlier, has_classes = (earlier or Reading()).for_other_files(), bool(network.task.classes)
        own = Reading(target=SELF, input_noise=earlier.input_noise)
        if earlier.target != SELF or outputs != math.prod(spec.shape):
            own, earlier = Reading(), earlier.with_options(target=None, input_noise=None)
        if is_reset:
            return cls(shape=spec.shape, outputs=outputs, earlier=own, has_classes=has_classes)
        usual = Reading(
            columns=spec.columns or spec.channel_names or None,
            axes=spec.axes,
            task="numbers" if network.predicts == "numbers" else None,
        )
        usual = usual.with_options(task="masks") if network.task.mask_classes else usual
        return cls(usual, spec.shape, outputs, spec.sample_rate, earlier, has_classes)

    def for_test(self) -> Hints:
        return replace(self, usual=self.usual.with_options(part="test", group=NONE))

    def as_earlier(self) -> Hints:
        """For data that has turned out to be like the earlier."""
        return replace(self, usual=self.earlier.with_options(**self.usual.given))


@dataclass(frozen=True)
class Preview:
    """A table's first rows, with each column's role and the reason for it."""

    names: tuple[str, ...]
    rows: list[list[str]]
    roles: list[Role]
    reasons: list[str]


@dataclass
class Proposal:
    """The reading is complete once there are no questions."""

    reading: Reading
    options: tuple[str, ...] = ()  # those that apply to this data
    questions: list[Question] = field(default_factory=list)
    labels: list[str] = field(default_factory=list)  # what else `label` could be, beside columns
    groups: dict[str, str] = field(default_factory=dict)  # what `group` could be, each described
    preview: Preview | None = None
    targets: list[str] = field(default_factory=list)  # what `target` could be

    def settle(self, **options: Any) -> None:
        """Each value that is a Question is left open."""
        for name, value in options.items():
            if isinstance(value, Question):
                self.questions.append(value)
            else:
                self.reading = self.reading.with_options(**{name: value})

    @property
    def offer(self) -> Question | None:
        """Groups that the data suggests, if none are chosen."""
        if not self.groups or self.reading.group is not None:
            return None
        found = "; ".join(self.groups.values())
        text = f"There seem to be groups: {found}. For a score on new ones, hold them back whole."
        return Question.about("group", text, list(self.groups))


class Unreadable(StudioError):
    """The proposal so far shows the columns, one of which the user may then leave out."""

    def __init__(self, cause: StudioError, proposal: Proposal) -> None:
        super().__init__(str(cause))
        self.proposal = proposal


class Source(Protocol):
    """Some files, opened. It keeps what it has parsed, so that another Reading is quick to try."""

    def propose(self, given: Reading, hints: Hints) -> Proposal: ...

    def apply(self, reading: Reading) -> DataSet: ...
