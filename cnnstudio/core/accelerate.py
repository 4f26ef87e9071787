"""One thread for Apple's Accelerate, which is NumPy's BLAS on macOS.

threadpoolctl cannot reach it. It reads a variable once, as NumPy loads, so this module is imported
before NumPy is. Only the app's own processes get it, not a program that imports the library.
"""

import os
import sys

ONE_THREAD = {"VECLIB_MAXIMUM_THREADS": "1"}
_COMMANDS = ("cnnstudio", "cnnstudio-window")


def _is_the_command() -> bool:
    """Python's own arguments end with the script or module, and then that one's arguments."""
    started = sys.orig_argv[-len(sys.argv) :]
    return bool(started) and started[0].rpartition("/")[2] in _COMMANDS


if _is_the_command():
    os.environ.update({name: os.environ.get(name, one) for name, one in ONE_THREAD.items()})
