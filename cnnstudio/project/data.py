"""Where a project's data lies and how it is read. The samples themselves are never saved."""

import os
from dataclasses import dataclass, field
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.data.sets import DataSet, found_test, held_out_part, read_dataset, sibling_test
from cnnstudio.data.sets.reading import Reading
from cnnstudio.data.sets.sources import bundled_name

Place = Path | str  # a file or folder, or a bundled set's name


class DataMoved(StudioError):
    """The data is no longer where the project had it."""

    def __init__(self, place: Path) -> None:
        super().__init__(f"The data {place.name} is no longer in {place.parent}.")
        self.place = place


@dataclass(frozen=True)
class DataChoice:
    place: Place
    reading: Reading = field(default_factory=Reading)
    test: Place | None = None


@dataclass(frozen=True)
class OpenData:
    choice: DataChoice
    data: DataSet
    test: DataSet | None = None
    problem: str = ""  # why a test set that lies beside the data is not used


def place_of(source: str | os.PathLike[str]) -> Place:
    return bundled_name(Path(source)) or Path(os.path.abspath(source))  # noqa: PTH100


def open_data(choice: DataChoice, finds_test: bool = False) -> OpenData:
    """With `finds_test`, a test set that goes with the data is opened too, unless one is given."""
    label = choice.reading.label
    data, test, problem = read_dataset(choice.place, label), None, ""
    if choice.test is not None:
        test = read_dataset(held_out_part(Path(choice.test)) or choice.test, label)
    elif finds_test and isinstance(choice.place, Path):
        test, problem = found_test(data, beside := sibling_test(choice.place), label)
        choice = DataChoice(choice.place, choice.reading, beside if test else None)
    return OpenData(choice, data, test, problem)


def reopen_data(choice: DataChoice) -> OpenData:
    """Just as it was chosen before."""
    for place in (choice.place, choice.test):
        if isinstance(place, Path) and not place.exists():
            raise DataMoved(place)
    return open_data(choice)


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

    return DataChoice(found(choice.place), choice.reading, choice.test and found(choice.test))
