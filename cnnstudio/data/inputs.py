"""Whatever file a user brings, as samples for a network."""

import os
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, sealed, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.arrays import batch_of, parse_npy
from cnnstudio.data.images import read_image
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sample import Sample


def read_input(path: str | os.PathLike[str], network: Network) -> Array:
    """A file as a batch for this network, prepared as its Input block says."""
    samples = read_samples(Path(path), network.input)
    return np.stack([prepare(sample, network.input) for sample in samples])


def read_samples(path: Path, spec: InputSpec) -> list[Sample]:
    if path.suffix.lower() == ".npy":
        return _array_samples(parse_npy(path.read_bytes(), path.name), path.name, spec)
    if path.suffix.lower() == ".npz":
        raise StudioError(f"{path.name} is an archive of arrays. Save one of them with numpy.save.")
    return [Sample(path.name, read_image(path, path.name, max(1024, *spec.shape)), "picture")]


def _array_samples(values: Array, name: str, spec: InputSpec) -> list[Sample]:
    batch = batch_of(values, spec.shape) if values.size else None
    if batch is None:
        raise StudioError(
            f"{name} holds {shape_text(values.shape) or 'one number'}, but the network takes "
            f"{shape_text(spec.shape)}, or a batch of those."
        )
    if not np.isfinite(batch).all():
        raise StudioError(f"{name} holds values that are not finite (NaN or infinity).")
    if batch.dtype.kind == "f" and float(np.abs(batch).max()) > float(np.finfo(np.float32).max):
        raise StudioError(f"{name} holds values that are too large for float32.")
    names = [name] if len(batch) == 1 else [f"{name}[{i}]" for i in range(len(batch))]
    if batch.dtype == np.uint8 and len(spec.shape) == 3:
        pixels = sealed(batch / np.float32(255))
        return [Sample(n, each, "picture") for n, each in zip(names, pixels, strict=True)]
    return [Sample(n, each) for n, each in zip(names, sealed(batch), strict=True)]
