"""Sets that a network is scored on: a test set, and a labelled input."""

import math
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.data.bundled import bundled_name
from cnnstudio.data.file_kinds import is_table, kind_by_name
from cnnstudio.data.reading import Reading, Unclear
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.examples import examples_for
from cnnstudio.data.sets.matching import shaped_for
from cnnstudio.data.sets.parts import sibling_test
from cnnstudio.data.sets.reader import Data, Reader
from cnnstudio.data.sets.source import Hints

_OF_LABELS = {"label", "group", "layout", "part", "white", "target", "input_noise"}


def read_test(test: Data, data: DataSet) -> DataSet:
    """Read as `data` was, as far as that suits it. Of a split set, the test part is read."""
    usual = data.reading.for_other_files().with_options(part="test")
    hints = Hints(usual, data.shape, len(data.classes), data.rate)
    reader, given = Reader(test), data.given.with_options(part=None, group=None)
    if given.given:
        with suppress(StudioError):
            return replace(reader.read(given, hints), offer=None)
    return replace(reader.read(Reading(), hints), offer=None)


def found_test(place: Path | str, data: DataSet) -> tuple[Path | None, DataSet | None, str]:
    """A test set in or beside the data, and its place; or why it is there but of no use."""
    if bundled_name(place := Path(place)):
        return None, None, ""
    if not data.has_test_part:
        if not (beside := sibling_test(place.absolute())):
            return None, None, ""
        place = beside
    unused = f"{'The test part' if data.has_test_part else place.name} is not used."
    try:
        test = read_test(place, data)
    except StudioError as error:
        return None, None, f"{unused} {error}"
    if not test.is_like(data):
        return None, None, f"{unused} Its samples or classes are not the training part's."
    return place, test, ""


def labelled_input(
    path: Path, network: Network, given: Reading, hints: Hints
) -> DataSet | StudioError | None:
    """The input as a set whose labels suit the network; or why not, if it seems to have labels.

    That is raised instead where the input, or the options, can only mean a set.
    """
    is_only_a_set = bool(bundled_name(path) or _OF_LABELS & given.given.keys())
    is_only_a_set |= kind_by_name(path.name) in ("idx", "zip")
    if given.columns is not None and not is_only_a_set:
        return None
    if not is_only_a_set:  # noisy pictures are given to be restored, and not to get more noise
        hints = replace(hints, earlier=hints.earlier.with_options(target=None))
    data = None
    try:
        data = shaped_for(network, Reader(path).read(given, hints.for_test()))
        may_be_plain = not (is_only_a_set or given.hop) and is_table(Path(data.name))
        if may_be_plain and not _has_rows_for(network, data):
            return None
        examples_for(network, data).targets  # noqa: B018 (it raises if they do not suit)
    except StudioError as error:
        if is_only_a_set:
            raise
        asked = error.options if isinstance(error, Unclear) else set()
        return error if data is not None or asked & {"layout", "task"} else None
    return data


def _has_rows_for(network: Network, data: DataSet) -> bool:
    """The columns of a recording, or of rows that fit only with their first value, are all data."""
    shape, size = network.input.shape, math.prod(data.shape)
    is_signal = len(shape) == 2 and shape[0] == data.shape[0] and 2 * size > shape[1] != size + 1
    return (
        data.shape == shape or is_signal or (data.spans is not None and data.shape[0] == shape[0])
    )
