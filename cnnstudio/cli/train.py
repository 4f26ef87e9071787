"""Train a network on a data set, and save it."""

from __future__ import annotations

import os
import signal
import stat
import sys
import time
from argparse import ArgumentParser, BooleanOptionalAction, Namespace
from collections.abc import Iterator
from contextlib import closing, contextmanager, redirect_stdout, suppress
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any, TextIO

from cnnstudio.cli.common import (
    MODEL_HELP,
    add_input_range,
    add_json,
    add_model,
    add_weights,
    check_output,
    open_model,
    scaling_note,
)
from cnnstudio.cli.printing import (
    metrics_json,
    metrics_lines,
    print_json,
    print_text,
    progress_bar,
    say,
)
from cnnstudio.cli.reading import add_reading, described, given_reading, showing_progress
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.home import home
from cnnstudio.core.option_text import parse_value, value_text
from cnnstudio.core.precision import precision_note
from cnnstudio.core.template import Template
from cnnstudio.data.reading import Reading
from cnnstudio.data.sets import Hints
from cnnstudio.data.sets.fitting import can_fit
from cnnstudio.learn.engines import check_installed
from cnnstudio.learn.events import Epoch, Event, Progress, Record, Started
from cnnstudio.learn.overfitting import overfitting
from cnnstudio.learn.settings import Settings
from cnnstudio.project.data import DataChoice, DataMoved, place_of
from cnnstudio.project.opening_data import open_data
from cnnstudio.project.project import ChangedOnDisk, Project
from cnnstudio.project.storage import stamp_of
from cnnstudio.registry.catalogue import catalogue

if TYPE_CHECKING:
    from cnnstudio.learn.training import Result

_HANG_UP: signal.Signals | None = getattr(signal, "SIGHUP", None)  # Windows has none
_HOW_TO_FIT = (
    " Add --reset to fit the network to the data with new weights, or --fine-tune to keep all but "
    "the last Dense."
)
_BAR = "{percentage:3.0f}%|{bar}| epoch {n:.1f}/{total} [{elapsed}<{remaining}{postfix}]"


def configure(parser: ArgumentParser) -> None:
    add_model(parser, f"{MODEL_HELP}; or starter, for a new network")
    parser.add_argument(
        "data",
        metavar="DATA",
        nargs="?",
        help="a labelled file or folder, digits or spikes; else the data that MODEL remembers",
    )
    parser.add_argument("-o", "--output", metavar="OUT.cnn", required=True, help="where to save it")
    parser.add_argument("--test", metavar="DATA", help="samples to measure the result on")
    for name, option in Settings.options.items():
        flags = [*["--lr"] * (name == "learning_rate"), f"--{name.replace('_', '-')}"]
        default = getattr(Settings, name)
        if bool in option.kinds:
            parser.add_argument(*flags, dest=name, action=BooleanOptionalAction, help=option.help)
            continue
        kind = "|".join(filter(None, option.choices)) or ("N" if int in option.kinds else "X")
        usual = "" if default is None else f" Default: {value_text(default)}."
        parser.add_argument(*flags, dest=name, metavar=kind, help=option.help + usual)
    add_weights(parser)
    for part, what in (("flash", "its weights and code"), ("ram", "the C code's buffer")):
        about = f"for a starting network: a budget for {what}, such as 64KiB"
        parser.add_argument(f"--{part}", metavar="SIZE", default="", help=about)
    add_input_range(parser)
    add_json(parser)
    add_reading(parser)


def execute(options: Namespace) -> int:
    from cnnstudio.learn.job import Misfit

    settings, output = _settings(options), Path(options.output)
    check_output(options.output)
    stamp = stamp_of(output)
    project = _project(options, settings)
    _say_saved_settings(project, settings)
    with _interrupted_once() as signals:
        try:
            # What a plugin prints must not end up in --json output.
            with closing(_Bar()) as bar, redirect_stdout(sys.stderr):
                result = project.train(bar.show, **settings)
        except Misfit as error:
            is_tried = settings.get("reset") or settings.get("fine_tune")
            data = project.opened.data if project.opened else None
            advice = (
                "" if is_tried or (data and not can_fit(project.network, data)) else _HOW_TO_FIT
            )
            raise StudioError(f"{error}{advice}") from None
        except KeyboardInterrupt:
            print_text("Interrupted before an epoch was completed. Nothing was saved.", sys.stderr)
            return 128 + (signals or [signal.SIGINT])[0]
        signals.append(signal.SIGINT)  # nothing may cut the saving short
        _save(project, output, stamp)
    _report(result, options)
    return 128 + signals[0] if result.interrupted else 2 if result.failed else 0


def _settings(options: Namespace) -> dict[str, Any]:
    """Those that were given."""
    values = {}
    for name, option in Settings.options.items():
        if (given := getattr(options, name)) == "auto":
            values[name] = getattr(Settings, name)
        elif given is not None:
            values[name] = given if type(given) is bool else parse_value(given.lower(), option)
    check_installed(Settings.from_options(values))  # before the data is read
    return values


