"""Running one of this program's modules in a Python of its own."""

import os
import sys


def child_command(module: str) -> list[str]:
    """`-P` keeps a file in the current folder from standing in for a library."""
    return [sys.executable, "-P", "-m", module]


def child_environment() -> dict[str, str]:
    """With which it finds the modules that this process does."""
    return os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
