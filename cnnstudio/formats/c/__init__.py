"""Plain C99 for microcontrollers, and how much room it needs."""

from dataclasses import dataclass

from cnnstudio.core.arrays import BYTES_PER_VALUE
from cnnstudio.core.network import Network
from cnnstudio.formats.c.memory import lay_out
from cnnstudio.formats.c.program import Program


@dataclass(frozen=True)
class Footprint:
    weight_bytes: int  # the constant arrays, which go to flash
    ram_bytes: int  # the one buffer, which holds the input and the output too


def footprint(network: Network) -> Footprint:
    """Found from shapes alone. Raises StudioError, naming the block, if C cannot be written."""
    program = Program(network)
    return Footprint(
        program.weight_count * BYTES_PER_VALUE, lay_out(program).size * BYTES_PER_VALUE
    )
