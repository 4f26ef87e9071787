"""Opening and saving a network, wherever it comes from."""

import os
from collections.abc import Iterable
from importlib.resources import files
from pathlib import Path
from typing import IO

from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.formats.document import read_document, write_document
from cnnstudio.formats.foreign import advice_for
from cnnstudio.formats.gallery import gallery, load_pretrained
from cnnstudio.registry.catalogue import catalogue

EXAMPLES = {
    "blackboard": "a 4×4 convolution to check by hand",
    "edges": "a colour photo through filters set by hand",
    "spikes": "find where a spike is, with 57 parameters",
    "moved-spikes": "a CNN against an MLP, on spikes in new places",
    "stacking": "how the receptive field grows",
    "pooling": "max against average pooling",
    "tiny-digits": "one convolution that reads digits",
    "lenet": "the classic digit reader",
    "classic": "two convolutions, dropout and two dense layers",
    "tiny-resnet": "skip arcs and global pooling",
    "denoiser": "a small U-Net that takes the noise out of digits",
    "keywords": "hears spoken digits, through the microphone too",
    "fcn": "a published classifier of signals, ready to train",
}
FIRST_EXAMPLE = "lenet"


def is_example(model: str | os.PathLike[str]) -> bool:
    """Or a network of the gallery. A file of the same name comes first."""
    name = os.fspath(model).lower()
    return not Path(model).is_file() and (name in EXAMPLES or name in gallery())


def model_suffixes() -> tuple[str, ...]:
    return (".cnn", ".onnx", *catalogue().readers)


def is_imported(path: Path) -> bool:
    """Whether it is another program's model, which is never saved over."""
    return path.suffix.lower() in model_suffixes()[1:] or bool(advice_for(path))


def is_model(path: Path) -> bool:
    return path.suffix.lower() == ".cnn" or is_imported(path)


def load(
    model: str | os.PathLike[str], *, layers: Iterable[type[Layer]] = (), up_to: str | None = None
) -> Network:
    """Open a model file, or an example. `layers` adds classes that no plugin offers.

    `up_to` names the output, or the inner tensor, at which an imported model is to end.
    """
    if up_to is not None and not is_imported(Path(model)):
        raise StudioError("Only an imported model has outputs to choose from.")
    if is_example(model):
        return load_example(os.fspath(model).lower())
    path = Path(model)
    if not path.exists():
        raise StudioError(
            f"There is no file or example named {os.fspath(model)!r}. "
            f"The examples are: {', '.join([*EXAMPLES, *gallery()])}."
        )
    known = catalogue().layers | {layer.id: layer for layer in layers}
    if path.suffix.lower() not in model_suffixes() and (advice := advice_for(path)):
        raise StudioError(f"{path.name} cannot be opened. {advice}")
    if is_imported(path):
        from cnnstudio.formats.onnx_in.opening import import_model  # onnx is slow to import

        return import_model(path, known, up_to)
    with path.open("rb") as file:
        return read_document(file, path.name, known)


def load_example(name: str) -> Network:
    if name not in EXAMPLES:
        return load_pretrained(gallery()[name])
    with example_file(name) as file:
        return read_document(file, name, catalogue().layers)


def example_file(name: str) -> IO[bytes]:
    return (files("cnnstudio_assets") / "examples" / f"{name}.cnn").open("rb")


def save(network: Network, path: str | os.PathLike[str]) -> None:
    """Write a .cnn file. If that fails, a file that was there stays as it was."""
    with replacing(path) as file:
        write_document(network, file)
