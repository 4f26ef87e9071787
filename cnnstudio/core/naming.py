"""Names in generated code, made from any text."""

import re
import unicodedata
from collections.abc import Iterable
from itertools import count

from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.operators.spectrum import SPECTRUM

_ROLES = {"Add": "offset", "Sub": "offset", "Mul": "factor", "Div": "divisor", "Conv": "kernel"}


def identifier(text: str) -> str:
    """'MaxPool 2' as 'max_pool_2'. May be empty, or start with a digit."""
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z]|ReLU)", " ", plain)
    return "_".join(re.findall(r"[a-z0-9]+", spaced.lower()))[:40].rstrip("_")


def role_of(value: Value, reader: Node) -> str:
    """What to call a weight or a constant within its block."""
    if reader.kind == SPECTRUM:
        return "window" if value is reader.inputs[1] else "bands"
    return identifier(value.weight) or _ROLES.get(reader.kind, "values")


class Names:
    """Hands out each name once."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        self._taken = set(reserved)

    def new(self, wanted: str) -> str:
        choices = (f"{wanted}_{n}" if n > 1 else wanted for n in count(1))
        name = next(choice for choice in choices if choice not in self._taken)
        self._taken.add(name)
        return name
