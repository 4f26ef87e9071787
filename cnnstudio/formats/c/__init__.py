"""C99 for microcontrollers, and what it needs of one."""

from dataclasses import dataclass

from cnnstudio.core.int8.calibration import provisional_plan
from cnnstudio.core.network import Network
from cnnstudio.formats.c.call import bytes_of
from cnnstudio.formats.c.memory import WORD, lay_out
from cnnstudio.formats.c.program import Program

_SHARED_CODE_BYTES = 1500  # the helpers, the self-test and the maths library's part


@dataclass(frozen=True)
class CallCost:
    """Of one C function, which may compute several blocks."""

    blocks: tuple[int, ...]
    ram_bytes: int  # of the buffer, in use while it runs
    instructions: int


@dataclass(frozen=True)
class Footprint:
    weight_bytes: int  # the constant arrays, which go to flash
    ram_bytes: int  # the one buffer, which holds the input and the output too
    code_bytes: int  # an estimate for a Cortex-M4, as are the instructions
    calls: tuple[CallCost, ...]

    @property
    def instructions(self) -> int:
        return sum(call.instructions for call in self.calls)


def footprint(network: Network, int8: bool = False) -> Footprint:
    """Found from shapes alone. With `int8`, a float network counts as if it were calibrated.

    Raises StudioError, naming the block, if C cannot be written.
    """
    network.check()
    plan = network.int8_plan if network.is_int8 else provisional_plan(network) if int8 else None
    program = Program(network, plan)
    layout = lay_out(program)
    calls = zip(program.calls, layout.in_use, strict=False)
    return Footprint(
        sum(map(bytes_of, program.constants)),
        layout.size * WORD,
        _SHARED_CODE_BYTES + sum(call.code_bytes for call in program.calls),
        tuple(CallCost(call.blocks, n * WORD, call.instructions) for call, n in calls if call.body),
    )
