"""Data sets in NumPy archives and in MNIST's IDX files."""

import gzip
import math
import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_ARRAY_BYTES
from cnnstudio.data.arrays import archive_of, read_member
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.labels import listed
from cnnstudio.data.sets.layout import dataset_of
from cnnstudio.data.unpacking import GZIP_DAMAGE, read_up_to

_IDX_NAME = re.compile(r"(?i)(idx\d[-.]\w+|ubyte|\.idx\d?)(\.gz)?$")
_IDX_TYPES = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}
_SAMPLES = ("x", "images", "data", "signals", "inputs", "features", "arr_0")
_LABELS = ("y", "labels", "label", "targets", "target", "arr_1")


def is_idx(path: Path) -> bool:
    return bool(_IDX_NAME.search(path.name))


def npz_set(path: Path) -> DataSet:
    with archive_of(path) as (archive, members):
        keys = {key.lower(): key for key in members}
        x, y = (
            next((keys[k] for n in names for k in (n, f"{n}_train", f"train_{n}") if k in keys), "")
            for names in (_SAMPLES, _LABELS)
        )
        if not x or not y:
            raise StudioError(
                f"{path.name} holds the arrays {listed(list(members)) or '(none)'}. "
                "Name the samples x and their labels y."
            )
        labels = read_member(archive, members[y], path, words=True)
        data = dataset_of(read_member(archive, members[x], path), labels, path.name)
    return replace(data, notes=[f"Only {x} and {y} are read."]) if len(members) > 2 else data


def idx_set(path: Path) -> DataSet:
    images = _read_idx(path)
    if images.ndim == 1:
        raise StudioError(f"{path.name} holds only labels. Give the file of images beside it.")
    wanted = re.sub(r"idx\d", "idx1", path.name.lower().replace("images", "labels"))
    for other in sorted(path.parent.iterdir()):
        if other.name != path.name and plain_name(other.name) == plain_name(wanted):
            return dataset_of(images, _read_idx(other), path.name)
    raise StudioError(f"The labels of {path.name} are missing. Put them beside it, as {wanted}.")


def plain_name(name: str) -> str:
    """Without what differs from one download to another."""
    return name.lower().removesuffix(".gz").replace(".", "-")


def _read_idx(path: Path) -> Array:
    damaged = f"{path.name} is damaged, or is not an IDX file"
    with path.open("rb") as raw:
        # Browsers unpack such files and leave the name as it was.
        file = gzip.GzipFile(fileobj=raw) if raw.peek(2)[:2] == b"\x1f\x8b" else raw
        try:
            magic = file.read(4)
            if len(magic) < 4 or any(magic[:2]) or magic[2] not in _IDX_TYPES or magic[3] > 4:
                raise StudioError(f"{damaged}.")
            shape = [int.from_bytes(file.read(4)) for _ in range(magic[3])]
            dtype = np.dtype(_IDX_TYPES[magic[2]])
            promise = f"its header promises {shape_text(shape)} values"
            if (size := math.prod(shape) * dtype.itemsize) > MAX_ARRAY_BYTES:
                raise StudioError(
                    f"{path.name} is past the limit of {MAX_ARRAY_BYTES:,} bytes: {promise}."
                )
            data = read_up_to(file, size + 1)
        except GZIP_DAMAGE:
            raise StudioError(f"{damaged}.") from None
    if len(data) != size or not size:
        raise StudioError(f"{damaged}: {promise}, which is not what it holds.")
    return np.frombuffer(data, dtype).reshape(shape)
