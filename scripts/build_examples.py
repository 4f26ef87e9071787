"""Build the bundled example networks. The digit readers keep what train_examples.py taught them."""

import io
import json
import zipfile
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

import numpy as np
from example_notes import NOTES

from cnnstudio import Brief, InputSpec, Layer, Network, load, save
from cnnstudio.core.atomic import replacing
from cnnstudio.core.seen import Seen
from cnnstudio.data.bundled import signal_samples
from cnnstudio.data.perturb import Perturbation
from cnnstudio.data.reading import Reading
from cnnstudio.data.sets.fingerprints import fingerprint
from cnnstudio.data.sets.sounds import NOTHING
from cnnstudio.data.spikes import MOVED_LENGTH, SHAPES
from cnnstudio.formats.document import MANIFEST, document_bytes
from cnnstudio.learn.settings import Settings
from cnnstudio.project.data import DataChoice
from cnnstudio.project.document import Document
from cnnstudio.project.project import Project
from cnnstudio.project.state import State
from cnnstudio_layers import (
    Add,
    AveragePool,
    BatchNorm,
    Concat,
    Conv,
    Dense,
    Dropout,
    Flatten,
    GlobalAveragePool,
    GlobalMaxPool,
    LeakyReLU,
    MaxPool,
    ReLU,
    Resize,
    Sigmoid,
    Softmax,
)
from cnnstudio_layers.templates import Starter

TARGET = Path(__file__).resolve().parents[1] / "assets" / "cnnstudio_assets" / "examples"

SOBEL = np.array([[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]])

SPIKE_KERNELS = [[[2, -1, 0]], [[0, -1, 2]], [[-1, 2, -1]], [[1, 1, 1]]]
SPIKE_SECOND_KERNELS = [
    [
        [-0.197864, -0.195117, 0.018134],
        [0.166906, -0.003668, -0.042781],
        [-0.102145, -0.106687, -0.007013],
        [-0.178405, 0.195630, 0.165612],
    ],
    [
        [-0.035554, -0.113340, -0.171484],
        [0.083517, 0.058650, -0.032612],
        [-0.024812, 0.040193, -0.091269],
        [0.126304, 0.162389, 0.112595],
    ],
]
# The right class leads by this much before Softmax, which makes it 96% likely.
SPIKE_MARGIN = 4

NOISY = Reading(target="input", input_noise=0.3)


def stage(conv: Conv) -> list[Layer]:
    return [conv, ReLU(), MaxPool(size=2)]


def blackboard() -> Network:
    # With this padding the pool still fits when a stride leaves it a single cell.
    layers = [Conv(filters=1, kernel=3), ReLU(), MaxPool(size=2, padding="same")]
    spec = InputSpec(shape=(1, 4, 4), white=4, arrays="values")
    network = Network(spec, layers, samples="blackboard")
    return network.with_weights("Conv", kernel=[[-SOBEL]], bias=[1])


def edges() -> Network:
    grey, mean = np.full(3, 1 / 3), np.full((3, 3), 1 / 9)
    slanting = np.array([[-2, -1, 0], [-1, 0, 1], [0, 1, 2]])
    # Each filter is a mix of red, green and blue, times a pattern.
    filters = [
        (grey, SOBEL),
        (grey, SOBEL.T),
        (grey, slanting),
        (np.array([1, -1, 0]), mean),
        (np.array([0.5, 0.5, -1]), mean),
        (grey, np.outer([1, 2, 1], [1, 2, 1]) / 16),
    ]
    spec = InputSpec(shape=(3, 96, 96), fit="crop", channel_names=("red", "green", "blue"))
    network = Network(spec, stage(Conv(filters=len(filters), kernel=3, bias=False)))
    return network.with_weights("Conv", kernel=[np.multiply.outer(*each) for each in filters])


