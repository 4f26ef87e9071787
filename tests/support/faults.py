"""Every way of writing a file, and the things that go wrong meanwhile. Run these in a child."""

import errno
import io
import itertools
import os
from contextlib import redirect_stderr, redirect_stdout
from functools import cache
from pathlib import Path
from unittest import mock

from cnnstudio import Network, Project, export, load, save
from cnnstudio.cli import main
from cnnstudio.core.errors import StudioError, explain

FORMS = ("cnn", "onnx", "py", "c", "zip")
COMMANDS = {
    **{f"convert {form}": f"convert spikes out.{form}" for form in FORMS},
    "train": "train spikes spikes --epochs 1 --batch-size 600 -o out.cnn",
    "quantize": "quantize spikes spikes -o out.cnn",
    "report": "report spikes -o out.html",
    "maps": "run spikes spikes --maps out.npz",
    **{f"summary {form}": f"summary spikes -o out.{form}" for form in ("csv", "md")},
    **{f"render {form}": f"render spikes -o out.{form}" for form in ("png", "svg")},
}
CALLS = {
    "save": lambda: save(load("spikes"), "out.cnn"),
    "save a project": lambda: _project_with_a_run().save("out.cnn", overwrite=True),
    **{f"export {form}": lambda form=form: export(load("spikes"), f"out.{form}") for form in FORMS},
}
WRITERS = (*CALLS, *COMMANDS)
OLD = b"Written by CNN Studio, some time ago"
NOBODY = 65534


@cache
def _project_with_a_run():
    project = Project(load("spikes").group(["Conv", "ReLU"], "front"))
    project.open_data("spikes")
    project.train(epochs=1, batch_size=600)
    return project


def attempt(writer):
    """What the user is told; empty if it worked."""
    if writer in CALLS:
        try:
            CALLS[writer]()
        except (StudioError, OSError) as error:
            return explain(error)
        return ""
    with redirect_stdout(io.StringIO()), redirect_stderr(io.StringIO()) as told:
        status = main(COMMANDS[writer].split())
    lines = told.getvalue().splitlines()
    assert status in (0, 2) and (writer in ("train", "quantize") or len(lines) == status // 2), (
        lines
    )
    return lines[-1] if status else ""


def contents():
    return {path.name: path.read_bytes() for path in Path().iterdir()}


def prepare(writer, folder):
    """Leaves old files in place of the writer's, and gives what it would write."""
    os.chdir(folder)
    os.environ["CNNSTUDIO_HOME"] = f"{folder}-home"
    if writer.startswith(("render", "report")):
        from cnnstudio.gui import render

        render.start_without_display = cache(render.start_without_display)
    assert not attempt(writer)
    new = contents()
    restore(new)
    return new


def restore(names):
    for name in names:
        Path(name).write_bytes(OLD)


def check_refused(message, cause, names):
    assert cause in message and "out." in message and "\n" not in message, message
    assert contents() == dict.fromkeys(names, OLD)


def failing_calls(writer, folder, most=1000):
    """Fails each open, write, flush, close, fsync and rename in turn. Counts them."""
    new, real_open, countdown = prepare(writer, folder), Path.open, itertools.count()

    def failing(function):
        def call(*arguments):
            if next(countdown) == 0:
                raise OSError(errno.EIO, "The disk failed")
            return function(*arguments)

        return call

    class Draft(io.BufferedWriter):
        write, flush = failing(io.BufferedWriter.write), failing(io.BufferedWriter.flush)

    def opened(path, *arguments, **options):
        if path.suffix == ".part":
            return Draft(failing(io.FileIO)(path, "x"))
        return real_open(path, *arguments, **options)

    with (
        mock.patch.object(Path, "open", opened),
        mock.patch.object(Path, "replace", failing(Path.replace)),
        mock.patch("os.fsync", failing(os.fsync)),
    ):
        countdown = itertools.count(1)
        assert not attempt(writer)
        calls = next(countdown) - 1
        places = [i for i in range(calls) if i < most // 2 or i >= calls - most // 2]
        for place in places:
            restore(new)
            countdown = itertools.count(-place)
            check_refused(attempt(writer), "The disk failed", new)
    return len(places)


def full_disk(writer, folder, count):
    import resource  # which Windows lacks

    new = prepare(writer, folder)
    size = max(map(len, new.values())) - 100 * (writer == "train")  # a run's times vary in length
    for room in (i * (size - 1) // (count - 1) for i in range(count)):
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, resource.RLIM_INFINITY))
        message = attempt(writer)
        resource.setrlimit(resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        check_refused(message, "File too large", new)
    return count


def read_only_folder(writer, folder):
    """The old files may be written, so that only the folder is in the way."""
    new, user = prepare(writer, folder), os.geteuid()
    for name in new:
        Path(name).chmod(0o666)
    Path().chmod(0o555)
    os.seteuid(user or NOBODY)
    try:
        message = attempt(writer)
    finally:
        os.seteuid(user)
        Path().chmod(0o755)
    check_refused(message, "Permission denied", new)
    return 1


def export_for_ever(networks: list[Network], path):
    for network in itertools.cycle(networks):
        export(network, path)
