"""The .ts files of the UCR and UEA archives."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_INPUT_VALUES
from cnnstudio.data.grid import Grid, read_grid
from cnnstudio.data.names import class_name, number_in
from cnnstudio.data.reading import Reading
from cnnstudio.data.table import series_in


class Series(NamedTuple):
    signals: list[Array]
    labels: list[str] | Array | None  # classes, numbers to predict, or none
    encoding: str


def read_series(path: Path, name: str, given: Reading) -> Series:
    """Lines of `@key value`, then a line a sample: channels and label with colons between them."""
    grid = read_grid(path, name, Reading(encoding=given.encoding, delimiter="semicolon"))
    lines = [line.strip() for line in grid.lines]
    start = next((i + 1 for i, line in enumerate(lines) if line.lower() == "@data"), len(lines))
    if start == len(lines):
        raise StudioError(f"{name} is not a time series file: no samples follow a line @data.")
    stated = {tuple(line.lower().split()[:2]) for line in lines[:start]}
    if ("@timestamps", "true") in stated:
        raise StudioError(f"{name} has time stamps. Save its series evenly spaced, without them.")
    is_regression = ("@targetlabel", "true") in stated
    is_unlabelled = ("@classlabel", "false") in stated and not is_regression
    if is_unlabelled:
        lines[start:] = [f"{line.removesuffix(':')}:-" for line in lines[start:]]
    rows, numbers = [line.split(":") for line in lines[start:]], grid.row_numbers[start:]
    channels = max(1, Counter(map(len, rows)).most_common(1)[0][0] - 1)
    for row, number in zip(rows, numbers, strict=True):
        if len(row) != channels + 1 or not all(row):
            raise StudioError(f"{name}, row {number}: it needs {channels} series and a label.")
    _check_against([line for line in lines[:start] if line], rows, numbers, name)
    parts = [part for row in rows for part in row[:-1]]
    series = series_in(Grid(name, parts, np.repeat(numbers, channels).tolist(), ","), 0)
    signals = [_stacked(series[i : i + channels]) for i in range(0, len(series), channels)]
    texts = [row[-1] for row in rows]
    if is_regression:
        return Series(
            signals, np.concatenate(series_in(Grid(name, texts, numbers, ","), 0)), grid.encoding
        )
    return Series(signals, None if is_unlabelled else list(map(class_name, texts)), grid.encoding)


def _check_against(header: list[str], rows: list[list[str]], numbers: list[int], name: str) -> None:
    """What the header states shows a lost comma or a label that was cut short."""
    stated = {key: values or [""] for key, *values in (line.lower().split() for line in header)}
    for key in ("@serieslength", "@dimensions"):
        if (number_in(stated.get(key, [""])[0]) or 0) > MAX_INPUT_VALUES:
            raise StudioError(
                f"{name}: its {key} is past the limit of {MAX_INPUT_VALUES:,} values."
            )
    classes = {class_name(word) for word in stated.get("@classlabel", [])[1:]}
    commas = Counter(row[0].count(",") for row in rows).most_common(1)[0][0]
    is_even = stated.get("@equallength") == ["true"]
    for (*series, label), number in zip(rows, numbers, strict=True):
        if classes and not classes.issuperset(map(class_name, label.lower().split())):
            raise StudioError(f"{name}, row {number}: its header has no class {label[:40]!r}.")
        if is_even and any(each.count(",") != commas for each in series):
            raise StudioError(
                f"{name}, row {number}: its header says that all series are equally long, but "
                f"this one does not have {commas + 1:,} values."
            )


def _stacked(channels: Sequence[Array]) -> Array:
    signal = np.zeros((len(channels), max(map(len, channels))), np.float32)
    for row, values in zip(signal, channels, strict=True):
        row[: len(values)] = values
    return signal
