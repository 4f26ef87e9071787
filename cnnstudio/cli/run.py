"""Classify inputs, and save every block's output if asked."""

import csv
import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from cnnstudio.cli.common import add_json, add_model, print_json, print_table
from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_ACTIVATIONS
from cnnstudio.core.network import Network
from cnnstudio.data.inputs import ChooseColumns, every_sample
from cnnstudio.data.prepare import prepare, sized_for
from cnnstudio.data.recording import windows
from cnnstudio.data.sample import Sample
from cnnstudio.formats.maps import save_maps
from cnnstudio.formats.models import load

_VALUES_AT_ONCE = 1_000_000

Batch = tuple[Network, list[str], Array]


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        nargs="+",
        type=Path,
        help="an image, a sound, a table, a NumPy array, or a folder of them",
    )
    parser.add_argument(
        "--columns", metavar="A,B", help="a table's columns by name, number or range, such as 2-4"
    )
    parser.add_argument("--maps", metavar="OUT.npz", help="save each block's output by its name")
    add_json(parser)


def execute(options: Namespace) -> None:
    _check_maps_path(options.maps, options.inputs)
    network = load(options.model)
    network.check()
    columns = next(csv.reader([options.columns])) if options.columns else None
    batches = _batches(network, every_sample(options.inputs, network.input, columns))
    classes = network.class_names if len(network.class_names) > 1 else ()  # one is no choice
    names, outputs, predictions, described = [], [], [], []
    try:
        for sized, batch_names, batch in [_joined(batches)] if options.maps else batches:
            trace = sized.trace(batch) if options.maps else None
            scores = sized(batch) if trace is None else trace.output
            if not np.isfinite(scores).all():
                raise StudioError(
                    "The output is not finite: the input or the weights are too large."
                )
            if trace is not None:
                save_maps(trace, options.maps)
            if classes and sized.class_names != classes:
                raise StudioError(f"At its own size, {batch_names[0]} gives other classes.")
            names += batch_names
            predictions += [classes[i] for i in scores.argmax(1)] if classes else []
            if options.json:
                outputs += scores.tolist()
            else:
                described += [f"{s.max():.4g}" if classes else _described(s) for s in scores]
    except ChooseColumns as error:
        raise StudioError(f"{error} Give --columns their names, numbers or a range.") from None
    if options.json:
        print_json(
            {"inputs": names, "outputs": outputs, "classes": classes, "predictions": predictions}
        )
    elif classes:
        rows = zip(names, predictions, described, strict=True)
        print_table([("Input", "Class", "Score"), *rows], 2)
    else:
        print_table([("Input", "Output"), *zip(names, described, strict=True)], 2)


def _check_maps_path(maps: str | None, inputs: list[Path]) -> None:
    if maps is None:
        return
    # Forgetting the name after --maps would otherwise write over the first input.
    if not maps.lower().endswith(".npz"):
        raise StudioError(f"The file for --maps must end in .npz, but is {maps!r}.")
    if Path(maps).exists() and any(Path(maps).samefile(path) for path in inputs):
        raise StudioError(f"{maps} is an input. Give --maps another name.")


def _batches(network: Network, samples: Iterable[Sample]) -> Iterator[Batch]:
    """Windows of one shape, a bounded number at a time."""
    current, names, prepared = network, list[str](), list[Array]()
    for sample in samples:
        sized = sized_for(network, sample)
        for window in windows(sample, sized.input):
            is_full = len(names) * math.prod(sized.input.shape) >= _VALUES_AT_ONCE
            if names and (is_full or sized.input.shape != current.input.shape):
                yield current, names, np.stack(prepared)
                names, prepared = [], []
            current = sized
            names.append(window.name)
            prepared.append(prepare(window, sized.input))
    yield current, names, np.stack(prepared)


def _joined(batches: Iterable[Batch]) -> Batch:
    names, parts = list[str](), list[Array]()
    for network, more_names, part in batches:
        if parts and part.shape[1:] != parts[0].shape[1:]:
            raise StudioError(f"--maps needs inputs of one size, but {more_names[0]} differs.")
        names += more_names
        parts.append(part)
        if len(names) * sum(step.values for step in network.steps.values()) > MAX_ACTIVATIONS:
            raise StudioError(
                f"The maps are past the limit of {MAX_ACTIVATIONS:,} values. Give fewer inputs."
            )
    return network, names, np.concatenate(parts)


def _described(output: Array) -> str:
    values = " ".join(f"{value:.4g}" for value in output.flat[:12])
    return f"{shape_text(output.shape)}: {values}{' …' if output.size > 12 else ''}"
