"""Arguments and ways of printing that several commands share."""

import errno
import glob
import json
import os
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, TextIO

from cnnstudio.core.arrays import printable
from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.core.metrics import Metrics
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


def print_json(value: dict[str, Any]) -> None:
    with writing_out():
        print(json.dumps(value, allow_nan=False))


def print_text(text: str, stream: TextIO | None = None) -> None:
    """Names come from files: they must neither steer the terminal nor fail to encode."""
    plain = printable(text)
    encoding = (stream or sys.stdout).encoding or "utf-8"
    if not "×".encode(encoding, "ignore"):
        plain = plain.replace("×", "x")
    with writing_out():
        print(plain.encode(encoding, "replace").decode(encoding), file=stream)


@contextmanager
def writing_out() -> Iterator[None]:
    """Windows calls a write to a closed pipe an invalid argument."""
    try:
        yield
    except OSError as error:
        if error.errno == errno.EINVAL:
            raise BrokenPipeError from error
        raise


def print_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are set left, the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [c.ljust(widths[i]) if i < left else c.rjust(widths[i]) for i, c in enumerate(row)]
        print_text("  ".join(cells).rstrip())


def metrics_json(metrics: Metrics) -> dict[str, Any]:
    if metrics.iou:
        return {key: getattr(metrics, key) for key in ("mean_iou", "baseline_iou", "iou")}
    if metrics.accuracy is None:
        beside = {"baseline_error": metrics.baseline_loss} if metrics.baseline_loss else {}
        return {"mean_squared_error": metrics.loss} | beside
    keys = ("accuracy", "balanced_accuracy", "baseline_accuracy", "recall")
    return {key: getattr(metrics, key) for key in keys}


def metrics_lines(metrics: Metrics, of: str = "") -> list[str]:
    """`of` says which samples were measured, such as "test"."""

    def titled(name: str) -> str:
        text = f"{of} {name}".strip()
        return text[0].upper() + text[1:]

    if metrics.iou:
        return [
            f"{titled('IoU by class')}: {metrics.iou_text()}",
            f"{titled('mean IoU')}: {metrics.mean_iou:.2%}. Giving every cell the commonest class "
            f"would score {metrics.baseline_iou:.2%}.",
        ]
    if metrics.accuracy is None:
        name = "loss (mean squared error)" if of else "mean squared error"
        baseline = metrics.baseline_loss
        beside = f". Handing back the input would score {baseline:.4g}." if baseline else ""
        return [f"{titled(name)}: {metrics.loss:.4g}{beside}"]
    right = round(metrics.accuracy * metrics.samples)
    return [
        f"{titled('recall')}: {metrics.recall_text()}",
        f"{titled('balanced accuracy')}: {metrics.balanced_accuracy:.2%}. Always answering the "
        f"commonest class would score {metrics.baseline_accuracy:.2%}.",
        f"{titled('accuracy')}: {metrics.accuracy:.2%} ({right:,} of {metrics.samples:,})",
    ]


@contextmanager
def needing_qt(instead: str = "") -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        message = f"Qt needs a system library that is missing ({error}). {instead}"
        raise StudioError(message.strip()) from None


def progress_bar(total: float, layout: str, **options: Any) -> Any:
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # or it leaves a thread behind
    return tqdm(total=total, bar_format=layout, **options)
