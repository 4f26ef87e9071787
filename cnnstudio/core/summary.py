"""The table of blocks, for the window, the command line and programs."""

import math
from dataclasses import dataclass

from cnnstudio.core.arrays import BYTES_PER_VALUE, Shape, bytes_text, shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.network import Network

COLUMNS = ("Block", "Shape", "Parameters", "MACs", "Memory", "Receptive field")


@dataclass(frozen=True)
class Row:
    name: str
    shape: Shape | None
    parameters: int
    stored: int
    macs: int
    memory: int
    receptive_field: Shape | None = None

    def cells(self) -> tuple[str, ...]:
        stored = f" + {self.stored:,} stored" if self.stored else ""
        return (
            self.name,
            shape_text(self.shape or ()),
            f"{self.parameters:,}{stored}",
            f"{self.macs:,}",
            bytes_text(self.memory),
            shape_text(self.receptive_field or ()),
        )


def block_rows(network: Network) -> list[Row]:
    """One row a block; the input has none."""
    return [
        Row(
            network.name_of(block_id),
            step.shape,
            step.parameters,
            step.stored,
            step.macs,
            step.memory,
            network.receptive_fields[block_id],
        )
        for block_id, step in network.steps.items()
        if block_id != INPUT
    ]


def total_row(rows: list[Row]) -> Row:
    return Row(
        "Total",
        None,
        sum(row.parameters for row in rows),
        sum(row.stored for row in rows),
        sum(row.macs for row in rows),
        sum(row.memory for row in rows),
    )


def mlp_row(network: Network, hidden: int) -> Row:
    """An MLP with one hidden layer, from the network's input to as many outputs as it has."""
    shapes = [step.shape for step in network.steps.values() if step.shape]
    inputs, outputs = math.prod(shapes[0]), math.prod(shapes[-1])
    macs = (inputs + outputs) * hidden
    memory = (hidden + outputs) * BYTES_PER_VALUE
    name = f"MLP {inputs:,} → {hidden:,} → {outputs:,}"
    return Row(name, (outputs,), macs + hidden + outputs, 0, macs, memory)
