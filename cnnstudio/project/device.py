"""The figures of the Device panel: the network as C, in float and in int8, against the budgets."""

import math
from typing import TYPE_CHECKING, NamedTuple

from cnnstudio.core.arrays import BYTES_PER_VALUE, bytes_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network

if TYPE_CHECKING:
    from cnnstudio.formats.c import Footprint

FLOAT, INT8 = "Float", "Int8"
WEIGHTS, RAM = "Weights", "Peak RAM"  # what a budget can be given for


class Footprints(NamedTuple):
    """Each by FLOAT and INT8, as far as C can be written."""

    totals: "dict[str, Footprint]"
    ram_by_block: dict[str, dict[int, float]]  # without the blocks that need no code
    problem: str = ""  # why it cannot

    @classmethod
    def of(cls, network: Network) -> "Footprints":
        from cnnstudio.formats.c import footprint  # slow to import

        totals, problem = {}, ""
        try:
            totals[FLOAT] = footprint(network.as_float())
            totals[INT8] = footprint(network, int8=True)
        except StudioError as error:
            problem = str(error)
        return cls(totals, {k: _ram_by_block(network, v) for k, v in totals.items()}, problem)

    def verdict(self, kind: str, budgets: dict[str, int]) -> tuple[str, bool]:
        """In words, and whether it fits."""
        if not budgets or kind not in self.totals:
            return "", True
        if faults := self._excess(kind, budgets):
            would_fit = kind == FLOAT and INT8 in self.totals and not self._excess(INT8, budgets)
            return " ".join([*faults, *["As int8 it would fit."] * would_fit]), False
        flash = self.totals[kind].weight_bytes + self.totals[kind].code_bytes
        if flash > budgets.get(WEIGHTS, flash):
            return "The weights fit, but may leave too little for the code.", False
        return "It fits.", True

    def _excess(self, kind: str, budgets: dict[str, int]) -> list[str]:
        needs = {WEIGHTS: self.totals[kind].weight_bytes, RAM: self.totals[kind].ram_bytes}
        over = {part: needs[part] - budget for part, budget in budgets.items()}
        return [f"{part}: {bytes_text(size)} over." for part, size in over.items() if size > 0]


def fused_into(network: Network) -> dict[int, int]:
    """For each block of an int8 network whose output is never rounded, the later block whose is."""
    stages = network.int8_plan.stages
    return {block_id: stage.blocks[-1] for stage in stages for block_id in stage.blocks[:-1]}


def _ram_by_block(network: Network, found: "Footprint") -> dict[int, float]:
    """Blocks that are computed as one all show what that takes."""
    most: dict[int, float] = {}
    for call in found.calls:
        most |= {i: max(most.get(i, 0), call.ram_bytes) for i in call.blocks}
    return {INPUT: math.prod(network.input.shape) * BYTES_PER_VALUE} | most
