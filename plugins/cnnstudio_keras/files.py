"""The two containers, HDF5 and the zip of a .keras file. Nothing outside the file is read."""

import io
import json
import math
import mmap
import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO, Any

import h5py
import numpy as np

from cnnstudio import Array, ModelReader, StudioError
from cnnstudio_keras.config import SavedLayer, parse
from cnnstudio_keras.weights import attach_by_class, attach_by_name

# What h5py, zipfile and a description of the wrong form can raise.
DAMAGE = (
    *(OSError, EOFError, RuntimeError, ValueError, TypeError, LookupError, AttributeError),
    *(ArithmeticError, StopIteration, struct.error, zipfile.BadZipFile, zlib.error, SystemError),
)
_MAX_CONFIG_BYTES = 50_000_000
_MAX_ARCHIVE_BYTES = 12 * ModelReader.max_weights  # float32, with Adam's two moments
_MAX_PACKING = 20  # trained weights hardly compress
_BUILT_IN_FILTERS = {
    *(h5py.h5z.FILTER_DEFLATE, h5py.h5z.FILTER_SHUFFLE),
    *(h5py.h5z.FILTER_FLETCHER32, h5py.h5z.FILTER_LZF),
}
_HEAP = b"GCOL\x01\0\0\0"
_WEIGHTS = "model.weights.h5"


@dataclass(frozen=True)
class SavedModel:
    model: SavedLayer
    version: str
    backend: str = ""

    @property
    def is_keras_2(self) -> bool:
        return self.version.startswith("2.")


@contextmanager
def opened(file: IO[bytes]) -> Iterator[SavedModel]:
    """By content, since Keras 2 wrote HDF5 under the suffix .keras too."""
    is_zip = file.read(2) == b"PK"
    with (_from_zip if is_zip else _from_hdf5)(file) as saved:
        weights = {each.id: each for layer in saved.model.leaves() for each in layer.weights}
        # A chunk is unpacked whole, however little of it is used.
        count = sum(max(math.prod(w.shape), math.prod(w.chunks or ())) for w in weights.values())
        if count > ModelReader.max_weights:
            raise StudioError(
                f"It claims {count:,} weights, past the limit of {ModelReader.max_weights:,}."
            )
        yield saved


def values_of(dataset: h5py.Dataset) -> Array:
    if dataset.dtype.kind == "V" and dataset.dtype.itemsize == 2:  # bfloat16: half a float32
        return np.asarray(dataset[()].view(np.uint16).astype(np.uint32) << 16).view(np.float32)
    if dataset.dtype.kind not in "fiu":
        raise TypeError("a weight is not made of numbers")
    with np.errstate(all="ignore"):
        return np.asarray(dataset[()], np.float32)


@contextmanager
def _from_hdf5(file: IO[bytes]) -> Iterator[SavedModel]:
    with mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        _check_heaps(data)
    with h5py.File(file, "r") as root:
        items = _contents(root)
        if "model_config" not in root.attrs:
            if {"layer_names", "layer_names0"} & {*root.attrs} or {"layers", "vars"} & {*items}:
                raise StudioError(
                    "It holds only weights, not the layers that they belong to. Build the model "
                    'in Keras, call model.load_weights(…) and then model.save("model.keras").'
                )
            raise StudioError("It is an HDF5 file with no Keras model in it.")
        version = "".join(_texts(root, "keras_version")) or "2."
        if version.startswith(("0.", "1.")):
            raise StudioError("It is from Keras 1. Load it in Keras 2 and save it again.")
        model = parse("".join(_texts(root, "model_config")))
        for layer in model.children or ():
            if (path := f"model_weights/{layer.name}") in items:
                names = _weight_names(items[path])
                attach_by_name(layer, {name: items[f"{path}/{name}"] for name in names})
        yield SavedModel(model, version, "".join(_texts(root, "backend")))


