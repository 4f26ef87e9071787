"""A name, a folder or a file as a data set."""

import math
import os
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.data.arrays import ARRAY_SUFFIXES
from cnnstudio.data.bundled import digits
from cnnstudio.data.grid import is_table, read_grid
from cnnstudio.data.inputs import is_note
from cnnstudio.data.sets.binary import idx_set, is_idx, npz_set, plain_name
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.examples import examples_for, targets_for
from cnnstudio.data.sets.folders import (
    files_in,
    folder_set,
    is_recording,
    labels_in_folders,
    labels_in_names,
    samples_in,
)
from cnnstudio.data.sets.labels import listed
from cnnstudio.data.sets.layout import dataset_of, shaped_for
from cnnstudio.data.sets.listing import Listing, listing_of, may_name_files
from cnnstudio.data.sets.pairs import labels_beside, paired_set
from cnnstudio.data.sets.parts import HELD_OUT, TRAIN
from cnnstudio.data.sets.tables import table_set
from cnnstudio.data.sets.ts import ts_set

BUNDLED = {
    "digits": "5,000 handwritten digits from MNIST",
    "spikes": "600 noisy signals with a spike at the start, in the middle or at the end",
}

_TABLES_TRIED = 8
_LISTED_DEPTH = 3
_MOST_SET_FILES = 50  # more tables or arrays than this are a sample each


def read_dataset(source: str | os.PathLike[str], label: str | int | None = None) -> DataSet:
    """A bundled set, a folder or a file. `label` is a table's column, by name or number from 1."""
    path = Path(source)
    if bundled := bundled_name(path):
        return dataset_of(*digits(), bundled) if bundled == "digits" else _spikes()
    if not path.exists():
        raise StudioError(
            f"There is no file, folder or bundled set named {os.fspath(source)!r}. "
            f"The bundled sets are: {', '.join(BUNDLED)}."
        )
    try:
        return _read_folder(path, label) if path.is_dir() else _read_file(path, label)
    except OSError as error:
        raise StudioError(explain(error)) from None


def sibling_test(path: str | os.PathLike[str]) -> Path | None:
    """The test set that lies beside a training set and is named like it."""
    path = Path(path)
    if not path.exists():
        return None
    if found := held_out_part(path):
        return found
    return _test_beside(path)


def _test_beside(path: Path) -> Path | None:
    if not TRAIN.search(path.name):
        return None
    wanted = {plain_name(TRAIN.sub(word, path.name)) for word in ("test", "testing", "t10k")}
    return next((p for p in sorted(path.parent.iterdir()) if plain_name(p.name) in wanted), None)


def held_out_part(folder: Path) -> Path | None:
    """The test set within a folder that is split for training and testing."""
    part = folder.is_dir() and (_training_part(folder, Path.is_dir) or _training_part(folder))
    return _test_beside(part) if part else None


def found_test(
    data: DataSet, part: Path | None, label: str | None = None
) -> tuple[DataSet | None, str]:
    """A test set that nobody asked for; or None, and why if it is there but of no use."""
    if part is None:
        return None, ""
    try:
        test = read_dataset(part, label)
    except (StudioError, OSError) as error:
        return None, f"{part.name} is not used. {explain(error)}"
    if not test.is_like(data):
        return (
            None,
            f"{part.name} is not used. Its samples or classes are not the training part's.",
        )
    return test, ""


def labelled_input(path: Path, network: Network) -> tuple[DataSet | None, str]:
    """The input as a set whose labels suit the network; or None, and why if it has labels."""
    is_only_a_set = bool(bundled_name(path)) or is_idx(path) or _is_ts(path)
    try:
        data = shaped_for(network, read_dataset(path))
    except StudioError:
        if is_only_a_set:
            raise
        return None, ""
    shape, size = network.input.shape, math.prod(data.shape)
    # The columns of a recording, or of rows that fit only with their first value, are all data.
    is_signal = len(shape) == 2 and shape[0] == data.shape[0] and 2 * size > shape[1] != size + 1
    if is_table(Path(data.name)) and data.shape != shape and not is_signal:
        return None, ""
    try:
        examples_for(network, data)
        targets_for(network, data)
    except StudioError as error:
        if is_only_a_set:
            raise
        return None, str(error)
    return data, ""


def bundled_name(path: Path) -> str:
    """A file or folder of the same name comes first."""
    name = str(path).lower()
    return name if name in BUNDLED and not path.exists() else ""


def _is_ts(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".ts")


def _read_file(path: Path, label: str | int | None) -> DataSet:
    labels = labels_beside(path) if label is None else None
    if labels and (paired := paired_set(path, labels)):
        return paired
    if is_table(path):
        grid = read_grid(path, path.name)
        if may_name_files(grid):
            names = [name for name in files_in(path.parent, _LISTED_DEPTH) if name != path.name]
            if listing := listing_of(grid, samples_in(names)):
                return folder_set(path.parent, list(filter(None, listing.files)), listing, label)
        return table_set(grid, label)
    if _is_ts(path):
        return ts_set(path)
    if is_idx(path):
        return idx_set(path)
    if path.suffix.lower() == ".npz":
        return npz_set(path)
    raise StudioError(
        f"{path.name} is not a data set. Give a folder of images, sounds or recordings, a table, "
        "a .ts file, an IDX file of images, a .npz file with x and y, or x.npy beside y.npy."
    )


