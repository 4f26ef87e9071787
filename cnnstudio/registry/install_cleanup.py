"""Clears up after an install, however the installing process ends.

Run as a script with the install's folder and the file whose presence means success. Each line of
input names the process now at work, or 0 for none. Input ends when the installer does.
"""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress
from pathlib import Path


def kill_tree(pid: int) -> None:
    """End a process that leads its own group, with the builds that it started."""
    if sys.platform == "win32":
        import psutil

        with suppress(psutil.Error):  # it has ended
            leader = psutil.Process(pid)
            for process in [leader, *leader.children(recursive=True)]:
                with suppress(psutil.Error):
                    process.kill()
    else:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)


def _main(folder: Path, success: Path) -> None:
    if pid := int(["0", *sys.stdin.read().split()][-1]):
        kill_tree(pid)
    for _ in range(20):  # a killed process takes a moment to let go of its files
        if success.exists():
            return
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
        time.sleep(0.1)


if __name__ == "__main__":
    _main(Path(sys.argv[1]), Path(sys.argv[2]))