@contextmanager
def _from_zip(file: IO[bytes]) -> Iterator[SavedModel]:
    size = file.seek(0, io.SEEK_END)
    with zipfile.ZipFile(file) as archive:
        names = archive.namelist()
        if "config.json" not in names:
            raise StudioError("It is a zip file with no Keras model in it.")
        if _WEIGHTS not in names:
            raise StudioError(
                f'It has no {_WEIGHTS}. Save it again with model.save("model.keras"), in one piece.'
            )
        model = parse(_member(archive, "config.json", _MAX_CONFIG_BYTES))
        version = json.loads(_member(archive, "metadata.json", _MAX_CONFIG_BYTES))["keras_version"]
        most = min(_MAX_ARCHIVE_BYTES, _MAX_PACKING * size + _MAX_CONFIG_BYTES)
        with h5py.File(io.BytesIO(_member(archive, _WEIGHTS, most)), "r") as root:
            # On Windows, some versions joined the names with backslashes.
            attach_by_class(model, {k.replace("\\", "/"): v for k, v in _contents(root).items()})
            yield SavedModel(model, str(version))


def _member(archive: zipfile.ZipFile, name: str, most: int) -> bytes:
    info = archive.getinfo(name)
    if info.file_size > most:
        raise StudioError(
            f"Its {name} unpacks to {info.file_size:,} bytes, past the limit of {most:,}."
        )
    if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise ValueError("only these two are unpacked a piece at a time")
    with archive.open(info) as member:
        return member.read(info.file_size)


def _check_heaps(data: mmap.mmap) -> None:
    """HDF5 keeps text in heaps, and walks for ever round one whose sizes are damaged."""
    start = data.find(_HEAP)
    while start >= 0:
        place, end = start + 16, start + struct.unpack_from("<Q", data, start + 8)[0]
        while place + 16 <= end:
            index, size = struct.unpack_from("<H6xQ", data, place)
            place += 16 + -(-size // 8) * 8 if index else size  # the free space counts its header
            if place > end or (not index and size < 16):
                raise ValueError("an object does not fit its heap")
        start = data.find(_HEAP, max(end, start + 1))


def _contents(root: h5py.File) -> dict[str, Any]:
    """Every group and data set, by its path. No link is followed."""
    links: dict[str, Any] = {}
    root.visititems_links(links.__setitem__)
    items = {}
    for name, link in links.items():
        if isinstance(link, h5py.ExternalLink):
            raise _outside(name)
        if isinstance(link, h5py.HardLink):
            items[name] = item = root[name]
            if isinstance(item, h5py.Dataset):
                storage = item.id.get_create_plist()
                if storage.get_external_count() or storage.get_layout() == h5py.h5d.VIRTUAL:
                    raise _outside(name)
                filters = {storage.get_filter(i)[0] for i in range(storage.get_nfilters())}
                if filters - _BUILT_IN_FILTERS:  # HDF5 would look for a library to load
                    raise StudioError(f"{name!r} is compressed in a way that Keras never writes.")
    return items


def _outside(name: str) -> StudioError:
    return StudioError(f"{name!r} points to another file, and only the model's own is read.")


def _weight_names(group: h5py.Group) -> list[str]:
    """A long list is split into weight_names0, weight_names1 and so on."""
    keys = [key for key in group.attrs if re.fullmatch(r"weight_names\d*", key)]
    keys.sort(key=lambda key: (len(key), key))
    return [name for key in keys for name in _texts(group, key)]


def _texts(group: h5py.Group, key: str) -> list[str]:
    """The type is checked first, because HDF5 can crash as it converts a damaged one."""
    if key not in group.attrs or 0 in (attribute := group.attrs.get_id(key)).shape:
        return []
    if attribute.get_type().get_class() != h5py.h5t.STRING:
        raise TypeError("an attribute is not text")
    values = np.asarray(group.attrs[key], object).ravel()
    return [each.decode() if isinstance(each, bytes) else each for each in values]
