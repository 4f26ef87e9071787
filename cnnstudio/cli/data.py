"""Say how a data set is read, and what is unclear about it."""

from argparse import ArgumentParser, Namespace
from itertools import groupby
from typing import Any

import numpy as np

from cnnstudio.cli.common import add_json
from cnnstudio.cli.printing import print_json, print_table, print_text
from cnnstudio.cli.reading import add_reading, described, given_reading, showing_progress
from cnnstudio.data.names import listed
from cnnstudio.data.reading import Reading, Unclear, as_flags
from cnnstudio.data.sets import DataSet, Reader, found_test
from cnnstudio.data.sets.source import Preview
from cnnstudio.project.data import place_of

_ROWS, _LONGEST_RUN, _WIDEST_CELL, _MOST_CLASSES = 4, 8, 14, 100


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("data", metavar="DATA", help="a labelled file or folder, digits or spikes")
    add_json(parser)
    add_reading(parser)


def execute(options: Namespace) -> None:
    reader, given = Reader(options.data), given_reading(options)
    with showing_progress():
        proposal = reader.propose(given)
        data = None if proposal.questions else reader.apply(proposal, given)
        _, test, problem = found_test(place_of(options.data), data) if data else (None, None, "")
    if proposal.preview and not options.json:
        _print_columns(proposal.preview)
    if data is None:
        raise Unclear(*proposal.questions)
    if options.json:
        print_json(_entries(data) | {"test": test and _entries(test)})
        return
    for line in (*described(data, None), f"The test set is {test}." if test else problem):
        if line:
            print_text(line)
    print_text(f"Read with: {_flags(data.reading)}")
    if data.classes:
        counts = [(name, f"{n:,}") for name, n in zip(data.classes, data.counts, strict=True)]
        print_text("")
        print_table([("Class", "Samples"), *counts[:_MOST_CLASSES]])
        if counts[_MOST_CLASSES:]:
            print_text(f"and {len(counts) - _MOST_CLASSES:,} more")
    elif data.target and data.target.classes:
        print_text(f"The masks' classes are {listed(data.target.classes)}.")
    elif not data.target:
        print_text(f"The numbers run from {np.min(data.labels):.6g} to {np.max(data.labels):.6g}.")


def _entries(data: DataSet) -> dict[str, Any]:
    return {
        "samples": len(data),
        "shape": data.shape,
        "classes": data.target.classes if data.target else data.classes,
        "task": data.task,
        "counts": data.counts,
        "groups": data.group_names,
        "offered_groups": [way["group"] for way in data.offer.choices] if data.offer else [],
        "reading": data.reading.given,
        "notes": data.notes,
        "skipped": [{"name": name, "reason": reason} for name, reason in data.skipped],
    }


def _flags(reading: Reading) -> str:
    """Hundreds of columns are shown by their first and their last."""
    names = reading.columns or ()
    short = {"columns": (names[0], "…", names[-1])} if len(names) > _LONGEST_RUN else {}
    return as_flags({name: value for name, value in (reading.given | short).items() if value != ()})


def _print_columns(preview: Preview) -> None:
    """A line a column, and one for a long run of columns that are alike."""
    lines = [("Column", "Role", "First rows")]
    places = range(len(preview.names))
    for (role, why), run in groupby(places, lambda c: (preview.roles[c], preview.reasons[c])):
        columns, what = list(run), f"{role}, as {why}" if why else role
        if len(columns) > _LONGEST_RUN:
            names = f"{preview.names[columns[0]]} … {preview.names[columns[-1]]}"
            lines.append((names, f"{what} ({len(columns):,} columns)", ""))
            continue
        for column in columns:
            cells = [row[column][:_WIDEST_CELL] for row in preview.rows[:_ROWS]]
            lines.append((preview.names[column], what, listed(cells)))
    print_table(lines, left=3)
    print_text("")
