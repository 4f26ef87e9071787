"""A name, a folder or a file as a data set."""

import math
import os
import re
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.network import Network
from cnnstudio.data.bundled import digits
from cnnstudio.data.grid import is_table
from cnnstudio.data.inputs import is_note
from cnnstudio.data.sets.binary import idx_set, is_idx, npz_set, plain_name
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.examples import examples_for, targets_for
from cnnstudio.data.sets.folders import files_in, folder_set, media_in
from cnnstudio.data.sets.labels import listed
from cnnstudio.data.sets.layout import dataset_of, shaped_for
from cnnstudio.data.sets.tables import table_set, ts_set

BUNDLED = {
    "digits": "5,000 handwritten digits from MNIST",
    "spikes": "600 noisy signals with a spike at the start, in the middle or at the end",
}

_TRAIN = re.compile(r"(?i)(?<![a-z])train(ing)?(?![a-z])")
_HELD_OUT = re.compile(r"(?i)(?<![a-z])(test(ing)?|t10k|val(id(ation)?)?)(?![a-z])")


def read_dataset(source: str | os.PathLike[str], label: str | int | None = None) -> DataSet:
    """A bundled set, a folder or a file. `label` is a table's column, by name or number from 1."""
    path = Path(source)
    if bundled := _bundled_name(path):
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
    if path.is_dir() and (part := _training_part(path, Path.is_dir) or _training_part(path)):
        return sibling_test(part)
    if not _TRAIN.search(path.name):
        return None
    wanted = {plain_name(_TRAIN.sub(word, path.name)) for word in ("test", "testing", "t10k")}
    return next((p for p in sorted(path.parent.iterdir()) if plain_name(p.name) in wanted), None)


def labelled_input(path: Path, network: Network) -> tuple[DataSet | None, str]:
    """The input as a set whose labels suit the network; or None, and why if it has labels."""
    is_only_a_set = bool(_bundled_name(path)) or is_idx(path) or _is_ts(path)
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


def _bundled_name(path: Path) -> str:
    """A file or folder of the same name comes first."""
    name = str(path).lower()
    return name if name in BUNDLED and not path.exists() else ""


def _is_ts(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(".ts")


def _read_file(path: Path, label: str | int | None) -> DataSet:
    if is_table(path):
        return table_set(path, label)
    if _is_ts(path):
        return ts_set(path)
    if is_idx(path):
        return idx_set(path)
    if path.suffix.lower() == ".npz":
        return npz_set(path)
    raise StudioError(
        f"{path.name} is not a data set. Give a folder of images or sounds, a table, a .ts file, "
        "an IDX file of images, or a .npz file with x and y."
    )


def _read_folder(folder: Path, label: str | int | None) -> DataSet:
    part = _training_part(folder, Path.is_dir)
    if part is None:
        if media_in(names := files_in(folder)):
            return folder_set(folder, names)
        sets = [name for name in names if _is_set(folder / name)]
        part = _training_part(folder)
        if part is None and len(sets) != 1:
            choice = f"Choose one of its files: {listed(sets)}." if sets else "Nor any data set."
            raise StudioError(f"The folder {folder} holds no images or sounds. {choice}")
        part = part or folder / sets[0]
    data = read_dataset(part, label)
    return replace(data, notes=[f"Only {part.name} is read.", *data.notes])


def _is_set(path: Path) -> bool:
    if is_idx(path):
        return "labels" not in path.name.lower()
    is_known = is_table(path) or _is_ts(path) or path.suffix.lower() == ".npz"
    return is_known and not is_note(path.name)


def _training_part(folder: Path, is_part: Callable[[Path], bool] = _is_set) -> Path | None:
    """Of a folder that is split for training and testing. Alone, `train` may well be a class."""
    names = sorted(path.name for path in folder.iterdir())
    names = [name for name in names if _TRAIN.search(name) or _HELD_OUT.search(name)]
    parts = [name for name in names if is_part(folder / name)]
    training = [name for name in parts if _TRAIN.search(name)]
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
