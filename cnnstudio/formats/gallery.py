"""The published networks that plugins offer, and where their weights come from."""

import os
from contextlib import suppress
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError, explain
from cnnstudio.core.home import home
from cnnstudio.core.network import Network
from cnnstudio.core.pretrained import Pretrained
from cnnstudio.formats import hub
from cnnstudio.registry.catalogue import catalogue
from cnnstudio.registry.loading import gallery_of

FOLDER_VARIABLE = "CNNSTUDIO_WEIGHTS"


class _Unfit(StudioError):
    """The file is damaged, or holds another network."""


def gallery() -> dict[str, Pretrained]:
    """By name. The first plugin to use a name keeps it."""
    found: dict[str, Pretrained] = {}
    for hooks in catalogue().hooks.values():
        with suppress(*PLUGIN_FAILURES):  # one plugin's fault must not hide the others' networks
            for entry in gallery_of(hooks):
                found.setdefault(entry.name.lower(), entry)
    return found


def size_text(entry: Pretrained) -> str:
    return f"{max(1, round(entry.size / 1e6))} MB"


def at_hand(entry: Pretrained) -> Network | None:
    """The network, if its weights are on this computer. It asks no network."""
    folder = os.environ.get(FOLDER_VARIABLE)
    if folder and (path := _file_in(Path(folder), entry)):
        return _built(entry, path)
    with suppress(_Unfit):  # a damaged copy is as good as none
        if _kept(entry).is_file():
            return _built(entry, _kept(entry))
    with suppress(_Unfit):
        if path := hub.cached(entry.repository):
            return _built(entry, path)
    return None


def downloaded(entry: Pretrained) -> Network:
    try:
        what = f"Downloading {entry.name} ({size_text(entry)})"
        return _built(entry, hub.downloaded(entry.repository, what, entry.size))
    except hub.Unreachable as error:
        raise hub.Unreachable(
            f"The weights of {entry.name} ({size_text(entry)}) are not on this computer yet. "
            f"{error} You can also bring {hub.FILE} of {entry.repository} in a folder."
        ) from error


def load_pretrained(entry: Pretrained) -> Network:
    try:
        return at_hand(entry) or downloaded(entry)
    except hub.Unreachable as error:
        raise StudioError(f"{error} Name it in the variable {FOLDER_VARIABLE}.") from error


def taken_from(folder: Path, entry: Pretrained) -> Network:
    """A copy of the weights is kept, so that the folder is needed only once."""
    if (path := _file_in(folder, entry)) is None:
        raise StudioError(f"{folder} holds neither {hub.FILE} nor {entry.name}.safetensors.")
    network = _built(entry, path)
    _kept(entry).parent.mkdir(parents=True, exist_ok=True)
    with replacing(_kept(entry)) as file:
        file.write(path.read_bytes())
    return network


def _kept(entry: Pretrained) -> Path:
    return home() / "gallery" / f"{entry.name}.safetensors"


def _file_in(folder: Path, entry: Pretrained) -> Path | None:
    """Named for the network, in a folder named for it or for its repository, or as it came."""
    inner = (entry.name, entry.repository.rpartition("/")[2], "")
    paths = [folder / f"{entry.name}.safetensors", *(folder / each / hub.FILE for each in inner)]
    return next((path for path in paths if path.is_file()), None)


def _built(entry: Pretrained, path: Path) -> Network:
    from safetensors import SafetensorError, safe_open

    unfit = f"{path} does not hold the weights of {entry.name} ({entry.repository})"

    def tensor(name: str, shape: Shape) -> Array:
        if name not in names or tuple(file.get_slice(name).get_shape()) != shape:
            raise _Unfit(f"{unfit}: it has no {name} of {shape_text(shape)}.")
        if not np.isfinite(values := np.asarray(file.get_tensor(name), np.float32)).all():
            raise _Unfit(f"{unfit}: {name} is not finite.")
        return values

    try:
        with safe_open(path, "numpy") as file:
            names = set(file.keys())
            network = entry.build(tensor)
        network.check()
    except SafetensorError as error:
        raise _Unfit(f"{unfit}: it is damaged, or no safetensors file.") from error
    except _Unfit:
        raise
    except PLUGIN_FAILURES as error:
        raise StudioError(f"{entry.name} could not be built. {explain(error)}") from error
    return network