def spikes() -> Network:
    samples = signal_samples("spikes")
    layers = [
        *stage(Conv(filters=4, kernel=3)),
        *stage(Conv(filters=2, kernel=3)),
        Flatten(),
        Dense(units=3),
        Softmax(),
    ]
    network = (
        Network((1, 16), layers, classes=[sample.name for sample in samples], samples="spikes")
        .with_weights("Conv", kernel=SPIKE_KERNELS)
        .with_weights("Conv 2", kernel=SPIKE_SECOND_KERNELS)
    )
    features = network.trace([sample.values for sample in samples])["Flatten"]
    with_bias = np.column_stack([features, np.ones(3)])
    fitted = np.linalg.lstsq(with_bias, SPIKE_MARGIN * (np.eye(3) - 1 / 3))[0]
    seen = Seen(np.sort([fingerprint(sample.values) for sample in samples]))
    network = replace(network, trained_on=seen)
    return network.with_weights("Dense", matrix=fitted[:-1].T, bias=fitted[-1])


def stacking() -> Network:
    conv = Conv(filters=1, kernel=3)
    return (
        Network((1, 16), [*stage(conv), conv, ReLU()], samples="stacking")
        .with_weights("Conv", kernel=[[[-1, 2, -1]]])
        .with_weights("Conv 2", kernel=[[[1, -1, 1]]])
    )


def pooling() -> Network:
    network = Network((1, 10), [MaxPool(size=2), AveragePool(size=2)], samples="pooling")
    return network.wire("AveragePool", "Input")


def digit_reader(*layers: Layer) -> Network:
    return Network(
        InputSpec(shape=(1, 28, 28), invert="auto", centre=True, arrays="pixels"),
        [*layers, Dense(units=10), Softmax()],
        classes="0123456789",
        samples="digits",
    )


def tiny_digits() -> Network:
    return digit_reader(*stage(Conv(filters=8, kernel=3, bias=False)), Flatten())


def lenet() -> Network:
    return digit_reader(
        *stage(Conv(filters=6, kernel=5, padding=2)),
        *stage(Conv(filters=16, kernel=5)),
        Flatten(),
        Dense(units=120),
        ReLU(),
        Dense(units=84),
        ReLU(),
    )


def classic() -> Network:
    return digit_reader(
        Conv(filters=8, kernel=3),
        ReLU(),
        *stage(Conv(filters=16, kernel=3)),
        Dropout(rate=0.25),
        Flatten(),
        Dense(units=32),
        ReLU(),
    )


def tiny_resnet() -> Network:
    def normalised(filters: int, stride: int = 1) -> list[Layer]:
        conv = Conv(filters=filters, kernel=3, stride=stride, padding="same", bias=False)
        return [conv, BatchNorm()]

    def halve_then_refine(filters: int) -> list[Layer]:
        residual = [*normalised(filters), ReLU(), *normalised(filters), Add()]
        return [*normalised(filters, stride=2), ReLU(), *residual, ReLU()]

    network = digit_reader(*halve_then_refine(12), *halve_then_refine(24), GlobalAveragePool())
    return (
        network.wire("Add", "BatchNorm 3", "ReLU")
        .wire("Add 2", "BatchNorm 6", "ReLU 4")
        .group(["Conv", "ReLU"], "stem")
        .group(["Conv 2", "ReLU 3"], "residual")
        .group(["Conv 4", "ReLU 4"], "downsample")
        .group(["Conv 5", "ReLU 6"], "residual 2")
        .group(["GlobalAveragePool", "Softmax"], "head")
    )


