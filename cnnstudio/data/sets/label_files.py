"""Labels in a table's cells, or in a file of their own, as in X_train.csv and y_train.csv."""

import re
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.data.file_kinds import is_table
from cnnstudio.data.grid import read_grid
from cnnstudio.data.names import number_in
from cnnstudio.data.sets.labels import spelled_alike
from cnnstudio.data.survey import TRUTHS, Survey
from cnnstudio.data.table import Table, is_text

_MISSING = {"", "?", "na", "n/a", "#n/a", "nan"}
_SAMPLES = re.compile(r"(?<![a-z])(x|data|images|signals|features)(?![a-z])")


def labels_beside(path: Path) -> Path | None:
    name = path.name.lower()
    if not (is_table(path) or name.endswith(".npy")) or not _SAMPLES.search(name):
        return None
    # Tables named x and y may well be two axes of a sensor, which a z gives away.
    beside = {other.name.lower(): other for other in path.parent.iterdir()}
    words = ("labels", "targets", *["y"] * (_SAMPLES.sub("z", name) not in beside))
    return next(filter(None, (beside.get(_SAMPLES.sub(word, name)) for word in words)), None)


def is_legend(labels: Path, count: int) -> bool:
    """Whether it only names the classes."""
    return "label" in labels.name.lower() and len(read_grid(labels, labels.name).lines) < count / 2


def labels_in_table(path: Path, samples: Survey) -> Array:
    """One for each row of the samples. Where both have an index, they are matched by it."""
    grid, count = read_grid(path, path.name), len(samples.table.rows)
    # A row more than there are samples is the header, since words alone cannot show it.
    first = int(len(grid.lines) == count + 1)
    if len(grid.lines) - first != count:
        raise StudioError(
            f"{samples.table.name} has {count:,} samples, but {len(grid.lines):,} labels."
        )
    top = grid.cells(0)
    probe = [
        (grid.cells(row) + [""] * len(top))[: len(top)]
        for row in range(first, min(count + first, 200))
    ]
    survey = Survey(table := Table(grid, first, tuple(top) if first else (), probe))
    ids = [c for c in survey.looking("id", "doubt") if not c] if len(top) > 1 else []
    labels = label_cells(
        table, [c for c in range(len(top)) if c not in {*ids, *survey.looking("empty")}] or [0]
    )
    if ids and samples.verdicts[0].look == "id":
        places = {text: row for row, text in enumerate(table.texts(0))}
        if places.keys() == set(wanted := samples.table.texts(0)) and len(places) == count:
            return np.asarray(labels[[places[text] for text in wanted]])
    return labels


def label_cells(table: Table, chosen: list[int]) -> Array:
    texts = table.texts(chosen[0])
    found = set(texts)
    are_words = any(map(is_text, found))
    if len(chosen) > 1 and {text.lower() for text in found} <= TRUTHS.keys():
        return np.array([[TRUTHS.get(t.lower(), np.nan) for t in table.texts(c)] for c in chosen]).T
    if len(chosen) > 1 or not (are_words or all(number_in(text) is not None for text in found)):
        return table.numbers(chosen, np.float64)
    # Among short labels, NA may be a continent and ? a character.
    marks = _MISSING if max(map(len, found)) > 2 else {""}
    if missing := [text for text in found if text.lower() in marks]:
        number = table.grid.row_numbers[table.rows[row := min(map(texts.index, missing))]]
        what = f"missing ({texts[row]})" if texts[row] else "empty"
        raise StudioError(f"{table.name}, row {number}: the label is {what}.")
    return np.array(spelled_alike(texts) if are_words else texts)
