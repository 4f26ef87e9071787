"""Write a network as .cnn, ONNX, PyTorch, C or an Arduino library."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cnnstudio.cli.common import (
    add_float,
    add_input_range,
    add_json,
    add_model,
    add_weights,
    open_model,
)
from cnnstudio.cli.printing import print_json, print_text, say
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.precision import STALE
from cnnstudio.formats.export import StaleCalibration, export, export_note
from cnnstudio.formats.forms import OPSETS


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    forms = (
        "NAME.cnn, NAME.onnx, NAME.py (with NAME.weights.npz), NAME.c (with NAME.h), or NAME.zip "
        "for an Arduino library"
    )
    parser.add_argument("output", metavar="OUT", type=Path, help=forms)
    parser.add_argument(
        "--task", choices=("classes", "numbers"), help="what the output means, if nothing says so"
    )
    opsets = f"for ONNX, from {OPSETS[0]} to {OPSETS[-1]}. Default: {OPSETS[-1]}"
    parser.add_argument("--opset", metavar="N", type=int, help=opsets)
    add_weights(parser)
    add_float(parser)
    add_input_range(parser)
    add_json(parser)


def execute(options: Namespace) -> None:
    project, paths = open_model(options), [options.output]
    if options.task:
        project.edit("task", lambda network: network.with_task(options.task))
    if options.float:
        project.edit("float", Network.as_float)
    if options.output.suffix.lower() == ".cnn" and options.opset is None:
        project.save(options.output)
    else:
        try:
            paths = export(project.network, options.output, opset=options.opset)
        except StaleCalibration:
            raise StudioError(f"{STALE} Run `cnnstudio quantize` again, or give --float.") from None
    note = export_note(project.network, options.output)
    if options.json:
        say([note])
        print_json({"files": list(map(str, paths))})
    else:
        print_text(f"Wrote {' and '.join(map(str, paths))}. {note}".strip())
