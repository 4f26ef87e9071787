"""What a set of sounds asks of a network: a class for silence, and its own scale left alone."""

from collections.abc import Sequence

from cnnstudio.core.layer import defines
from cnnstudio.core.network import Network
from cnnstudio.data.sets.dataset import DataSet

NOTHING = "nothing"
# What people call that class when they have recorded one, the plainest first.
_NAMES = (NOTHING, "silence", "silent", "background noise", "background", "none", "noise")


def nothing_among(classes: Sequence[str]) -> int | None:
    """The place of the class for silence and noise."""
    names = [name.replace("_", " ").strip().lower() for name in classes]
    return next((names.index(name) for name in _NAMES if name in names), None)


def with_nothing(data: DataSet) -> tuple[str, ...]:
    """The set's classes. Sounds get one more, or a network would hear a word in any noise."""
    is_needed = data.is_sound and len(data.classes) > 1 and nothing_among(data.classes) is None
    return data.classes + (NOTHING,) * is_needed


def is_set_in_hertz(network: Network) -> bool:
    """Whether a block takes sound as it is, and adapts to the sample rate."""
    return any(defines(block.layer, "at_sample_rate") for block in network.blocks)
