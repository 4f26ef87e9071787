"""One input, as it came."""

from dataclasses import dataclass
from typing import Literal

from cnnstudio.core.arrays import Array


@dataclass(frozen=True, eq=False)
class Sample:
    """`values` are channels first.

    A picture holds brightness from 0 to 1 and gets all of the network's preparation. A drawing is
    a picture that is already the way the network wants it, but for its size and value range.
    Plain values are used as the Input block says of arrays.
    Sound may be held as int16: `signals.as_floats` scales it.
    """

    name: str
    values: Array
    kind: Literal["picture", "drawing", "values"] = "values"
    rate: float | None = None  # samples a second
    start: int = 0  # where the input's window begins, in this sample's own samples
    channel_names: tuple[str, ...] = ()
    is_sound: bool = False
