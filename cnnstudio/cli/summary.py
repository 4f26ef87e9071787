"""Print each block's shape, parameters, MACs and receptive field, and the size as C."""

from argparse import ArgumentParser, Namespace
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

from cnnstudio.cli.common import add_float, add_json, add_model, open_project
from cnnstudio.cli.printing import print_json, print_table, print_text
from cnnstudio.core.arrays import bytes_text, shape_text
from cnnstudio.core.block import INPUT_NAME
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.precision import is_stale, precision_note
from cnnstudio.core.sizes import parse_size
from cnnstudio.core.summary import COLUMNS, block_rows, total_row
from cnnstudio.formats.c import footprint
from cnnstudio.formats.table import save_table
from cnnstudio.learn.advice import advice_for
from cnnstudio.project.document import Preferences
from cnnstudio.project.runs import RunLog

_SIZES = {"flash": ("weight_bytes", "Weights in C"), "ram": ("ram_bytes", "Peak RAM in C")}


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, help="also as .csv or .md")
    units = "such as 64kB (64,000 bytes) or 64KiB (65,536)"
    parser.add_argument("--flash", metavar="SIZE", help=f"a budget for the weights, {units}")
    parser.add_argument("--ram", metavar="SIZE", help="a budget for the C code's buffer")
    add_float(parser)
    add_json(parser)


def execute(options: Namespace) -> None:
    project = open_project(options.model, options.up_to)
    network, saved = project.network, project.preferences
    network = network.as_float() if options.float else network
    given = {key: getattr(options, key) for key in _SIZES}
    budgets = {key: parse_size(text) for key, text in given.items() if text is not None}
    network.check()
    sizes, lines = _size_in_c(network, _saved_budgets(saved) | budgets, bool(budgets))
    lines = [*filter(None, [precision_note(network)]), *lines]
    floats = [*map(network.name_of, network.int8_plan.floats)] if network.is_int8 else None
    if options.output:
        save_table(network, options.output)
    rows, advice = block_rows(network), [each.text for each in advice_for(network)]
    if options.json:
        keys = ("name", "shape", "parameters", "stored", "macs", "receptive_field")
        print_json(
            {
                "input": network.input.shape,
                "parameters": network.parameters,
                "macs": network.macs,
                **sizes,
                "int8": network.is_int8,
                "int8_stale": is_stale(network),
                "float_blocks": floats,
                "blocks": [{key: getattr(row, key) for key in keys} for row in rows],
                "groups": [
                    {"name": "/".join(group.path), "blocks": list(map(network.name_of, group.ids))}
                    for group in network.groups
                ],
                "advice": advice,
                "runs": list(map(_run_entry, project.runs)),
            }
        )
        return
    source = (INPUT_NAME, shape_text(network.input.shape), *[""] * (len(COLUMNS) - 2))
    table = [COLUMNS, source, *(row.cells() for row in [*rows, total_row(rows)])]
    if floats is not None:
        kinds = ["Computes in", "", *("float" if r.name in floats else "int8" for r in rows), ""]
        table = [(*cells, kind) for cells, kind in zip(table, kinds, strict=True)]
    print_table(table)
    runs = [f"{run.name}, on {run.data_name}: {run.about}" for run in project.runs]
    advice = [f"Advice: {text}" for text in advice]
    for line in ("", *lines, *[""] * bool(runs), *runs, *[""] * bool(advice), *advice):
        print_text(line)


def _run_entry(run: RunLog) -> dict[str, Any]:
    return {
        "name": run.name,
        "data": run.data_name,
        "began": run.began,
        "seconds": run.seconds,
        "settings": run.settings.option_values(),
        "blocks": [block.name for block in run.network.blocks],
        "parameters": run.network.parameters,
        "macs": run.network.macs,
        "history": [asdict(record) for record in run.history],
        "validation": run.validation and asdict(run.validation),
        "test": run.test and asdict(run.test),
        "message": run.message,
    }


def _saved_budgets(saved: Preferences) -> dict[str, int]:
    budgets = {}
    for key in _SIZES:
        with suppress(StudioError):  # none, or one that was being typed
            budgets[key] = parse_size(getattr(saved, key))
    return budgets


def _size_in_c(
    network: Network, budgets: dict[str, int], is_asked: bool
) -> tuple[dict[str, Any], list[str]]:
    """As JSON keys and as lines. That C cannot be written is an error only if `is_asked`."""
    try:
        found = footprint(network)
    except StudioError as error:
        if is_asked:
            raise
        return {"weight_bytes": None, "ram_bytes": None, "fits": None}, [str(error)]
    sizes, lines, verdicts = {}, [], []
    for name, (key, title) in _SIZES.items():
        sizes[key] = size = getattr(found, key)
        lines.append(f"{title}: {bytes_text(size)} ({size:,} bytes)")
        if (budget := budgets.get(name)) is not None:
            verdicts.append(size <= budget)
            verdict = "fits in" if size <= budget else f"is {bytes_text(size - budget)} over"
            lines[-1] += f", which {verdict} the budget of {budget:,} bytes"
    return sizes | {"fits": all(verdicts) if verdicts else None}, lines
