"""Make a network int8 by calibrating it on data, and compare it with its floats."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cnnstudio.cli.common import (
    add_input_range,
    add_json,
    add_model,
    check_output,
    open_model,
    scaling_note,
)
from cnnstudio.cli.printing import metrics_json, print_json, print_table, print_text, say
from cnnstudio.cli.reading import add_reading, described, given_reading, showing_progress
from cnnstudio.core.arrays import Array, bytes_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.precision import precision_note
from cnnstudio.data.sets import BUNDLED, DataSet
from cnnstudio.formats.c import footprint
from cnnstudio.learn.quantising import Quantized, quantized, unlabelled
from cnnstudio.project.data import DataMoved
from cnnstudio.project.device import fused_into
from cnnstudio.project.project import Project


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="?",
        help="samples like those that it will meet, with labels or without; else the data that "
        "MODEL remembers",
    )
    parser.add_argument("-o", "--output", metavar="OUT.cnn", required=True, help="where to save it")
    parser.add_argument("--test", metavar="DATA", help="samples to measure the result on")
    add_input_range(parser)
    add_json(parser)
    add_reading(parser)


def execute(options: Namespace) -> None:
    check_output(options.output)
    project = open_model(options)
    project.network.check()
    say([scaling_note(project)])
    with showing_progress():
        found = quantized(project.network, *_data(project, options))
    project.edit("quantise", lambda _: found.network)
    project.save(options.output)
    floats = found.network.int8_plan.floats
    reasons = {found.network.name_of(block_id): why for block_id, why in floats.items()}
    if options.json:
        metrics = {"float": found.float_metrics, "int8": found.int8_metrics}
        say([found.about])
        print_json(
            {
                "float_accuracy": found.float_accuracy,
                "int8_accuracy": found.int8_accuracy,
                **{name: each and metrics_json(each) for name, each in metrics.items()},
                "agreement": found.agreement,
                "samples": found.samples,
                "errors": found.errors,
                "float_blocks": list(reasons),
            }
        )
        return
    fused = {*map(found.network.name_of, fused_into(found.network))}
    rows = [
        (name, "float" if name in reasons else "int8", "fused" if name in fused else f"{error:.2%}")
        for name, error in found.errors.items()
    ]
    print_table([("Block", "Computes in", "Error"), *rows[1:]], 2)
    print_text("")
    print_table([("", "Float", "Int8"), found.headline, *_sizes(found)])
    for line in ("", found.about, f"Saved {options.output}. {precision_note(found.network)}"):
        print_text(line)


def _data(project: Project, options: Namespace) -> tuple[DataSet | Array, DataSet | None]:
    given, network, place = given_reading(options), project.network, options.data
    if place is None and project.choice is None and network.samples in BUNDLED:
        place = network.samples
    try:
        opened = project.open_data(place, options.test, **given.given)
    except DataMoved as error:
        raise StudioError(f"{error} Give its new place as DATA, or with --test.") from None
    except StudioError as error:
        if place is None or options.test:
            raise
        batch = unlabelled(network, Path(place), given, error)
        say([f"{error} So {len(batch):,} inputs are taken without labels."])
        return batch, None
    say([*described(opened.data), *(described(opened.test) if opened.test else ()), opened.problem])
    return opened.data, opened.test


def _sizes(found: Quantized) -> list[tuple[str, ...]]:
    networks: tuple[Network, ...] = found.network.as_float(), found.network
    try:
        both = list(map(footprint, networks))
    except StudioError:
        return []
    return [
        ("Weights in C", *(bytes_text(each.weight_bytes) for each in both)),
        ("Peak RAM in C", *(bytes_text(each.ram_bytes) for each in both)),
    ]
