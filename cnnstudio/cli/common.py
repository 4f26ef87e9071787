"""Arguments and ways of printing that several commands share."""

import json
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from cnnstudio.core.arrays import printable
from cnnstudio.core.errors import StudioError
from cnnstudio.core.metrics import Metrics
from cnnstudio.formats.models import EXAMPLES
from cnnstudio.project.project import Project

MODEL_HELP = f"a .cnn or .onnx file, or an example: {', '.join(EXAMPLES)}"


def add_model(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", help=MODEL_HELP)


def add_task(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--task", choices=("classes", "numbers"), help="what the output means, if nothing says so"
    )


def open_model(options: Namespace) -> Project:
    """The project that MODEL names, with what the options say of its network."""
    project = Project.open(options.model)
    if task := getattr(options, "task", None):
        project.edit("task", lambda network: network.with_task(task))
    return project


def add_json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print one JSON object")


def print_json(value: dict[str, Any]) -> None:
    print(json.dumps(value, allow_nan=False))


def print_text(text: str, stream: TextIO | None = None) -> None:
    """Names come from files: they must neither steer the terminal nor fail to encode."""
    plain = printable(text)
    encoding = (stream or sys.stdout).encoding or "utf-8"
    if not "×".encode(encoding, "ignore"):
        plain = plain.replace("×", "x")
    print(plain.encode(encoding, "replace").decode(encoding), file=stream)


def print_table(rows: Sequence[Sequence[str]], left: int = 1) -> None:
    """The first `left` columns are set left, the others right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        cells = [c.ljust(widths[i]) if i < left else c.rjust(widths[i]) for i, c in enumerate(row)]
        print_text("  ".join(cells).rstrip())


def metrics_json(metrics: Metrics) -> dict[str, Any]:
    if metrics.accuracy is None:
        return {"mean_squared_error": metrics.loss}
    keys = ("accuracy", "balanced_accuracy", "baseline_accuracy", "recall")
    return {key: getattr(metrics, key) for key in keys}


def print_metrics(metrics: Metrics) -> None:
    if metrics.accuracy is None:
        print_text(f"Mean squared error: {metrics.loss:.4g}")
        return
    right = round(metrics.accuracy * metrics.samples)
    print_text(f"Accuracy: {metrics.accuracy:.2%} ({right:,} of {metrics.samples:,})")


@contextmanager
def needing_qt(instead: str = "") -> Iterator[None]:
    try:
        yield
    except ImportError as error:
        message = f"Qt needs a system library that is missing ({error}). {instead}"
        raise StudioError(message.strip()) from None
