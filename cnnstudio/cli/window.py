"""Open CNN Studio's window, or run one of the commands below."""

import gc
import os
import sys
from argparse import Action, ArgumentParser, Namespace
from importlib.metadata import version
from pathlib import Path

from cnnstudio.cli.common import MODEL_HELP, needing_qt
from cnnstudio.core.errors import StudioError


class _PrintVersion(Action):
    def __call__(self, parser: ArgumentParser, *_: object, **__: object) -> None:
        print(f"cnnstudio {version('cnnstudio')}")
        parser.exit()


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("model", metavar="MODEL", nargs="?", help=MODEL_HELP)
    parser.add_argument("--input", metavar="FILE", type=Path, help="the input to start with")
    parser.add_argument("--version", nargs=0, action=_PrintVersion, help="print the version")


def has_screen() -> bool:
    is_named = any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")))
    return is_named or sys.platform in ("win32", "darwin")


def execute(options: Namespace) -> int:
    instead = f"These commands work without a window: {', '.join(options.commands)}."
    if not has_screen():
        raise StudioError(f"There is no display to open the window on. {instead}")
    gc.disable()  # collecting would only slow the start; the window then does so itself
    with needing_qt(instead):
        from cnnstudio.gui.app import launch
    return launch(options.model, options.input, instead)