def _project(options: Namespace, settings: dict[str, Any]) -> Project:
    """With its data open. A template's name as MODEL gives a new network for that data."""
    templates = catalogue().templates_of(Template)
    is_new = options.model in templates and not Path(options.model).is_file()
    if (options.flash or options.ram) and not is_new:
        raise StudioError("A budget sizes a new network, so give starter as MODEL.")
    given, is_reset = given_reading(options), settings.get("reset") or settings.get("fine_tune")
    try:
        with showing_progress():
            if is_new:
                project = _new_project(options, given)
                settings["reset"] = True
            else:
                project = open_model(options)
                project.open_data(options.data, options.test, reset=bool(is_reset), **given.given)
    except DataMoved as error:
        raise StudioError(f"{error} Give its new place as DATA, or with --test.") from None
    opened = project.opened
    assert opened is not None
    say([*described(opened.data), *(described(opened.test) if opened.test else ()), opened.problem])
    if not settings.get("reset") and (opened.data.is_of_pictures or opened.data.is_of_bytes):
        say([scaling_note(project)])
    return project


def _new_project(options: Namespace, given: Reading) -> Project:
    from cnnstudio.project.starting import start_within

    if options.data is None or options.input_range:
        raise StudioError(f"{options.model} is made for DATA, which sets its input's range too.")
    if options.weights:
        raise StudioError(f"{options.model} starts from new weights, so it takes no --weights.")
    test = options.test and place_of(options.test)
    opened = open_data(DataChoice(place_of(options.data), given, test), Hints())
    network, notes = start_within(opened.data, options.model, options.flash, options.ram)
    say(notes)
    project = Project(network, options.model)
    project.prefer(flash=options.flash, ram=options.ram)
    project.use_data(opened)
    return project


def _say_saved_settings(project: Project, given: dict[str, Any]) -> None:
    saved = project.settings.with_options(reset=False, fine_tune=False)
    if used := [text for name, text in saved.unusual().items() if name not in given]:
        print_text(f"From {project.name}: {', '.join(used)}.", sys.stderr)


def _save(project: Project, output: Path, stamp: str | None) -> None:
    """Neither a full disk nor a file that changed during the run may cost anyone's work."""
    try:
        if stamp_of(output) not in (stamp, None):
            raise ChangedOnDisk(f"{output} changed during the run, and is left as it is.")
        project.save(output)
    except (OSError, ChangedOnDisk) as error:
        rescue = home() / "rescued" / f"{time.strftime('%Y%m%d-%H%M%S')}-{output.name}"
        try:
            rescue.parent.mkdir(parents=True, exist_ok=True)
            project.save(rescue)
        except OSError:
            raise error from None
        raise StudioError(f"{explain(error)} The network is saved as {rescue} instead.") from None


@contextmanager
def _interrupted_once() -> Iterator[list[int]]:
    """Ctrl-C, SIGTERM and a closed terminal are added to the list. Only the first interrupts."""
    seen: list[int] = []

    def interrupt(number: int, _: object) -> None:
        seen.append(number)
        if number == _HANG_UP:  # writing to the terminal would now fail before anything is saved
            for stream in (sys.stdout, sys.stderr):
                if _is_gone(stream):
                    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        if len(seen) == 1:
            raise KeyboardInterrupt

    endings = [signal.SIGINT, signal.SIGTERM]
    if _HANG_UP and signal.getsignal(_HANG_UP) != signal.SIG_IGN:  # as under nohup
        endings.append(_HANG_UP)
    earlier = {each: signal.signal(each, interrupt) for each in endings}
    try:
        yield seen
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler)


def _is_gone(stream: TextIO) -> bool:
    """Whether it is a terminal, which a hang-up closes, and not a file or a pipe."""
    with suppress(OSError, ValueError):
        return stat.S_ISCHR(os.fstat(stream.fileno()).st_mode)
    return False


class _Bar:
    def __init__(self) -> None:
        self._bar: Any = None

    def show(self, event: Event) -> None:
        if isinstance(event, Started):
            for note in event.notes:
                print_text(note, sys.stderr)
            self._bar = progress_bar(event.epochs, _BAR, miniters=0, mininterval=0.25)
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
    if note := precision_note(result.network):
        print_text(note, stream)
    if sentence := overfitting(result.history):
        print_text(sentence, stream)
    measured = {"validation": result.validation, "test": result.test}
    if options.json:
        history = [asdict(record) for record in result.history]
        test = {"test_accuracy": result.test_accuracy, "test_loss": result.test_loss}
        scores = {name: metrics and metrics_json(metrics) for name, metrics in measured.items()}
        print_json({"history": history} | test | scores)
        return
    for name, metrics in measured.items():
        for line in metrics_lines(metrics, name) if metrics else ():
            print_text(line)
