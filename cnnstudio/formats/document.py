"""The .cnn file: a zip of a JSON manifest and .npy arrays. It holds no code.

This module reads and writes its network. What else a project keeps lies in further members.
"""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from itertools import dropwhile
from typing import IO, Any, TypeVar

import numpy as np

from cnnstudio.core.arrays import BYTES_PER_VALUE, Array, shape_text
from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.calibration import Calibration
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layer import Layer
from cnnstudio.core.limits import MAX_BLOCKS, MAX_MANIFEST_BYTES, MAX_SEEN, MAX_WEIGHTS
from cnnstudio.core.network import Network
from cnnstudio.core.seen import Seen
from cnnstudio.core.weights import Weights
from cnnstudio.data.arrays import npy_bytes, parse_npy
from cnnstudio.data.unpacking import open_member
from cnnstudio.formats.saved_layer import Placeholder, SavedLayer, holding_weights

FORMAT = "cnnstudio"
VERSION = 2
MANIFEST = "manifest.json"

_SEEN, _SEEN_SPANS = "trained/samples.npy", "trained/spans.npy"
_NPY_HEADER_BYTES = 4096
DAMAGE = (
    zipfile.BadZipFile,
    zlib.error,
    EOFError,
    KeyError,
    TypeError,
    ValueError,
    OverflowError,
    RuntimeError,  # zipfile's word for encrypted members, and the base of RecursionError
)

T = TypeVar("T")
WeightReader = Callable[[dict[str, Any]], Array]


def manifest_of(network: Network) -> dict[str, Any]:
    """All of a network but its weights' numbers."""
    waiting = dropwhile(lambda block: not isinstance(block.layer, Placeholder), network.blocks)
    held = {block.id for block in waiting if block.weights}
    return {
        "format": FORMAT,
        "version": VERSION,
        "seed": network.seed,
        "samples": network.samples,
        "inputs": [{"id": INPUT, "options": network.input.option_values(), "note": network.note}],
        "outputs": [
            {
                "block": network.ids[-1],
                "classes": network.classes,
                "labels": network.labels,
                "task": network.predicts,
            }
        ],
        "blocks": [_block_entry(network, block, block.id in held) for block in network.blocks],
        "int8": network.int8 and network.int8.option_values(),
    }


def write_document(
    network: Network, file: IO[bytes], more: Mapping[str, Array | str] | None = None
) -> None:
    """The same network always gives the same bytes. `more` are further members, by name."""
    members = {
        MANIFEST: json.dumps(manifest_of(network), indent=1),
        **weight_members(network),
        **seen_members(network.trained_on),
        **(more or {}),
    }
    with zipfile.ZipFile(file, "w") as archive:
        for name, content in members.items():
            data = content if isinstance(content, str) else npy_bytes(content)
            archive.writestr(zipfile.ZipInfo(name), data)


def weight_members(network: Network) -> dict[str, Array]:
    return {
        _member(block.id, index): values
        for block in network.blocks
        for index, values in enumerate(block.weights.values())
    }


def seen_members(seen: Seen, folder: str = "") -> dict[str, Array]:
    return {folder + _SEEN: seen.samples, folder + _SEEN_SPANS: seen.spans} if seen else {}


def document_bytes(network: Network) -> bytes:
    buffer = io.BytesIO()
    write_document(network, buffer)
    return buffer.getvalue()


def read_document(file: IO[bytes], name: str, layers: Mapping[str, type[Layer]]) -> Network:
    with opened(file, name) as archive:
        return read_network(archive, layers)


def read_network(archive: zipfile.ZipFile, layers: Mapping[str, type[Layer]]) -> Network:
    network = network_of(read_manifest(archive), partial(read_weight, archive), layers)
    return replace(network, trained_on=seen) if (seen := read_seen(archive)) else network


def read_seen(archive: zipfile.ZipFile, folder: str = "") -> Seen:
    if folder + _SEEN not in archive.NameToInfo:
        return Seen()
    samples, spans = (read_array(archive, folder + m, 8 * MAX_SEEN) for m in (_SEEN, _SEEN_SPANS))
    if (samples.ndim, spans.shape[1:]) != (1, (3,)) or not samples.dtype == spans.dtype == "<i8":
        raise ValueError("its record of what was trained on is not as it was written")
    return Seen(samples, spans)


@contextmanager
def opened(file: IO[bytes], name: str) -> Iterator[zipfile.ZipFile]:
    """Any damage that is met while the file is read becomes one message."""
    try:
        is_zip = zipfile.is_zipfile(file)
    except ValueError:  # Python 3.14 seeks to wherever a damaged offset says
        is_zip = False
    if not is_zip:
        raise StudioError(f"{name} is not a CNN Studio document, or it was cut short.")
    try:
        with zipfile.ZipFile(file) as archive:
            yield archive
    except StudioError as error:
        raise StudioError(f"{name}: {error}") from None
    except (*DAMAGE, OSError) as error:
        cause = f"{error.args[0]} is missing" if isinstance(error, KeyError) else error
        raise StudioError(f"{name} is damaged: {cause}.") from None


def _member(block_id: int, index: int) -> str:
    return f"weights/{block_id}-{index}.npy"


