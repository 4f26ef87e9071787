"""The samples that come with the app."""

from functools import cache
from importlib.resources import as_file, files
from pathlib import Path
from typing import BinaryIO, cast

import numpy as np

from cnnstudio.core.arrays import Array, sealed
from cnnstudio.core.network import Network
from cnnstudio.data.generated import generated_inputs
from cnnstudio.data.images import read_image
from cnnstudio.data.sample import Sample
from cnnstudio.data.sound import read_sound
from cnnstudio.data.spikes import MOVED_LENGTH, SHAPES

BUNDLED = {
    "digits": "5,000 handwritten digits from MNIST",
    "spikes": "600 noisy signals with a spike at the start, in the middle or at the end",
    "moved-spikes": "600 spikes of three shapes on the left, and a test of 300 on the right",
}

WORDS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")

_SIGNALS = {
    "spikes": {
        "start": [3, 1, *[0] * 14],
        "middle": [*[0] * 7, 3, 1, *[0] * 7],
        "end": [*[0] * 14, 1, 3],
    },
    "moved-spikes": {
        name: np.pad(np.multiply(shape, 3), (16, MOVED_LENGTH - 19)).tolist()
        for name, shape in SHAPES.items()
    },
    "stacking": {"two bumps": [0, 0, 1, 3, 1, 0, 0, 0, 0, 0, 0, 1, 3, 1, 0, 0]},
    "pooling": {"ups and downs": [1, 3, 2, 4, 6, 1, 3, 5, 2, 0]},
}
_BLACKBOARD = {
    "mixed": [[3, 1, 0, 2], [2, 0, 1, 3], [4, 2, 0, 1], [1, 3, 2, 0]],
    "edge": [[2, 2, 0, 0]] * 4,
    "single 1": [[0, 0, 0, 0], [0, 1, 0, 0], [0, 0, 0, 0], [0, 0, 0, 0]],
}
_PHOTOS = ("cat", "coffee", "astronaut", "rocket")
_SHOWN_DIGITS = 100
_SHORT = 16  # the spikes' own length


@cache
def digits() -> tuple[Array, Array]:
    """5,000 MNIST digits as (5000, 28, 28) bytes, and their labels. Each ten hold 0 to 9."""
    with (files("cnnstudio_assets") / "data" / "digits.npz").open("rb") as file:
        archive = np.load(file)
        return archive["x"], archive["y"]


@cache
def photos() -> tuple[Sample, ...]:
    found = []
    for name in _PHOTOS:
        with (files("cnnstudio_assets") / "data" / "photos" / f"{name}.jpg").open("rb") as file:
            found.append(Sample(name, sealed(read_image(cast(BinaryIO, file), name)), "picture"))
    return tuple(found)


@cache
def words() -> tuple[Sample, ...]:
    """The ten digits, spoken by a synthesiser."""
    with as_file(files("cnnstudio_assets") / "data" / "words") as folder:
        return tuple(read_sound(folder / f"{word}.wav", word) for word in WORDS)


def signal_samples(name: str) -> list[Sample]:
    return [Sample(label, sealed([values])) for label, values in _SIGNALS[name].items()]


def samples_for(network: Network) -> list[Sample]:
    """The set that the network names, or else one of the kind that it takes."""
    shape = network.input.shape
    if len(shape) == 1:
        return [Sample("ramp", sealed(np.linspace(0, 1, shape[0])))]
    if len(shape) == 2 and network.samples == "words":
        return list(words())
    if len(shape) == 2 and (network.samples in _SIGNALS or shape[1] <= _SHORT):
        return signal_samples(network.samples if network.samples in _SIGNALS else "spikes")
    if len(shape) == 2:  # a chirp fills every map
        return sorted(generated_inputs(network.input), key=lambda sample: sample.name != "chirp")
    if network.samples == "blackboard":
        return [Sample(name, sealed([values])) for name, values in _BLACKBOARD.items()]
    if shape[0] == 3 and not network.samples:
        return list(photos())
    pixels, labels = (array[:_SHOWN_DIGITS] for array in digits())
    return [
        Sample(f"digit {label}", sealed(each[None] / 255), "drawing")
        for each, label in zip(pixels, labels, strict=True)
    ]


def bundled_name(path: Path) -> str:
    """A file or folder of the same name comes first."""
    name = str(path).lower()
    return name if name in BUNDLED and not path.exists() else ""
