"""How the commands print: text, tables, JSON, metrics and progress."""

import errno
import json
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TextIO

from cnnstudio.core.arrays import printable
from cnnstudio.core.metrics import Metrics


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


def say(lines: Sequence[str]) -> None:
    """On stderr, without the empty lines."""
    for line in filter(None, lines):
        print_text(line, sys.stderr)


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


def progress_bar(total: float, layout: str, **options: Any) -> Any:
    from tqdm import tqdm

    tqdm.monitor_interval = 0  # or it leaves a thread behind
    return tqdm(total=total, bar_format=layout, **options)
