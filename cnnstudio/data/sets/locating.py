"""Which files of a folder, a zip or a file's neighbours are the data set, and how to open them."""

import errno
import os
import re
import zipfile
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_SET_BYTES
from cnnstudio.core.progress import report
from cnnstudio.data.file_kinds import is_table, kind_by_name, kind_of
from cnnstudio.data.folders import check_count, files_in
from cnnstudio.data.grid import read_grid
from cnnstudio.data.names import listed
from cnnstudio.data.reading import SELF, Question, Reading, Unclear
from cnnstudio.data.sets.array_files import arrays_in, read_idx, read_npy_store
from cnnstudio.data.sets.array_source import ArraySource, class_files_source
from cnnstudio.data.sets.file_names import label_place
from cnnstudio.data.sets.file_source import FileSource, is_recording, samples_in
from cnnstudio.data.sets.label_column import headed_as_label
from cnnstudio.data.sets.label_files import is_legend, labels_beside
from cnnstudio.data.sets.listing import Listing, listing_of, may_name_files
from cnnstudio.data.sets.pairing import likely_pairs
from cnnstudio.data.sets.parts import (
    HELD_OUT,
    MOST_SET_FILES,
    TRAIN,
    is_set,
    plain_name,
    sibling_test,
    training_part,
)
from cnnstudio.data.sets.series_source import SeriesSource
from cnnstudio.data.sets.source import Source
from cnnstudio.data.sets.stores import Scratch
from cnnstudio.data.sets.table_source import TableSource
from cnnstudio.data.unpacking import ZIP_DAMAGE, check_size, open_member

_TABLES_TRIED = 8
_LISTED_DEPTH = 3
_MOST_UNPACKED = 2000  # times a zip's own size; deflate reaches about a thousand


@dataclass(frozen=True)
class Located:
    source: Source
    part: str | None = None  # as a Reading names it
    note: str = ""
    has_test_part: bool = False


def locate(path: Path, title: str, given: Reading, usual_part: str | None) -> Located:
    """`usual_part` is read if the data has one of that name."""
    wanted = given.part or usual_part or "train"
    if not path.is_dir():
        source = _file_source(path, given, wanted)
        is_split = isinstance(source, ArraySource) and source.has_test_part
        if given.part and not (is_split and given.part in ("train", "test")):
            raise StudioError(f"{path.name} has no part {given.part!r}.")
        return Located(source, wanted if is_split else None, has_test_part=is_split)
    names = files_in(path)
    training = training_part(path, samples_in(names) or list(filter(is_set, names)))
    test = training and sibling_test(training)
    if training and (wanted == "train" or (wanted == "test" and test)):
        chosen, part = (test if wanted == "test" and test else training), wanted
    elif not training and (inner := _part_of_pairs(path, names, title, given, wanted)):
        return inner
    elif given.part:
        chosen, part = Path(os.path.normpath(path / given.part)), given.part
        if not (chosen.exists() and chosen.is_relative_to(os.path.normpath(path))):
            there = listed(sorted({name.partition("/")[0] for name in names})) or "nothing"
            raise StudioError(f"{title} has no part {given.part!r}. It holds {there}.")
    elif training:
        chosen, part = training, "train"
    else:
        return _in_folder(path, names, title, given)
    inner = locate(chosen, f"{title}/{chosen.name}", given.with_options(part=None), None)
    which = {"train": "The training part", "test": "The test part"}.get(part, "The part")
    note = f"{which} is read from {chosen.relative_to(path).as_posix()}."
    return replace(inner, part=part, note=note, has_test_part=bool(test))


def _part_of_pairs(
    folder: Path, names: list[str], title: str, given: Reading, wanted: str
) -> Located | None:
    """Where the split lies inside the pairs' folders, as in images/train and masks/train."""
    folders = {name: name.rpartition("/")[0] for name in names}
    parts = {"train": TRAIN, "test": HELD_OUT}
    found = {part: [n for n in names if word.search(folders[n])] for part, word in parts.items()}
    if wanted not in found or not all(found.values()):
        return None
    found["test"] = [n for n in found["test"] if "test" in folders[n].lower()] or found["test"]
    if not any(pairs.is_sure for pairs in likely_pairs(samples_in(found[wanted])).values()):
        return None
    source = FileSource(folder, found[wanted], None, f"{title}/{wanted}", given)
    return Located(source, wanted, has_test_part=True)


def unzipped(path: Path) -> Scratch:
    scratch = Scratch()
    try:
        with zipfile.ZipFile(path) as archive:
            members = [each for each in archive.infolist() if not each.filename.endswith("/")]
            check_count(len(members), path.name)
            limit = min(MAX_SET_BYTES, _MOST_UNPACKED * path.stat().st_size)
            check_size(sum(each.file_size for each in members), limit, f"{path.name}, unpacked,")
            for number, member in enumerate(members):
                report(f"Unpacking {path.name}", number, len(members))
                open_member(archive, member).close()  # refuses what unpacks without a bound
                archive.extract(member, scratch.path)
    except StudioError:
        raise
    except ZIP_DAMAGE as error:
        if isinstance(error, OSError) and error.errno == errno.ENOSPC:
            raise
        raise StudioError(f"{path.name} is damaged, locked, or is not a zip file.") from None
    return scratch


def _file_source(path: Path, given: Reading, part: str) -> Source:
    kind, name = kind_of(path), path.name
    if kind == "table":
        return _table_source(path, given)
    if kind == "series":
        return SeriesSource(path, given)
    if kind == "idx":
        return _idx_source(path)
    if kind == "array" and path.suffix.lower() != ".npy":
        return ArraySource(arrays_in(path), name, part)
    if kind == "array" and (labels := labels_beside(path)):
        return ArraySource(
            {"x": partial(read_npy_store, path), labels.name: partial(read_npy_store, labels)}, name
        )
    if kind == "array" and given.target == SELF:
        return ArraySource({"x": partial(read_npy_store, path)}, name)
    raise StudioError(
        f"{name} is not a data set. Give a folder or a zip of images, sounds or recordings, a "
        "table, a .ts or IDX file, a .npz or .mat file with x and y, or x.npy beside y.npy."
    )


