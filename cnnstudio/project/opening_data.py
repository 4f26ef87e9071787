"""Reading the data that a project has chosen."""

from dataclasses import replace
from pathlib import Path

from cnnstudio.data.sets import DataSet, Hints, Reader, found_test, read_test
from cnnstudio.project.data import DataChoice, DataMoved, OpenData


def open_data(choice: DataChoice, hints: Hints) -> OpenData:
    """A test set that goes with the data is opened too, unless one is given."""
    return with_test(choice, Reader(choice.place).read(choice.given, hints), finds_test=True)


def reopen_data(choice: DataChoice) -> OpenData:
    """Just as it was read before."""
    for place in (choice.place, choice.test):
        if isinstance(place, Path) and not place.exists():
            raise DataMoved(place)
    return with_test(choice, Reader(choice.place).read(choice.given, Hints(choice.reading)))


def with_test(choice: DataChoice, data: DataSet, finds_test: bool = False) -> OpenData:
    if isinstance(choice.place, str) and data.has_test_part and not choice.reading.given:
        choice = replace(choice, test=choice.test or choice.place)  # a bundled set brings its own
    choice = replace(choice, given=data.given, reading=data.reading)
    if choice.test is not None:
        return OpenData(choice, data, read_test(choice.test, data))
    if finds_test:
        place, test, problem = found_test(choice.place, data)
        return OpenData(replace(choice, test=place), data, test, problem)
    return OpenData(choice, data)