def denoiser() -> Network:
    def conv(filters: int) -> list[Layer]:
        # With ReLU, a third of so few channels die on the black background.
        return [Conv(filters=filters, kernel=3, padding="same"), LeakyReLU()]

    def up(filters: int) -> list[Layer]:
        return [Resize(method="nearest"), Concat(), *conv(filters)]

    down = [*conv(6), MaxPool(size=2), *conv(12), MaxPool(size=2), *conv(12)]
    layers = [*down, *up(8), *up(6), Conv(filters=1, kernel=3, padding="same"), Sigmoid()]
    spec = InputSpec(shape=(1, 28, 28), invert="auto", arrays="pixels")
    network = Network(spec, layers, samples="digits", predicts="maps")
    network = network.wire("Concat", "Resize", "LeakyReLU 2")
    network = network.wire("Concat 2", "Resize 2", "LeakyReLU")
    names, starts = ("down 1", "down 2", "bottom", "up 1", "up 2", "head"), (1, 3, 6, 9, 13, 17, 19)
    for name, start, stop in zip(names, starts, starts[1:], strict=False):
        network = network.group(network.ids[start:stop], name)
    return network


def keywords() -> Network:
    """The starting network for a second of sound."""
    classes = (*"0123456789", NOTHING)
    brief = Brief(InputSpec(shape=(1, 8000), sample_rate=8000), len(classes), is_sound=True)
    return replace(Starter().build(brief), classes=classes, samples="words")


def moved_spikes() -> Network:
    layers = [Conv(filters=8, kernel=5), ReLU(), GlobalMaxPool(), Dense(units=3), Softmax()]
    return Network((1, MOVED_LENGTH), layers, classes=sorted(SHAPES), samples="moved-spikes")


def fcn() -> Network:
    """Wang, Yan and Oates, "Time series classification from scratch", 2017. Sized for GunPoint."""
    layers: list[Layer] = []
    for filters, kernel in ((128, 8), (256, 5), (128, 3)):
        layers += [Conv(filters=filters, kernel=kernel, padding="same"), BatchNorm(), ReLU()]
    head = [GlobalAveragePool(), Dense(units=2), Softmax()]
    return Network((1, 150), [*layers, *head])


BUILDERS: dict[str, Callable[[], Network]] = {
    "blackboard": blackboard,
    "edges": edges,
    "spikes": spikes,
    "moved-spikes": moved_spikes,
    "stacking": stacking,
    "pooling": pooling,
    "tiny-digits": tiny_digits,
    "lenet": lenet,
    "classic": classic,
    "tiny-resnet": tiny_resnet,
    "denoiser": denoiser,
    "keywords": keywords,
    "fcn": fcn,
}
UNTRAINED = {"fcn", "moved-spikes"}


def with_shipped_weights(network: Network, shipped: Network) -> Network:
    for block in network.blocks:
        if block.weights:
            network = network.with_weights(block.name, **shipped.block(block.name).weights)
    return replace(network, trained_on=shipped.trained_on)


def save_without_weights(network: Network, path: Path) -> None:
    """A block that is saved as not fitting draws its weights from the seed when it is read."""
    with zipfile.ZipFile(io.BytesIO(document_bytes(network))) as archive:
        manifest = json.loads(archive.read(MANIFEST))
    for entry in manifest["blocks"]:
        entry.update(fits=False, weights=[])
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr(zipfile.ZipInfo(MANIFEST), json.dumps(manifest, indent=1))


def save_denoiser(network: Network, path: Path) -> None:
    """As a project: with its data, its noise on show, and small steps to train on with."""
    state = replace(State.of(network), perturbation=Perturbation(noise=NOISY.input_noise or 0))
    settings = Settings(epochs=3, learning_rate=0.0003)
    Project(Document(state, DataChoice("digits", NOISY, reading=NOISY), settings)).save(path)


def built(name: str) -> Network:
    network = BUILDERS[name]()
    network.check()
    network = network.with_task("classes") if network.classes else network
    for block, note in NOTES[name].items():
        network = network.with_note(block, note)
    return network


def main() -> None:
    for name in BUILDERS:
        network, path = built(name), TARGET / f"{name}.cnn"
        if network.samples in ("digits", "words") and path.exists():
            network = with_shipped_weights(network, load(path))
        saver = save_denoiser if name == "denoiser" else save
        (save_without_weights if name in UNTRAINED else saver)(network, path)
        print(f"{name}: {network.parameters:,} parameters, {network.macs:,} MACs")


if __name__ == "__main__":
    main()
