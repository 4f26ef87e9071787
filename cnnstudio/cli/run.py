"""Classify inputs or score a labelled set, and save every block's output if asked."""

import csv
import math
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np

from cnnstudio.cli.common import (
    add_json,
    add_model,
    add_task,
    metrics_json,
    open_model,
    print_json,
    print_metrics,
    print_table,
    print_text,
)
from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_ACTIVATIONS
from cnnstudio.core.network import Network
from cnnstudio.data.inputs import ChooseColumns, every_sample
from cnnstudio.data.prepare import prepare, sized_for
from cnnstudio.data.recording import windows
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets import Examples, examples_for, labelled_input
from cnnstudio.formats.maps import save_maps

_VALUES_AT_ONCE = 1_000_000

Batch = tuple[Network, list[str], Array]


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "inputs",
        metavar="INPUT",
        nargs="+",
        type=Path,
        help="an image, a sound, a table, a NumPy array, a folder of them, or a labelled set",
    )
    parser.add_argument(
        "--columns", metavar="A,B", help="a table's columns by name, number or range, such as 2-4"
    )
    parser.add_argument("--maps", metavar="OUT.npz", help="save each block's output by its name")
    add_task(parser)
    add_json(parser)


def execute(options: Namespace) -> None:
    _check_maps_path(options.maps, options.inputs)
    network = open_model(options).network
    network.check()
    columns = next(csv.reader([options.columns])) if options.columns else None
    labelled = None if columns else _labelled(network, options.inputs)
    if labelled is None:
        batches = _batches(network, every_sample(options.inputs, network.input, columns))
        _say_if_guessed(network)
    else:
        network = network.with_task(labelled.data.task)
        batches = _set_batches(network, labelled)
    try:
        names, outputs, scores = _answers(network, batches, options.maps)
    except ChooseColumns as error:
        raise StudioError(f"{error} Give --columns their names, numbers or a range.") from None
    task = network.task
    predictions = [task.classes[i] for i in task.predicted(scores)] if task.classes else []
    metrics = task.metrics(scores, labelled.targets) if labelled else None
    if options.json:
        found = {"inputs": names, "outputs": [output.tolist() for output in outputs]}
        print_json(
            found
            | {"task": task.kind, "classes": task.classes, "predictions": predictions}
            | (metrics_json(metrics) if metrics else {})
        )
        return
    table = {"Input": names}
    if labelled:
        table["Label"] = [labelled.data.label_text(i) for i in range(len(names))]
    if task.classes:
        table |= {"Class": predictions, "Score": [f"{each.max():.4g}" for each in outputs]}
    else:
        table["Output"] = list(map(_described, outputs))
    print_table([tuple(table), *zip(*table.values(), strict=True)], len(table) - bool(task.classes))
    if metrics:
        print_metrics(metrics)


def _answers(
    network: Network, batches: Iterator[Batch], maps: str | None
) -> tuple[list[str], list[Array], Array]:
    """Each input's name and output, and the scores of all of them unless the outputs are maps."""
    names, outputs, scores = list[str](), list[Array](), list[Array]()
    for sized, batch_names, batch in [_joined(batches)] if maps else batches:
        is_vector = sized.task.kind != "maps"
        if is_vector and sized.output_shape != network.output_shape:
            raise StudioError(f"At its own size, {batch_names[0]} gives other outputs.")
        names += batch_names
        for trace in [sized.trace(batch)] if maps else sized.traces(batch):
            if not np.isfinite(trace.output).all():
                raise StudioError(
                    "The output is not finite: the input or the weights are too large."
                )
            if maps:
                save_maps(trace, maps)
            outputs += list(trace.output)
            scores += [sized.task.scores(trace)] if is_vector else []
    return names, outputs, np.concatenate(scores or [np.zeros((0, 1))])


def _say_if_guessed(network: Network) -> None:
    task = network.task
    if task.classes and not (network.predicts or network.classes or task.link):
        print_text(
            "The model does not say what its outputs mean. They are taken as the scores of "
            "classes; --task numbers prints them as they are.",
            sys.stderr,
        )


def _labelled(network: Network, inputs: list[Path]) -> Examples | None:
    data, why_not = labelled_input(inputs[0], network) if len(inputs) == 1 else (None, "")
    if data is None:
        if why_not and network.class_names:
            print_text(f"No accuracy is given. {why_not}", sys.stderr)
        return None
    examples = examples_for(network, data)
    skipped = [f"Skipped {name}: {reason}" for name, reason in data.skipped]
    for note in (*data.notes, *skipped, *(examples.notes if network.input.fit != "own" else ())):
        print_text(note, sys.stderr)
    return examples


def _set_batches(network: Network, examples: Examples) -> Iterator[Batch]:
    """One result a sample, so a long signal is cropped as in training."""
    data = examples.data
    if network.input.fit == "own":
        yield from _batches(network, data.samples)
        return
    size = max(1, _VALUES_AT_ONCE // math.prod(network.input.shape))
    for start in range(0, len(data), size):
        part = range(start, min(start + size, len(data)))
        yield network, [data.sample_name(i) for i in part], examples.inputs(part)


def _check_maps_path(maps: str | None, inputs: list[Path]) -> None:
    if maps is None:
        return
    # Forgetting the name after --maps would otherwise write over the first input.
    if not maps.lower().endswith(".npz"):
        raise StudioError(f"The file for --maps must end in .npz, but is {maps!r}.")
    if Path(maps).exists() and any(path.exists() and path.samefile(maps) for path in inputs):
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
