"""The .cnn document: a zip of one JSON manifest and .npy weights. It holds no code."""

import io
import json
import math
import zipfile
import zlib
from collections.abc import Callable, Mapping
from functools import partial
from itertools import dropwhile
from typing import IO, Any, TypeVar

import numpy as np

from cnnstudio.core.arrays import BYTES_PER_VALUE, Array, shape_text
from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layer import Layer
from cnnstudio.core.limits import MAX_BLOCKS, MAX_MANIFEST_BYTES, MAX_WEIGHTS
from cnnstudio.core.network import Network
from cnnstudio.core.weights import Weights
from cnnstudio.data.arrays import npy_bytes, parse_npy
from cnnstudio.data.unpacking import open_member, read_up_to
from cnnstudio.formats.saved_layer import Placeholder, SavedLayer, holding_weights

FORMAT = "cnnstudio"
VERSION = 1
MANIFEST = "manifest.json"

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
            {"block": network.ids[-1], "classes": network.classes, "task": network.predicts}
        ],
        "blocks": [_block_entry(network, block, block.id in held) for block in network.blocks],
    }


def write_document(network: Network, file: IO[bytes]) -> None:
    """The same network always gives the same bytes."""
    manifest = manifest_of(network)
    with zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1))
        for block in network.blocks:
            for index, values in enumerate(block.weights.values()):
                archive.writestr(zipfile.ZipInfo(_member(block.id, index)), npy_bytes(values))


def document_bytes(network: Network) -> bytes:
    buffer = io.BytesIO()
    write_document(network, buffer)
    return buffer.getvalue()


def read_document(file: IO[bytes], name: str, layers: Mapping[str, type[Layer]]) -> Network:
    if not zipfile.is_zipfile(file):
        raise StudioError(f"{name} is not a CNN Studio document, or it was cut short.")
    try:
        with zipfile.ZipFile(file) as archive:
            return network_of(_read_manifest(archive), partial(_read_weight, archive), layers)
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
        "fits": held or network.steps[block.id].shape is not None,
        "weights": [
            {"name": name, "shape": shape, "file": _member(block.id, index)}
            for index, (name, shape) in enumerate(block.weights.shapes.items())
        ],
    }


def network_of(
    manifest: dict[str, Any], read_weight: WeightReader, layers: Mapping[str, type[Layer]]
) -> Network:
    entries = _items(manifest, "blocks", dict)
    sizes = [
        math.prod(_items(w, "shape", int)) for e in entries for w in _items(e, "weights", dict)
    ]
    if len(entries) > MAX_BLOCKS or sum(map(abs, sizes)) > MAX_WEIGHTS:
        raise StudioError(
            f"It is past the limit of {MAX_BLOCKS:,} blocks, {MAX_WEIGHTS:,} weights."
        )
    members = [_field(w, "file", str) for entry in entries for w in entry["weights"]]
    if len(set(members)) < len(members):
        raise ValueError("two weights name the same file")
    sources, outputs = _items(manifest, "inputs", dict), _items(manifest, "outputs", dict)
    if len(sources) != 1 or len(outputs) != 1:
        raise ValueError("it must have one input and one output")
    blocks = [_read_block(read_weight, entry, layers) for entry in entries]
    network = Network(
        InputSpec.from_options(_field(sources[0], "options", dict)),
        blocks,
        classes=_items(outputs[0], "classes", str),
        seed=_field(manifest, "seed", int),
        samples=_field(manifest, "samples", str),
        note=_note(sources[0]),
        predicts=outputs[0].get("task"),
    )
    if _field(sources[0], "id", int) != INPUT:
        raise ValueError(f"its input must have the id {INPUT}")
    if _field(outputs[0], "block", int) != network.ids[-1]:
        raise ValueError("its output must be the last block")
    fitting = {entry["id"] for entry in entries if _field(entry, "fits", bool)}
    return holding_weights(network, blocks, fitting)


def _read_manifest(archive: zipfile.ZipFile) -> dict[str, Any]:
    manifest = None
    if MANIFEST in archive.namelist():
        manifest = json.loads(_read_member(archive, MANIFEST, MAX_MANIFEST_BYTES))
    if not isinstance(manifest, dict) or manifest.get("format") != FORMAT:
        raise StudioError("It is not a CNN Studio document.")
    if (version := _field(manifest, "version", int)) > VERSION:
        raise StudioError(
            f"It was saved by a newer CNN Studio (format {version}; this one reads up to "
            f"{VERSION}). Upgrade CNN Studio to open it."
        )
    if version < 1:
        raise ValueError(f"version cannot be {version}")
    return manifest


def _read_block(
    read_weight: WeightReader, entry: dict[str, Any], layers: Mapping[str, type[Layer]]
) -> Block:
    saved = SavedLayer(
        _field(entry, "layer", str),
        _field(entry, "version", int),
        _field(entry, "distribution", str),
        json.dumps(_field(entry, "options", dict), allow_nan=False),
    )
    weights = {_field(w, "name", str): read_weight(w) for w in entry["weights"]}
    if len(weights) < len(entry["weights"]):
        raise ValueError("two weights of a block have the same name")
    inputs = _items(entry, "inputs", int)
    layer, weights = saved.restore(weights, layers, len(inputs))
    return Block(
        _field(entry, "id", int),
        _field(entry, "name", str),
        layer,
        Weights(weights),
        inputs,
        _field(entry, "frozen", bool),
        _note(entry),
    )


def _read_weight(archive: zipfile.ZipFile, entry: dict[str, Any]) -> Array:
    shape, member = _items(entry, "shape", int), _field(entry, "file", str)
    size = math.prod(shape) * BYTES_PER_VALUE + _NPY_HEADER_BYTES
    values = parse_npy(_read_member(archive, member, size), member)
    if values.shape != shape or values.dtype != np.dtype("<f4"):
        raise ValueError(f"{member} does not hold {shape_text(shape)} float32 values")
    return values


def _read_member(archive: zipfile.ZipFile, member: str, limit: int) -> bytearray:
    """Read to its end, so that its checksum is tested."""
    try:
        info = archive.getinfo(member)
    except KeyError:
        raise KeyError(member) from None
    if info.file_size > limit:
        raise ValueError(f"{member} holds {info.file_size:,} bytes, and at most {limit:,} belong")
    with open_member(archive, info) as stream:
        return read_up_to(stream, info.file_size + 1)


def _note(entry: dict[str, Any]) -> str:
    return _field({"note": ""} | entry, "note", str)


def _field(entry: dict[str, Any], key: str, kind: type[T]) -> T:
    value: T = entry[key]
    if type(value) is not kind:
        raise TypeError(f"{key} cannot be {value!r:.40}")
    return value


def _items(entry: dict[str, Any], key: str, kind: type[T]) -> tuple[T, ...]:
    return tuple(_field({key: item}, key, kind) for item in _field(entry, key, list))