def _read_folder(folder: Path, label: str | int | None) -> DataSet:
    part = _training_part(folder, Path.is_dir)
    if part is None:
        names = files_in(folder)
        files = samples_in(names)
        has_media = bool(files) and not is_recording(files[0])
        if not has_media:
            paired = [
                n
                for n in names
                if "/" not in n and len(files) <= _MOST_SET_FILES and labels_beside(folder / n)
            ]
            part = _training_part(folder) or (folder / paired[0] if len(paired) == 1 else None)
        if part is None and files:
            listing = _listing_for(folder, names, label)
            if listing or has_media or _are_labelled(files):
                return folder_set(folder, names, listing, label)
        part = part or _only_set(folder, names)
    data = read_dataset(part, label)
    return replace(data, notes=[f"Only {part.name} is read.", *data.notes])


def _only_set(folder: Path, names: list[str]) -> Path:
    sets = [name for name in names if _is_set(folder / name)]
    if len(sets) != 1:
        choice = f"Choose one of its files: {listed(sets)}." if sets else "Nor any data set."
        raise StudioError(
            f"The folder {folder} holds no images or sounds, and no labelled recordings. {choice}"
        )
    return folder / sets[0]


def _are_labelled(files: list[str]) -> bool:
    try:
        return len(files) > 1 and bool(labels_in_names(files, ""))
    except StudioError:
        return False


def _listing_for(folder: Path, names: list[str], label: str | int | None) -> Listing | None:
    """A table of the folder's files. That of a part such as train/ may lie beside the folder."""
    files, folder = samples_in(names), folder.resolve()
    in_classes = labels_in_folders(files)
    is_sorted, others = bool(in_classes), [name for name in names if name not in in_classes]
    listing = _best_listing(folder, others, files, is_held_out=False)
    if (
        listing is None
        and not is_sorted
        and (TRAIN.search(folder.name) or HELD_OUT.search(folder.name))
    ):
        around = files_in(folder.parent, _LISTED_DEPTH)
        beside = [name for name in around if "/" not in name]
        is_held_out = bool(HELD_OUT.search(folder.name))
        if found := _best_listing(folder.parent, beside, samples_in(around), is_held_out):
            listing = found.within(folder.name)
    # Class folders outrank a table that only describes the files.
    is_meant = not is_sorted or label is not None or (listing and listing.is_about_labels)
    return listing if is_meant else None


def _best_listing(
    folder: Path, names: list[str], files: list[str], is_held_out: bool
) -> Listing | None:
    def rank(name: str) -> tuple[bool, bool, int]:
        return (
            bool(HELD_OUT.search(name)) != is_held_out,
            "label" not in name.lower(),
            name.count("/"),
        )

    tables = [n for n in names if is_recording(n) and is_table(Path(n))]
    # A competition's sample submission lists the test files with made-up labels.
    tables = [name for name in tables if "submission" not in name.lower()]
    for name in sorted(tables, key=rank)[:_TABLES_TRIED]:
        with suppress(StudioError):
            grid = read_grid(folder / name, name)
            if may_name_files(grid) and (listing := listing_of(grid, files)):
                return listing
    return None


def _is_set(path: Path) -> bool:
    if is_idx(path):
        return "labels" not in path.name.lower()
    is_known = is_table(path) or _is_ts(path) or path.suffix.lower() in ARRAY_SUFFIXES
    return is_known and not is_note(path.name)


def _training_part(folder: Path, is_part: Callable[[Path], bool] = _is_set) -> Path | None:
    """Of a folder that is split for training and testing. Alone, `train` may well be a class."""
    names = sorted(path.name for path in folder.iterdir())
    names = [name for name in names if TRAIN.search(name) or HELD_OUT.search(name)]
    parts = [name for name in names if is_part(folder / name)]
    if len(parts) <= _MOST_SET_FILES:
        parts = [name for name in parts if labels_beside(folder / name)] or parts
    training = [name for name in parts if TRAIN.search(name)]
    is_one_set = len({name.partition(".")[0] for name in training}) == 1
    return folder / training[0] if is_one_set and len(training) < len(parts) else None


def _spikes() -> DataSet:
    count, length, rng = 600, 16, np.random.default_rng(0)
    rows, labels = np.arange(count), np.arange(count) % 3
    places = np.array([0, 6, 12])[labels] + rng.integers(0, 4, count)
    heights = rng.uniform(2, 4, count)
    signals = rng.normal(0, 0.15, (count, 1, length)).astype(np.float32)
    signals[rows, 0, places] += heights
    # The last spikes trail inwards, as in the example's own samples.
    signals[rows, 0, places + np.where(labels == 2, -1, 1)] += heights / 3
    return DataSet("spikes", signals, labels, ("start", "middle", "end"), (1, length))
