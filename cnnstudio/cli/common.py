"""The arguments that several commands share, and what they open."""

import glob
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from cnnstudio.cli.printing import print_text, progress_bar
from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.core.progress import watched
from cnnstudio.data.names import number_in
from cnnstudio.formats.models import EXAMPLES, is_example
from cnnstudio.project.project import Project

MODEL_HELP = (
    "a .cnn, .onnx, .keras, .h5 or .tflite file; a network of the gallery, such as mobilenet "
    f"or resnet18; or an example: {', '.join(EXAMPLES)}"
)


def add_model(parser: ArgumentParser, about: str = MODEL_HELP) -> None:
    parser.add_argument("model", metavar="MODEL", help=about)
    parser.add_argument(
        "--up-to", metavar="NAME", help="the output, or inner tensor, at which to end an import"
    )


def add_input_range(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--input-range",
        metavar="BLACK,WHITE",
        help="the values that the model wants for a black and a white pixel, such as 0,255",
    )


def add_weights(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--weights",
        metavar="TRAINED.npz",
        help="first load the weights that MODEL's exported PyTorch script wrote",
    )


def open_project(model: str, up_to: str | None) -> Project:
    """A download is announced with its size, and on a terminal it shows a bar."""
    bar = None

    def show(what: str, done: int, total: int) -> None:
        nonlocal bar
        if bar is None:
            print_text(f"{what}…", sys.stderr)
            layout = "{percentage:3.0f}%|{bar}| {remaining}"
            bar = closing.enter_context(progress_bar(total, layout, leave=False, disable=None))
        bar.update(done - bar.n)

    with ExitStack() as closing:
        if is_example(model):
            closing.enter_context(watched(show))
        return Project.open(model, up_to=up_to)


def open_model(options: Namespace) -> Project:
    """The project that MODEL names, with what the options say of its network."""
    project = open_project(options.model, options.up_to)
    if weights := getattr(options, "weights", None):
        project.load_weights(weights)
    if options.input_range is not None:
        ends = [number_in(end) for end in options.input_range.split(",")]
        if len(ends) != 2 or None in ends or ends[0] == ends[1]:
            raise StudioError("Give --input-range two numbers, as in 0,255 or --input-range=-1,1.")
        if len(project.network.input.shape) != 3:
            raise StudioError(f"{project.name} takes no images, so it has no range of pixels.")
        scale = {"black": ends[0], "white": ends[1], "arrays": "pixels"}
        project.edit("input range", lambda network: network.with_input(**scale))
    return project


def check_output(output: str) -> None:
    class Tried(Exception):
        pass

    if not output.lower().endswith(".cnn"):
        raise StudioError(f"The file for -o must end in .cnn, but is {output!r}.")
    with suppress(Tried), replacing(output):
        raise Tried  # the way to write is open, and what is there stays


def add_float(parser: ArgumentParser) -> None:
    about = "use the float weights of a network that has been quantised"
    parser.add_argument("--float", action="store_true", help=about)


def scaling_note(project: Project) -> str:
    remedy = "If it wants them otherwise, give --input-range 0,255 or the like."
    return project.scaling_note and f"{project.scaling_note} {remedy}"


def expanded(paths: Sequence[Path]) -> list[Path]:
    """With * and ? filled in, as the shells of Windows do not."""
    found = []
    for path in paths:
        if not {"*", "?"} & {*str(path)} or os.path.lexists(path):
            found.append(path)
        elif matches := glob.glob(str(path).replace("[", "[[]")):  # noqa: PTH207
            found += map(Path, sorted(matches))
        else:
            raise StudioError(f"No file matches {path}.")
    return found


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


@contextmanager
def needing_qt(instead: str = "") -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        message = f"Qt needs a system library that is missing ({error}). {instead}"
        raise StudioError(message.strip()) from None
