"""Classify inputs, and save every block's output if asked."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

import numpy as np

from cnnstudio.cli.common import add_json, add_model, print_json, print_table
from cnnstudio.core.arrays import Array, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.data.inputs import read_samples
from cnnstudio.data.prepare import prepare
from cnnstudio.formats.maps import save_maps
from cnnstudio.formats.models import load


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("inputs", metavar="INPUT", nargs="+", type=Path, help="an image or a .npy")
    parser.add_argument("--maps", metavar="OUT.npz", help="save each block's output by its name")
    add_json(parser)


def execute(options: Namespace) -> None:
    # Forgetting the name after --maps would otherwise write over the first input.
    if options.maps is not None and not options.maps.lower().endswith(".npz"):
        raise StudioError(f"The file for --maps must end in .npz, but is {options.maps!r}.")
    network = load(options.model)
    network.check()
    names, prepared = [], []
    for path in options.inputs:
        for sample in read_samples(path, network.input):
            names.append(sample.name)
            prepared.append(prepare(sample, network.input))
    batch = np.stack(prepared)
    if options.maps:
        trace = network.trace(batch)
        outputs = trace.output
        save_maps(trace, options.maps)
    else:
        outputs = network(batch)
    if not np.isfinite(outputs).all():
        raise StudioError("The output is not finite: the input or the weights are too large.")
    classes = network.class_names if outputs[0].size > 1 else ()  # one number is no choice
    predictions = [classes[i] for i in outputs.argmax(1)] if classes else []
    if options.json:
        print_json(
            {
                "inputs": names,
                "outputs": outputs.tolist(),
                "classes": classes,
                "predictions": predictions,
            }
        )
    elif classes:
        scores = [f"{score:.4g}" for score in outputs.max(1)]
        print_table([("Input", "Class", "Score"), *zip(names, predictions, scores, strict=True)], 2)
    else:
        print_table([("Input", "Output"), *zip(names, map(_described, outputs), strict=True)], 2)


def _described(output: Array) -> str:
    values = " ".join(f"{value:.4g}" for value in output.flat[:12])
    return f"{shape_text(output.shape)}: {values}{' …' if output.size > 12 else ''}"
