"""A published network, which a plugin offers for the gallery. Its weights are fetched when used."""

from collections.abc import Callable
from dataclasses import dataclass

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.network import Network

Tensors = Callable[[str, Shape], Array]  # gives the file's tensor of this name and shape


@dataclass(frozen=True, kw_only=True)
class Pretrained:
    """A published network, which a plugin offers for the gallery.

    `build` is given a function from a tensor's name and expected shape to its values.
    """

    name: str  # in lower case, as it is given for MODEL
    about: str  # one line
    repository: str  # on the Hugging Face hub, holding a model.safetensors
    size: int  # of that file, in bytes
    build: Callable[[Tensors], Network]
