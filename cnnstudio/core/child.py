"""Running one of this program's modules in a Python of its own."""

import os
import subprocess
import sys
from pathlib import Path
from typing import Any

from cnnstudio.core.accelerate import ONE_THREAD

_SEM_NOGPFAULTERRORBOX = 2


def child_python() -> str:
    """Never pythonw.exe: it has no console to share, so git or a compiler would open its own."""
    python = Path(sys.executable)
    with_console = python.with_name("python.exe")
    is_windowed = python.name.lower() == "pythonw.exe" and with_console.exists()
    return str(with_console) if is_windowed else sys.executable


def child_command(module: str) -> list[str]:
    """`-P` keeps a file in the current folder from standing in for a library."""
    return [child_python(), "-P", "-m", module]


def child_environment() -> dict[str, str]:
    """With which it finds the modules that this process does."""
    return ONE_THREAD | dict(os.environ) | {"PYTHONPATH": os.pathsep.join(sys.path)}


def detached(low_priority: bool = False) -> dict[str, Any]:
    """Options of `subprocess` for a child that Ctrl+C does not reach, and that shows no console.

    Only Windows is given the priority; elsewhere a child lowers its own.
    """
    if sys.platform == "win32":
        priority = subprocess.BELOW_NORMAL_PRIORITY_CLASS if low_priority else 0
        apart = subprocess.CREATE_NEW_PROCESS_GROUP | subprocess.CREATE_NO_WINDOW
        return {"creationflags": apart | priority}
    return {"start_new_session": True}


def own_pipes() -> tuple[int, int]:
    """In a child: its input and output, taken aside so that a plugin cannot read or print there."""
    incoming, outgoing = os.dup(0), os.dup(1)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)
    return incoming, outgoing


def crash_quietly() -> None:
    """For a child whose parent tells of a crash. Windows would first wait on its own dialog."""
    if sys.platform == "win32":
        import ctypes

        ctypes.windll.kernel32.SetErrorMode(_SEM_NOGPFAULTERRORBOX)
