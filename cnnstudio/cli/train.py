"""Train a network on a data set, and save it."""

from __future__ import annotations

import signal
import sys
import time
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cnnstudio.cli.common import add_json, add_model, print_json, print_text
from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.home import home
from cnnstudio.core.network import Network
from cnnstudio.core.option_text import parse_value, value_text
from cnnstudio.formats.models import load, save
from cnnstudio.learn.events import Epoch, Event, Progress, Record, Started
from cnnstudio.learn.settings import Settings

if TYPE_CHECKING:
    from cnnstudio.data.sets import DataSet
    from cnnstudio.learn.training import Result

_SKIPPED_SHOWN = 10
_HOW_TO_FIT = (
    " Add --reset to fit the network to the data with new weights, or --fine-tune to keep all but "
    "the last Dense."
)
_BAR = "{percentage:3.0f}%|{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}{postfix}]"


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("data", metavar="DATA", help="a labelled file or folder, digits or spikes")
    parser.add_argument("-o", "--output", metavar="OUT.cnn", required=True, help="where to save it")
    parser.add_argument("--test", metavar="DATA", help="samples to measure the result on")
    parser.add_argument("--label", metavar="COLUMN", help="the column of a table that is the label")
    for name, option in Settings.options.items():
        flags = [*["--lr"] * (name == "learning_rate"), f"--{name.replace('_', '-')}"]
        default = getattr(Settings, name)
        if option.hint is bool:
            parser.add_argument(*flags, dest=name, action="store_true", help=option.help)
            continue
        kind = "|".join(filter(None, option.choices)) or ("N" if int in option.kinds else "X")
        usual = "" if default is None else f" Default: {value_text(default)}."
        parser.add_argument(*flags, dest=name, metavar=kind, help=option.help + usual)
    add_json(parser)


def execute(options: Namespace) -> int:
    from cnnstudio.learn.job import Misfit
    from cnnstudio.learn.training import train_with

    settings = _settings(options)
    _check_output(options.output)
    network = load(options.model)
    data = _read(options.data, options.label)
    test = _read_test(options, data)
    with _interrupted_once() as signals:
        try:
            # What a plugin prints must not end up in --json output.
            with closing(_Bar()) as bar, redirect_stdout(sys.stderr):
                result = train_with(network, data, settings, test, bar.show)
        except Misfit as error:
            advice = "" if settings.reset or settings.fine_tune else _HOW_TO_FIT
            raise StudioError(f"{error}{advice}") from None
        except KeyboardInterrupt:
            print_text("Interrupted before an epoch was completed. Nothing was saved.", sys.stderr)
            return 128 + (signals or [signal.SIGINT])[0]
        signals.append(signal.SIGINT)  # nothing may cut the saving short
        _save(result.network, options.output)
    _report(result, options)
    return 128 + signals[0] if result.interrupted else 2 if result.failed else 0


def _settings(options: Namespace) -> Settings:
    values = {}
    for name, option in Settings.options.items():
        if (given := getattr(options, name)) is not None and given != "auto":
            values[name] = given if option.hint is bool else parse_value(given.lower(), option)
    return Settings.from_options(values)


def _check_output(output: str) -> None:
    class Tried(Exception):
        pass

    if not output.lower().endswith(".cnn"):
        raise StudioError(f"The file for -o must end in .cnn, but is {output!r}.")
    with suppress(Tried), replacing(output):
        raise Tried  # the way to write is open, and what is there stays


def _save(network: Network, output: str) -> None:
    """A disk that filled up during the run must not cost the trained weights."""
    try:
        save(network, output)
    except OSError as error:
        rescue = home() / "rescued" / f"{time.strftime('%Y%m%d-%H%M%S')}-{Path(output).name}"
        try:
            rescue.parent.mkdir(parents=True, exist_ok=True)
            save(network, rescue)
        except OSError:
            raise error from None
        raise StudioError(f"{explain(error)} The network is saved as {rescue} instead.") from None


def _read_test(options: Namespace, data: DataSet) -> DataSet | None:
    """Of a folder that is split for training and testing, the test part."""
    from cnnstudio.data.sets import found_test, held_out_part

    if options.test is not None:
        return _read(str(held_out_part(Path(options.test)) or options.test), options.label)
    test, why_not = found_test(data, held_out_part(Path(options.data)), options.label)
    if why_not:
        print_text(why_not, sys.stderr)
    return test and _described(test)


def _read(source: str, label: str | None) -> DataSet:
    from cnnstudio.data.sets import read_dataset

    return _described(read_dataset(source, label))


def _described(data: DataSet) -> DataSet:
    classes = f" in {len(data.classes):,} classes" if data.classes else ""
    lines = [f"{data.name}: {len(data):,} samples{classes}.", *data.notes]
    lines += [f"Skipped {name}: {reason}" for name, reason in data.skipped[:_SKIPPED_SHOWN]]
    if (more := len(data.skipped) - _SKIPPED_SHOWN) > 0:
        lines.append(f"Skipped {more:,} more.")
    for line in lines:
        print_text(line, sys.stderr)
    return data


@contextmanager
def _interrupted_once() -> Iterator[list[int]]:
    """Ctrl-C and SIGTERM are added to the list, and interrupt only if it was empty."""
    seen: list[int] = []

    def interrupt(number: int, _: object) -> None:
        seen.append(number)
        if len(seen) == 1:
            raise KeyboardInterrupt

    earlier = {each: signal.signal(each, interrupt) for each in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield seen
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


class _Bar:
    def __init__(self) -> None:
        self._bar: Any = None

    def show(self, event: Event) -> None:
        from tqdm import tqdm

        if isinstance(event, Started):
            for note in event.notes:
                print_text(note, sys.stderr)
            self._bar = tqdm(total=event.epochs, bar_format=_BAR, miniters=0, mininterval=0.25)
        elif isinstance(event, Progress):
            self._bar.update(event.epoch - self._bar.n)
        elif isinstance(event, Epoch):
            self._bar.set_postfix_str(_figures(event.record), refresh=False)
            self._bar.n = event.record.epoch

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()


def _figures(record: Record) -> str:
    text = f"loss {record.loss:.4g}"
    if record.validation_accuracy is not None:
        return f"{text}, validation accuracy {record.validation_accuracy:.1%}"
    if record.validation_loss is not None:
        return f"{text}, validation loss {record.validation_loss:.4g}"
    return text


def _report(result: Result, options: Namespace) -> None:
    is_amiss = result.failed or result.interrupted
    stream = sys.stderr if options.json or is_amiss else sys.stdout
    print_text(f"{'cnnstudio: ' * is_amiss}{result.message} Saved {options.output}.", stream)
    if options.json:
        history = [asdict(record) for record in result.history]
        test = {"test_accuracy": result.test_accuracy, "test_loss": result.test_loss}
        print_json({"history": history} | test)
    elif result.test_accuracy is not None:
        print_text(f"Test accuracy: {result.test_accuracy:.2%}")
    elif result.test_loss is not None:
        print_text(f"Test loss (mean squared error): {result.test_loss:.4g}")
