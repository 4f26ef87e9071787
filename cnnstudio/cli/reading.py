"""A Reading's options on the command line, and what is said of the data that they read."""

import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from time import monotonic

from cnnstudio.cli.printing import progress_bar
from cnnstudio.core.arrays import printable
from cnnstudio.core.progress import watched
from cnnstudio.data.reading import Reading, as_flags, flag
from cnnstudio.data.sets import DataSet

_SKIPPED_SHOWN = 10
_QUIET_SECONDS = 1
_BAR = "{desc} {percentage:3.0f}%|{bar}|"
_REPEATABLE = ("label", "columns", "ignore", "keep")
_VALUES = {
    "shape": "CxHxW",
    "part": "NAME",
    "target": "NAME",
    "input_noise": "X",
    "encoding": "NAME",
    "time": "COLUMN",
    "group": "COLUMN",
}


def add_reading(parser: ArgumentParser) -> None:
    group = parser.add_argument_group("how the data is read, where that is not plain")
    for name, option in Reading.options.items():
        kind = "|".join(filter(None, option.choices)) or _VALUES.get(name, "N")
        if name in _REPEATABLE:
            group.add_argument(flag(name), action="append", metavar="A,B", help=option.help)
        else:
            group.add_argument(flag(name), metavar=kind, help=option.help)


def given_reading(options: Namespace) -> Reading:
    return Reading.from_options({name: getattr(options, name) for name in Reading.options})


def described(data: DataSet, most_skipped: int | None = _SKIPPED_SHOWN) -> list[str]:
    offer = [data.offer.worded(as_flags)] if data.offer else []
    return [f"{data}.", *data.notes, *skipped_lines(data.skipped, most_skipped), *offer]


def skipped_lines(skipped: Sequence[tuple[str, str]], most: int | None = None) -> list[str]:
    lines = [f"Skipped {name}: {reason}" for name, reason in skipped[:most]]
    if more := len(skipped) - len(lines):
        lines.append(f"Skipped {more:,} more. `cnnstudio data` lists them all.")
    return lines


@contextmanager
def showing_progress() -> Iterator[None]:
    """On a terminal, once the reading has taken a while."""
    began, bar = monotonic(), None

    def show(what: str, done: int, total: int) -> None:
        nonlocal bar
        if monotonic() - began > _QUIET_SECONDS and sys.stderr.isatty():
            if bar is None:
                bar = closing.enter_context(progress_bar(1, _BAR, leave=False))
            bar.set_description_str(printable(what), refresh=False)
            bar.update(min(done / max(total, 1), 1) - bar.n)

    with ExitStack() as closing, watched(show):
        yield