def _block_entry(network: Network, block: Block, held: bool) -> dict[str, Any]:
    """`held` weights wait for a plugin, which may come back with other shapes."""
    saved = SavedLayer.of(block.layer)
    # Saved as fitting, so that the next reader holds the weights to the layer again.
    held |= isinstance(block.layer, Placeholder) and block.layer.misfit
    return {
        "id": block.id,
        "name": block.name,
        "layer": saved.id,
        "version": saved.version,
        "distribution": saved.distribution,
        "options": json.loads(saved.options),
        "inputs": block.inputs,
        "frozen": block.frozen,
        "note": block.note,
        "group": block.group,
        "fits": held or network.steps[block.id].shape is not None,
        "weights": [
            {"name": name, "shape": shape, "file": _member(block.id, index)}
            for index, (name, shape) in enumerate(block.weights.shapes.items())
        ],
    }


def network_of(
    manifest: dict[str, Any],
    weight_of: WeightReader,
    layers: Mapping[str, type[Layer]],
    may_share: bool = False,
) -> Network:
    """`may_share` is for a reader that reads each member once, however many weights name it."""
    entries = items_of(manifest, "blocks", dict)
    sizes = [
        math.prod(items_of(w, "shape", int)) for e in entries for w in items_of(e, "weights", dict)
    ]
    if len(entries) > MAX_BLOCKS or sum(map(abs, sizes)) > MAX_WEIGHTS:
        raise StudioError(
            f"It is past the limit of {MAX_BLOCKS:,} blocks, {MAX_WEIGHTS:,} weights."
        )
    members = [field_of(w, "file", str) for entry in entries for w in entry["weights"]]
    if len(set(members)) < len(members) and not may_share:
        raise ValueError("two weights name the same file")
    sources, outputs = items_of(manifest, "inputs", dict), items_of(manifest, "outputs", dict)
    if len(sources) != 1 or len(outputs) != 1:
        raise ValueError("it must have one input and one output")
    blocks = [_read_block(weight_of, entry, layers) for entry in entries]
    network = Network(
        InputSpec.from_options(field_of(sources[0], "options", dict)),
        blocks,
        classes=items_of(outputs[0], "classes", str),
        labels=items_of({"labels": []} | outputs[0], "labels", str),
        seed=field_of(manifest, "seed", int),
        samples=field_of(manifest, "samples", str),
        note=_note(sources[0]),
        predicts=outputs[0].get("task"),
        int8=Calibration.from_options(field_of(manifest, "int8", dict))
        if manifest.get("int8")
        else None,
    )
    if field_of(sources[0], "id", int) != INPUT:
        raise ValueError(f"its input must have the id {INPUT}")
    if field_of(outputs[0], "block", int) != network.ids[-1]:
        raise ValueError("its output must be the last block")
    fitting = {entry["id"] for entry in entries if field_of(entry, "fits", bool)}
    return holding_weights(network, blocks, fitting)


def read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest = None
    if MANIFEST in archive.namelist():
        manifest = json.loads(read_member(archive, MANIFEST, MAX_MANIFEST_BYTES))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise StudioError("It is not a CNN Studio document.")
    if (version := field_of(manifest, "version", int)) > VERSION:
        raise StudioError(
            f"It was saved by a newer CNN Studio (format {version}; this one reads up to "
            f"{VERSION}). Upgrade CNN Studio to open it."
        )
    if version < 1:
        raise ValueError(f"version cannot be {version}")
    return manifest


def _read_block(
    weight_of: WeightReader, entry: dict[str, Any], layers: Mapping[str, type[Layer]]
) -> Block:
    saved = SavedLayer(
        field_of(entry, "layer", str),
        field_of(entry, "version", int),
        field_of(entry, "distribution", str),
        json.dumps(field_of(entry, "options", dict), allow_nan=False),
    )
    weights = {field_of(w, "name", str): weight_of(w) for w in entry["weights"]}
    if len(weights) < len(entry["weights"]):
        raise ValueError("two weights of a block have the same name")
    inputs = items_of(entry, "inputs", int)
    layer, weights = saved.restore(weights, layers, len(inputs))
    return Block(
        field_of(entry, "id", int),
        field_of(entry, "name", str),
        layer,
        Weights(weights),
        inputs,
        field_of(entry, "frozen", bool),
        _note(entry),
        items_of({"group": []} | entry, "group", str),
    )


def read_weight(archive: zipfile.ZipFile, entry: dict[str, Any]) -> Array:
    shape, member = items_of(entry, "shape", int), field_of(entry, "file", str)
    values = read_array(archive, member, math.prod(shape) * BYTES_PER_VALUE)
    if values.shape != shape or values.dtype != np.dtype("<f4"):
        raise ValueError(f"{member} does not hold {shape_text(shape)} float32 values")
    return values


def read_array(archive: zipfile.ZipFile, member: str, limit: int) -> Array:
    """`limit` is in bytes."""
    return parse_npy(read_member(archive, member, limit + _NPY_HEADER_BYTES), member)


def read_member(archive: zipfile.ZipFile, member: str, limit: int) -> bytes:
    """Read to its end, so that its checksum is tested."""
    try:
        info = archive.getinfo(member)
    except KeyError:
        raise KeyError(member) from None
    if info.file_size > limit:
        raise ValueError(f"{member} holds {info.file_size:,} bytes, and at most {limit:,} belong")
    with open_member(archive, info) as stream:
        return stream.read(info.file_size + 1)


def _note(entry: dict[str, Any]) -> str:
    return field_of({"note": ""} | entry, "note", str)


def field_of(entry: dict[str, Any], key: str, kind: type[T]) -> T:
    value: T = entry[key]
    if type(value) is not kind:
        raise TypeError(f"{key} cannot be {value!r:.40}")
    return value


def items_of(entry: dict[str, Any], key: str, kind: type[T]) -> tuple[T, ...]:
    return tuple(field_of({key: item}, key, kind) for item in field_of(entry, key, list))
