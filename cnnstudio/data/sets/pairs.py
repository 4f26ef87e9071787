"""Samples in one file and their labels in another, as in X_train.npy and y_train.npy."""

import re
from dataclasses import replace
from pathlib import Path

from cnnstudio.core.arrays import Array
from cnnstudio.data.arrays import read_array
from cnnstudio.data.columns import LABEL_HEADINGS
from cnnstudio.data.grid import is_table, read_grid
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.layout import dataset_of
from cnnstudio.data.sets.tables import data_columns, is_numeric, label_cells, samples_table
from cnnstudio.data.table import Table

_SAMPLES = re.compile(r"(?<![a-z])(x|data|images|signals|features)(?![a-z])")


def labels_beside(path: Path) -> Path | None:
    name = path.name.lower()
    if not (is_table(path) or name.endswith(".npy")) or not _SAMPLES.search(name):
        return None
    # Tables named x and y may well be two axes of a sensor, which a z gives away.
    beside = {other.name.lower(): other for other in path.parent.iterdir()}
    words = ("labels", "targets", *["y"] * (_SAMPLES.sub("z", name) not in beside))
    return next(filter(None, (beside.get(_SAMPLES.sub(word, name)) for word in words)), None)


def paired_set(path: Path, labels: Path) -> DataSet | None:
    """None for a table with labels of its own, where the other file may only name the classes."""
    if is_table(path):
        table = samples_table(read_grid(path, path.name))
        x = table.numbers([c for c in data_columns(table) if is_numeric(table, c)] or [0])
        y = _labels_in_table(labels, len(x))
        is_legend = len(y) < len(x) / 2 and "label" in labels.name.lower()
        if is_legend or any(heading.casefold() in LABEL_HEADINGS for heading in table.header):
            return None
    else:
        x, y = read_array(path), read_array(labels, words=True)
    return replace(dataset_of(x, y, path.name), notes=[f"The labels are in {labels.name}."])


def _labels_in_table(path: Path, count: int) -> Array:
    """A row more than there are samples is the header, since words alone cannot show it."""
    grid = read_grid(path, path.name)
    rows = [grid.cells(row) for row in range(len(grid.lines))]
    first = int(len(rows) == count + 1)
    width = len(rows[0])
    probe = [(row + [""] * width)[:width] for row in rows[first:]]
    table = Table(grid, first, tuple(rows[0]) if first else (), probe)
    return label_cells(table, data_columns(table) if width > 1 else [0])