def _table_source(path: Path, given: Reading) -> Source:
    grid = read_grid(path, path.name, given)
    if may_name_files(grid):
        names = [name for name in files_in(path.parent, _LISTED_DEPTH) if name != path.name]
        if listing := listing_of(grid, samples_in(names)):
            files = list(filter(None, listing.files))
            return FileSource(path.parent, files, listing, path.parent.resolve().name, given)
    source = TableSource([path], path.name, given, grid)
    if given.label is None and (labels := labels_beside(path)):
        survey = source.survey
        if not (
            headed_as_label(survey, list(range(survey.width))) or is_legend(labels, len(grid.lines))
        ):
            return TableSource([path], path.name, given, grid, labels)
    return source


def _idx_source(path: Path) -> Source:
    images = read_idx(path)
    if len(images.shape) == 1:
        raise StudioError(f"{path.name} holds only labels. Give the file of images beside it.")
    wanted = re.sub(r"idx\d", "idx1", path.name.lower().replace("images", "labels"))
    for other in sorted(path.parent.iterdir()):
        if other.name != path.name and plain_name(other.name) == plain_name(wanted):
            return ArraySource({"x": lambda: images, "labels": partial(read_idx, other)}, path.name)
    raise StudioError(f"The labels of {path.name} are missing. Put them beside it, as {wanted}.")


def _in_folder(folder: Path, names: list[str], title: str, given: Reading) -> Located:
    files, sets = samples_in(names), list(filter(is_set, names))
    if files and not is_recording(files[0]):
        return Located(FileSource(folder, names, _listing_for(folder, names, given), title, given))
    are_few = len(files) <= MOST_SET_FILES
    paired = [name for name in sets if are_few and labels_beside(folder / name)]
    if len(candidates := paired or sets) == 1:
        inner = locate(folder / candidates[0], title, given, None)
        return replace(inner, part=None, note=f"Only {candidates[0]} is read.")
    if files and (source := _of_several_files(folder, names, title, given)):
        return Located(source)
    if are_few and files and not paired and all(file.lower().endswith(".npy") for file in files):
        return Located(class_files_source([folder / file for file in files], title))
    if candidates:
        text = f"Which file of {title} is the data set: {listed(candidates)}?"
        raise Unclear(Question.about("part", text, candidates))
    raise StudioError(f"The folder {title} holds no images, sounds, recordings or data sets.")


def _of_several_files(folder: Path, names: list[str], title: str, given: Reading) -> Source | None:
    """Tables or arrays that are a sample each, or tables alike that hold many each."""
    files = own = samples_in(names)
    if len(files) <= MOST_SET_FILES and len({file.rpartition("/")[0] for file in files}) == 1:
        own = [file.rpartition("/")[2] for file in files]  # a zip's one folder is no class
    is_labelled = len(files) > 1 and label_place(own, title) is not None
    listing, paths = _listing_for(folder, names, given), [folder / file for file in files]
    if listing is None and given.layout != "files" and paths[1:] and all(map(is_table, paths)):
        with suppress(StudioError):
            if not is_labelled or _has_own_labels(paths[0], given):
                source = TableSource(paths, title, given)
                if len({frozenset(table.names) for table in source.tables}) == 1:
                    return source
    if listing or is_labelled or given.layout == "files":
        return FileSource(folder, names, listing, title, given)
    return None


def _has_own_labels(path: Path, given: Reading) -> bool:
    survey = TableSource([path], path.name, given).survey
    label = survey.table.named(given.label or ()) or headed_as_label(survey, [*range(survey.width)])
    return bool(label) and survey[label[0]].distinct > 1


def _listing_for(folder: Path, names: list[str], given: Reading) -> Listing | None:
    """A table of the folder's files. That of a part such as train/ may lie beside the folder."""
    files, folder = samples_in(names), folder.resolve()
    has_folders = len({file.partition("/")[0] for file in files}) > 1
    is_sorted = has_folders and str(label_place(files, "")).startswith("folder")
    others = [name for name in names if not (is_sorted and is_recording(files[0]) and "/" in name)]
    listing = _best_listing(folder, others, files, False, given)
    is_held_out = bool(HELD_OUT.search(folder.name))
    if listing is None and not is_sorted and (is_held_out or TRAIN.search(folder.name)):
        around = files_in(folder.parent, _LISTED_DEPTH)
        beside = [name for name in around if "/" not in name]
        if found := _best_listing(folder.parent, beside, samples_in(around), is_held_out, given):
            return found.within(folder.name)
    return listing


def _best_listing(
    folder: Path, names: list[str], files: list[str], is_held_out: bool, given: Reading
) -> Listing | None:
    def rank(name: str) -> tuple[bool, bool, int]:
        is_of_other_part = bool(HELD_OUT.search(name)) != is_held_out
        return is_of_other_part, "label" not in name.lower(), name.count("/")

    # A competition's sample submission lists the test files with made-up labels.
    tables = [name for name in names if is_set(name) and "submission" not in name.lower()]
    tables = [name for name in tables if kind_by_name(name) == "table"]
    for name in sorted(tables, key=rank)[:_TABLES_TRIED]:
        with suppress(StudioError):
            grid = read_grid(folder / name, name, given)
            if may_name_files(grid) and (listing := listing_of(grid, files)):
                return listing
    return None
