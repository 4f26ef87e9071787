"""A file a sample: images, sounds or recordings, labelled by folders, names or a table."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.data.file_kinds import is_note, kind_by_name
from cnnstudio.data.reading import BY_FILE, NONE, Question, Reading
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.file_names import (
    groups_of,
    is_place,
    label_place,
    offered_groups,
    parts_at,
    places_in,
    take_place,
)
from cnnstudio.data.sets.labels import Labels, classes_of, labels_as, tidied, without_empty_classes
from cnnstudio.data.sets.listing import Listing
from cnnstudio.data.sets.media import media_set
from cnnstudio.data.sets.parts import ARCHIVE_NAME
from cnnstudio.data.sets.recordings import Recordings
from cnnstudio.data.sets.source import Hints, Proposal
from cnnstudio.data.sets.windows import WINDOW_OPTIONS, Steps, propose_window, steps_of, window_set
from cnnstudio.data.signals import whole_signal

_OPTIONS = ("layout", "label", "task", "group")
_MOST_CLASS_FILES = 50
_SHORTEST_CLASS_SOUND = 4  # seconds


def samples_in(names: Sequence[str]) -> list[str]:
    """The images, the sounds or the recordings, whichever are most."""
    kinds = {name: kind_by_name(name) for name in names}
    most = max(([n for n in names if kinds[n] == kind] for kind in ("image", "sound")), key=len)
    others = [n for n in names if kinds[n] in ("table", "array") and not ARCHIVE_NAME.search(n)]
    others = [n for n in others if not is_note(n.rpartition("/")[2])]
    # An image may come with a text file or two that describe it.
    return others if len(others) > 3 * len(most) else most


def is_recording(name: str) -> bool:
    return kind_by_name(name) in ("table", "array")


class FileSource:
    def __init__(
        self,
        folder: Path,
        names: Sequence[str],
        listing: Listing | None,
        title: str,
        given: Reading,
    ) -> None:
        self.name, self.folder, self._names, self._listing = title, folder, names, listing
        self.files = samples_in(names)
        self._kind = "recording" if is_recording(self.files[0]) else kind_by_name(self.files[0])
        self._faults: dict[str, str] = {}
        self._recordings = Recordings(folder, Reading() if listing else given, self._faults, title)
        self._read: dict[tuple[str, ...], DataSet] = {}

    def propose(self, given: Reading, hints: Hints) -> Proposal:
        if self._listing is None:  # a number can then only count the words of a name
            words = {"label": ",".join(given.label or ()), "group": given.group or ""}
            counted = {name: f"name:{text}" for name, text in words.items() if text.isdigit()}
            given = given.answered(Reading.from_options(counted).given)
        proposal = Proposal(given, _OPTIONS, labels=list(places_in(self.files)))
        if given.layout == "rows":
            raise StudioError(f"In {self.name} each file is a sample, so its layout is not rows.")
        hints = hints.as_earlier() if self._is_like(hints.earlier, hints) else hints
        self._propose_label(proposal, hints)
        if proposal.questions:
            return proposal
        files, (labels, _) = self._labelled(proposal.reading)
        if listing := self._listing_for(proposal.reading):
            proposal.options += ("encoding", "delimiter")
            proposal.groups = listing.offered_groups(proposal.reading.label or ())
        proposal.groups |= offered_groups(files, labels.tolist() if labels.ndim == 1 else files)
        if self._kind == "recording":
            self._recordings.propose(proposal, files, hints)
        if given.group is None and hints.usual.group in proposal.groups:
            proposal.settle(group=hints.usual.group)
        elif (
            given.group is None
            and (takes := take_place(files))
            and (takes,) != proposal.reading.label
        ):
            proposal.groups.setdefault(takes, f"the takes in {takes}")
            proposal.settle(group=takes)
        is_long = proposal.reading.label == (BY_FILE,) or hints.usual.layout == "steps"
        is_cut = given.window or given.hop or (is_long and self._kind != "image")
        proposal.settle(layout=given.layout or ("steps" if is_cut else "files"))
        if self._kind != "image":
            proposal.options += WINDOW_OPTIONS * (given.layout != "files")
        if proposal.reading.layout == "steps" and not proposal.questions:
            steps = self._steps(proposal.reading)
            if self._kind == "sound" and not (given.window or hints.usual.window):
                proposal.settle(window=round(steps.rate or 1))
            propose_window(proposal, steps, hints)
        return proposal

    def apply(self, reading: Reading) -> DataSet:
        data = self._whole(reading)
        if reading.layout == "steps":
            cut = window_set(self._steps(reading), reading, self.name)
            data = replace(cut, channels=data.channels, skipped=cut.skipped + data.skipped)
            data = replace(data, is_cut_from_sound=self._kind == "sound")
        elif (groups := self._groups(reading, data.names)) is not None:
            data = data.with_groups(groups)
        listing = self._listing_for(reading)
        return data.with_notes(f"The labels are in {listing.table.name}." if listing else "")

    def _is_like(self, earlier: Reading, hints: Hints) -> bool:
        """Whether the earlier files had their labels where these may, and were cut as these can."""
        label = earlier.label or ("",)
        is_listed = self._listing and self._listing.table.named(label)
        is_placed = label[0] in (BY_FILE, "name", "name:-1", *places_in(self.files))
        can_be_cut = self._kind != "image" and (earlier.window,) == hints.shape[1:]
        is_of_files = earlier.layout == "files" or can_be_cut
        return bool(is_listed or is_placed) and is_of_files

    def _listing_for(self, reading: Reading) -> Listing | None:
        """The table of names, if that is where the labels are."""
        listing, label = self._listing, reading.label or ("",)
        return (
            listing if listing and (not is_place(label[0]) or listing.table.named(label)) else None
        )

    def _propose_label(self, proposal: Proposal, hints: Hints) -> None:
        given = proposal.reading
        if given.label is None:
            found = self._likely_label(hints)
            proposal.settle(label=(found,) if isinstance(found, str) else found)
        listing = self._listing_for(proposal.reading)
        if self._listing:
            proposal.preview = self._listing.preview(proposal.reading if listing else Reading())
        if listing and not proposal.questions:
            listing.settle(proposal, hints)
        elif not proposal.questions:
            proposal.settle(task=given.task or "classes")

    def _likely_label(self, hints: Hints) -> tuple[str, ...] | str | Question:
        files, usual = self.files, (hints.usual.label or ("",))[0]
        place = label_place(files, self.name)
        is_in_names = is_place(usual) and not usual.startswith("folder")
        if is_in_names and not str(place).startswith("folder"):
            is_possible = place is None or usual in places_in(files)
            place = usual if is_possible and len(parts_at(usual, files)) == len(files) else place
        elif isinstance(place, Question) and usual in places_in(files):
            place = usual
        if self._listing:
            return self._listing.proposed_label(place, files, hints)
        if place:
            return place
        if self._kind == "sound" and 1 < len(files) <= _MOST_CLASS_FILES and self._are_long():
            return BY_FILE
        raise StudioError(
            f"The files in {self.name} have no labels. Put each class in a folder of its own, "
            "begin each file's name with its label, as in cat_01, or list both in labels.csv."
        )

    def _are_long(self) -> bool:
        data = media_set(self.folder, self.files, {})
        return data is not None and data.shape[1] >= _SHORTEST_CLASS_SOUND * (data.rate or 0)

    def _labelled(self, reading: Reading) -> tuple[list[str], Labels]:
        """The files that have a label, and those labels."""
        if listing := self._listing_for(reading):
            return listing.labelled(reading)
        (place, *more) = reading.label or ("",)
        if more or not is_place(place):
            raise StudioError(
                f"No table in {self.name} lists its files, so it has no column {place!r}. "
                "The label can be folder, name, file, or a part such as name:2."
            )
        if not (parts := parts_at(place, self.files)):
            raise StudioError(f"No file in {self.name} has the part {place}.")
        texts = list(parts.values())
        if reading.task == "numbers":
            return list(parts), labels_as(tidied(np.array(texts), self.name), "numbers", self.name)
        return list(parts), classes_of(texts, self.name)

    def _groups(self, reading: Reading, files: Sequence[str]) -> Array | None:
        group = reading.group or NONE
        if group.lower() == NONE:
            return None
        if self._listing and (not is_place(group) or self._listing.table.named([group])):
            parts = self._listing.texts_by_file(group)
        elif self._kind == "recording" and not is_place(group):
            parts = self._recordings.texts_by_file(group)
        else:
            parts = None
        return np.array(groups_of(files, group, parts))

    def _whole(self, reading: Reading) -> DataSet:
        """With each file as one sample. A class of which no file can be read is no class."""
        files, (labels, classes) = self._labelled(reading)
        if self._kind == "recording":
            data = self._recordings.data_set(files, reading)
        else:
            if (key := tuple(files)) not in self._read and (
                found := media_set(self.folder, files, self._faults)
            ):
                self._read = {key: found}
            data = self._read.get(key)
        if data is None:
            raise StudioError(
                f"No file in {self.name} can be read. {self._faults.get(files[0], '')}".strip()
            )
        rows = {file: row for row, file in enumerate(files)}
        labels, classes = without_empty_classes(labels[[rows[n] for n in data.names]], classes)
        return replace(
            data,
            name=self.name,
            labels=labels,
            classes=classes,
            skipped=self._skipped(reading, data),
        )

    def _skipped(self, reading: Reading, data: DataSet) -> list[tuple[str, str]]:
        article = "an" if self._kind == "image" else "a"
        reasons = dict.fromkeys(self._names, f"It is not {article} {self._kind}.")
        if listing := self._listing_for(reading):
            reasons = {name: why for name, why in reasons.items() if not is_recording(name)}
            reasons |= dict.fromkeys(self.files, f"It is not in {listing.table.name}.")
            reasons.pop(listing.table.name, None)
            reasons |= listing.missing
        else:
            reasons |= dict.fromkeys(self.files, "It is in no class's folder.")
        used = set(data.names)
        return [pair for pair in (reasons | self._faults).items() if pair[0] not in used]

    def _steps(self, reading: Reading) -> Steps:
        data = self._whole(reading)
        if len(data.shape) != 2:
            raise StudioError(f"The files in {self.name} are no signals, so they have no windows.")
        signals = [whole_signal(sample, data.shape[0], data.rate) for sample in data.samples]
        groups = self._groups(reading, data.names)
        return steps_of(signals, data.labels, data.classes, data.names, groups, data.rate)
