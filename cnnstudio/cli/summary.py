"""Print each block's shape, parameters, MACs and receptive field."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cnnstudio.cli.common import add_json, add_model, print_json, print_table
from cnnstudio.core.arrays import shape_text
from cnnstudio.core.block import INPUT_NAME
from cnnstudio.core.summary import COLUMNS, block_rows, total_row
from cnnstudio.formats.models import load
from cnnstudio.formats.table import save_table


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, help="also as .csv or .md")
    add_json(parser)


def execute(options: Namespace) -> None:
    network = load(options.model)
    network.check()
    if options.output:
        save_table(network, options.output)
    rows = block_rows(network)
    if options.json:
        keys = ("name", "shape", "parameters", "stored", "macs", "receptive_field")
        print_json(
            {
                "input": network.input.shape,
                "parameters": network.parameters,
                "macs": network.macs,
                "blocks": [{key: getattr(row, key) for key in keys} for row in rows],
            }
        )
        return
    source = (INPUT_NAME, shape_text(network.input.shape), *[""] * (len(COLUMNS) - 2))
    print_table([COLUMNS, source, *(row.cells() for row in [*rows, total_row(rows)])])
