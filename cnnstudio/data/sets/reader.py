"""A name, a folder or a file as a data set."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.data.bundled import BUNDLED, bundled_name, digits
from cnnstudio.data.file_kinds import kind_of
from cnnstudio.data.reading import Reading, Unclear
from cnnstudio.data.sets.array_source import pair_source
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.locating import Located, locate, unzipped
from cnnstudio.data.sets.source import Hints, Proposal
from cnnstudio.data.sets.stores import Scratch
from cnnstudio.data.sets.target_source import TargetSource
from cnnstudio.data.spikes import MOVED_PLACES, PLACES, moved_spikes, spikes

Data = str | os.PathLike[str] | tuple[ArrayLike, ArrayLike]

_NO_HINTS, _OPEN = Hints(), Reading()


class Reader:
    """Keeps what it has unpacked and parsed, so that the data can be tried with other options."""

    def __init__(self, data: Data, name: str = "") -> None:
        self._scratch: Scratch | None = None
        self._located: tuple[object, Located] | None = None
        self._data = data
        if isinstance(data, str | os.PathLike):
            self._bundled = bundled_name(Path(data))
            if not (self._bundled or Path(data).exists()):
                raise StudioError(
                    f"There is no file, folder or bundled set named {os.fspath(data)!r}. "
                    f"The bundled sets are: {', '.join(BUNDLED)}."
                )
            self.name = self._bundled or Path(data).resolve().name
        elif isinstance(data, tuple | list) and len(data) == 2:
            self._bundled, self.name = "", name or "data"
        else:
            raise StudioError("Give the data as a pair (x, y), or as the name of a file or folder.")

    def propose(self, given: Reading = _OPEN, hints: Hints = _NO_HINTS) -> Proposal:
        """How the data would be read with these options, and what is still unclear."""
        try:
            with _as_messages():
                located = self._locate(given, hints.usual.part)
                proposal = located.source.propose(given.with_options(part=None), hints)
        except Unclear as unclear:
            return Proposal(given, (*unclear.options, *given.given), list(unclear.questions))
        proposal.options += ("part",) * bool(located.part)
        proposal.settle(part=located.part)
        if not proposal.questions:
            given.refuse_all_but(proposal.options, f"{self.name}, as it is laid out")
        return proposal

    def apply(self, proposal: Proposal, given: Reading = _OPEN) -> DataSet:
        """Of the last proposal that was made. `given` are the options that the user chose."""
        if proposal.questions:
            raise Unclear(*proposal.questions)
        assert self._located is not None
        located, reading = self._located[1], proposal.reading
        with _as_messages():
            data = located.source.apply(reading)
        if self._bundled == "spikes" and data.classes:  # in the order of their places
            order = np.array([PLACES.index(name) for name in data.classes])
            data = replace(data, labels=order[data.labels], classes=PLACES)
        return replace(
            data.with_notes(located.note),
            reading=reading,
            given=given,
            has_test_part=located.has_test_part and located.part == "train",
            offer=proposal.offer,
            scratch=self._scratch,
        )

    def read(self, given: Reading = _OPEN, hints: Hints = _NO_HINTS) -> DataSet:
        return self.apply(self.propose(given, hints), given)

    def _locate(self, given: Reading, usual_part: str | None) -> Located:
        of_text = given.encoding, given.delimiter, given.header
        key = given.part, usual_part, of_text, given.label is None, given.layout == "files"
        if self._located is None or self._located[0] != key:
            self._located = None  # so that two large tables are never held at once
            found = self._open(given, usual_part)
            self._located = key, replace(found, source=TargetSource(found.source, self.name))
        return self._located[1]

    def _open(self, given: Reading, usual_part: str | None) -> Located:
        if isinstance(self._data, str | os.PathLike) and not self._bundled:
            path = Path(self._data)
            if self._scratch is None and path.is_file() and kind_of(path) == "zip":
                self._scratch = unzipped(path)
            return locate(
                self._scratch.path if self._scratch else path, self.name, given, usual_part
            )
        part = given.part or ("test" if usual_part == "test" else "train")
        if self._bundled == "moved-spikes" and part in MOVED_PLACES:
            return Located(pair_source(*moved_spikes(part), self.name), part, has_test_part=True)
        if given.part:
            raise StudioError(f"{self.name} has no part {given.part!r}.")
        if self._bundled:
            x, y = digits() if self._bundled == "digits" else spikes()
            return Located(pair_source(x, y, self.name))
        assert isinstance(self._data, tuple | list)
        return Located(pair_source(self._data[0], self._data[1], self.name))


def read_dataset(source: Data, label: Any = None, **reading: Any) -> DataSet:
    """Reads a labelled data set: a bundled set's name, a folder, a file or a pair `(x, y)`.

    The keywords are the options of `cnnstudio data`, such as `window` and `group`. Data that can be
    read in several ways raises `Unclear`.
    """
    return Reader(source).read(Reading.from_options(reading | {"label": label}))


def dataset_of(x: ArrayLike, y: ArrayLike, name: str = "data") -> DataSet:
    """Samples along the first axis of `x`, with their labels or the numbers to predict in `y`."""
    return Reader((x, y), name).read()


@contextmanager
def _as_messages() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StudioError(explain(error)) from None
