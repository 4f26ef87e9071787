"""All that a .cnn file holds, as one value."""

from dataclasses import dataclass, field, replace
from typing import Annotated

from cnnstudio.core.groups import GroupPath
from cnnstudio.core.options import Options, Range
from cnnstudio.learn.settings import Settings
from cnnstudio.project.data import DataChoice
from cnnstudio.project.runs import RunLog
from cnnstudio.project.state import State


class Preferences(Options):
    """The budgets are kept as they were typed, such as '64 KiB'."""

    flash: str = ""
    ram: str = ""
    mlp_hidden: Annotated[int, Range(1, 100_000)] = 32
    folded: tuple[GroupPath, ...] | None = None  # None until the network has been opened


@dataclass(frozen=True)
class Document:
    state: State
    data: DataChoice | None = None
    settings: Settings = field(default_factory=Settings)
    preferences: Preferences = field(default_factory=Preferences)
    runs: tuple[RunLog, ...] = ()

    def is_same_but_for_state(self, other: "Document") -> bool:
        """Which groups are folded is ignored too, as it is only a matter of the view."""
        preferences = replace(other.preferences, folded=self.preferences.folded)
        return replace(other, state=self.state, preferences=preferences) == self
