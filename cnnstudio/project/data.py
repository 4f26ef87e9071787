"""Where a project's data lies and how it is read. The samples themselves are never saved."""

from __future__ import annotations

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING

from cnnstudio.core.errors import StudioError
from cnnstudio.data.bundled import bundled_name
from cnnstudio.data.reading import Reading

if TYPE_CHECKING:
    from cnnstudio.data.sets import DataSet

Place = Path | str  # a file or folder, or a bundled set's name


class DataMoved(StudioError):
    """The data is no longer where the project had it."""

    def __init__(self, place: Path) -> None:
        super().__init__(f"The data {place.name} is no longer in {place.parent}.")
        self.place = place


@dataclass(frozen=True)
class DataChoice:
    place: Place
    given: Reading = field(default_factory=Reading)  # the options that the user chose
    test: Place | None = None
    reading: Reading = field(default_factory=Reading)  # all of them, as they were settled

    def changed(self, given: Reading) -> DataChoice:
        """Another role for one column may free others, so those are proposed anew."""
        is_recast = given.given.keys() & {"label", "ignore", "keep", "group", "time"}
        reading = self.reading.with_options(columns=None, shape=None) if is_recast else self.reading
        reading = reading.with_options(task=None) if given.label or given.target else reading
        return replace(self, given=self.given.answered(given.given), reading=reading)


@dataclass(frozen=True)
class OpenData:
    choice: DataChoice
    data: DataSet
    test: DataSet | None = None
    problem: str = ""  # why a test set that lies beside the data is not used

    def part(self, kind: str) -> DataSet | None:
        """The set that an `Origin` of this kind stands for."""
        return {"data": self.data, "test": self.test}.get(kind)


def place_of(source: str | os.PathLike[str]) -> Place:
    return bundled_name(Path(source)) or Path(os.path.abspath(source))  # noqa: PTH100


def relocated(choice: DataChoice, old: Path, new: Path) -> DataChoice:
    """With one part found again. The other has often moved along with it."""

    def found(place: Place) -> Place:
        if place == old:
            return new
        if isinstance(place, Path) and not place.exists():
            along = (
                new / place.relative_to(old)
                if place.is_relative_to(old)
                else new.with_name(place.name)
            )
            return along if along.exists() else place
        return place

    return replace(choice, place=found(choice.place), test=choice.test and found(choice.test))
