"""The `cnnstudio-window` command, which a menu or a file manager starts. It has no terminal."""

import os
import sys
from contextlib import suppress

from cnnstudio import cli
from cnnstudio.cli.window import has_screen


def main() -> int:
    if sys.stderr is None:
        _open_streams()
    return cli.main(tell=_show)


def _open_streams() -> None:
    """Windows gives such a program none, but libraries and child processes write to them."""
    null = os.open(os.devnull, os.O_RDWR)
    for number in (0, 1, 2):
        os.dup2(null, number)
        if sys.platform == "win32":
            import ctypes
            import msvcrt

            handle = ctypes.c_void_p(msvcrt.get_osfhandle(number))
            ctypes.windll.kernel32.SetStdHandle(-10 - number, handle)  # what children inherit
    sys.stdout = sys.stderr = os.fdopen(2, "w", encoding="utf-8", closefd=False)


def _show(message: str) -> None:
    cli.tell_on_stderr(message)
    if has_screen():
        with suppress(ImportError):  # that Qt cannot load is the message
            from cnnstudio.gui.app import show_failure

            show_failure(message)
