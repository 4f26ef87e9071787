"""Classify inputs or score a labelled set, and save every block's output if asked."""

import math
from argparse import ArgumentParser, Namespace
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from cnnstudio.cli.common import (
    add_float,
    add_input_range,
    add_json,
    add_model,
    add_weights,
    expanded,
    open_model,
    scaling_note,
)
from cnnstudio.cli.printing import (
    metrics_json,
    metrics_lines,
    print_json,
    print_table,
    print_text,
    say,
)
from cnnstudio.cli.reading import add_reading, given_reading, showing_progress, skipped_lines
from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_ACTIVATIONS
from cnnstudio.core.network import Network
from cnnstudio.core.precision import precision_note
from cnnstudio.core.progress import report
from cnnstudio.data.columns import ChooseColumns
from cnnstudio.data.inputs import Skipped, every_sample
from cnnstudio.data.prepare import prepare, sized_for
from cnnstudio.data.reading import Reading, Unclear, as_flags
from cnnstudio.data.recording import windows
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets import Examples, examples_for, labelled_input, named
from cnnstudio.data.sets.matching import assumed_classes, assumption
from cnnstudio.formats.maps import save_maps
from cnnstudio.learn.scoring import Scores, scores_on
from cnnstudio.project.project import Project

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
    parser.add_argument("--maps", metavar="OUT.npz", help="save each block's output by its name")
    add_weights(parser)
    add_float(parser)
    add_input_range(parser)
    add_json(parser)
    add_reading(parser)


def execute(options: Namespace) -> None:
    options.inputs = expanded(options.inputs)
    _check_maps_path(options.maps, options.inputs)
    project, given, skipped = open_model(options), given_reading(options), Skipped()
    network = project.network.as_float() if options.float else project.network
    if given.task == "classes" or given.task == "numbers":
        network = network.with_task(given.task)
    network = network.with_input(arrays="values") if given.white == 0 else network
    network.check()
    say([precision_note(network)])
    labelled = _labelled(project, network, options.inputs, given)
    if labelled is None:
        plain = given.with_options(task=None)
        samples = every_sample(options.inputs, network.input, plain, skipped)
        batches = _batches(network, _noting_scale(samples, scaling_note(project)), given.hop)
        _say_if_guessed(network)
    else:
        data = labelled.data
        network = named(network, data) if data.target else network.with_task(data.task)
        batches = _set_batches(network, labelled)
        say([scaling_note(project)] * (not labelled.data.is_raw))
    try:
        with showing_progress():
            names, outputs, scores = _answers(network, batches, options.maps, labelled)
    except ChooseColumns as error:
        raise StudioError(f"{error} Give --columns their names, numbers or a range.") from None
    say(skipped_lines(skipped))
    task, scored = network.task, labelled and scores_on(network, labelled, scores)
    classes = (labelled and assumed_classes(network, labelled.data)) or task.classes
    predictions = [classes[i] for i in task.predicted(scores)] if classes else []
    if options.json:
        found = {"inputs": names, "outputs": [output.tolist() for output in outputs]}
        meaning: dict[str, Any] = {
            "task": task.kind,
            "classes": classes,
            "predictions": predictions,
        }
        meaning["int8"] = network.is_int8
        print_json(found | meaning | (_scores_json(scored) if scored else {}))
        return
    table = {"Input": names}
    if labelled and labelled.data.target:
        table["Score"] = [task.metrics_of(row[None]).headline for row in scores]
    elif labelled:
        table["Label"] = [labelled.data.label_text(i) for i in range(len(names))]
    if classes:
        table |= {"Class": predictions, "Score": [f"{each.max():.4g}" for each in outputs]}
    else:
        table["Output"] = list(map(_described, outputs))
    print_table([tuple(table), *zip(*table.values(), strict=True)], len(table) - bool(classes))
    if scored:
        _print_scores(scored)


def _scores_json(scored: Scores) -> dict[str, Any]:
    return metrics_json(scored.whole) | {
        "trained_on": scored.trained_on,
        "unseen": scored.unseen and metrics_json(scored.unseen),
        "groups": {name: metrics_json(metrics) for name, metrics in scored.groups.items()},
    }


def _print_scores(scored: Scores) -> None:
    groups = [f"Group {name}: {metrics}" for name, metrics in scored.groups.items()]
    if count := scored.trained_on:
        rest = f" On the others it scores {scored.unseen}." if scored.unseen else ""
        print_text(f"This is no test: the network was trained on {count:,} of these.{rest}")
    for line in (*groups, *metrics_lines(scored.whole)):
        print_text(line)


def _noting_scale(samples: Iterable[Sample], note: str) -> Iterator[Sample]:
    for sample in samples:
        if sample.kind == "picture":
            say([note])
            note = ""
        yield sample


def _answers(
    network: Network, batches: Iterator[Batch], maps: str | None, labelled: Examples | None
) -> tuple[list[str], list[Array], Array]:
    """Each input's name and output, and their scores; or for maps with targets, their tallies."""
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
            if labelled and labelled.data.target:
                targets = labelled.targets_at(len(outputs) + np.arange(len(trace.batch)))
                scores.append(sized.task.tallies(sized.task.scores(trace), targets, trace.batch))
            elif is_vector:
                scores.append(sized.task.scores(trace))
            outputs += list(trace.output)
    return names, outputs, np.concatenate(scores or [np.zeros((0, 1))])


def _say_if_guessed(network: Network) -> None:
    task = network.task
    if task.classes and not (network.predicts or network.classes or task.link):
        guess = "They are taken as the scores of classes; --task numbers prints them as they are."
        say([f"The model does not say what its outputs mean. {guess}"])


def _labelled(
    project: Project, network: Network, inputs: list[Path], given: Reading
) -> Examples | None:
    if len(inputs) > 1:
        return None
    with showing_progress():
        found = labelled_input(inputs[0], network, given, project.hints())
    if isinstance(found, StudioError) and (network.class_names or network.task.mask_classes):
        asked = found.questions if isinstance(found, Unclear) else ()
        why = " ".join(question.worded(as_flags) for question in asked) or found
        say([f"No {'accuracy' if network.class_names else 'IoU'} is given. {why}"])
    if found is None or isinstance(found, StudioError):
        return None
    examples = examples_for(network, found)
    say([*found.notes, *skipped_lines(found.skipped)])
    say(examples.notes if network.input.fit != "own" else assumption(network, found))
    return examples


def _set_batches(network: Network, examples: Examples) -> Iterator[Batch]:
    """One result a sample, so a long signal is cropped as in training."""
    data = examples.data
    if network.input.fit == "own" and not data.target:
        yield from _batches(network, data.samples)
        return
    size = max(1, _VALUES_AT_ONCE // math.prod(network.input.shape))
    for start in range(0, len(data), size):
        report("Running the network", start, len(data))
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


def _batches(
    network: Network, samples: Iterable[Sample], hop: int | None = None
) -> Iterator[Batch]:
    """Windows of one shape, a bounded number at a time."""
    current, names, prepared = network, list[str](), list[Array]()
    for sample in samples:
        sized = sized_for(network, sample)
        for window in windows(sample, sized.input, hop):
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
