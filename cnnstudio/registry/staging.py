"""A new plugin folder and the processes that fill it. Neither outlives an unfinished install."""

import os
import secrets
import shutil
import subprocess
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from cnnstudio.core.child import child_python, detached
from cnnstudio.core.errors import StudioError
from cnnstudio.registry import install_cleanup
from cnnstudio.registry.store import RECORD, SITE, plugins_folder

_PREFIX = "plugin-"
_ABANDONED_AFTER = 24 * 3600  # seconds


class Cancelled(StudioError):
    def __init__(self, message: str = "The install was cancelled. Nothing changed.") -> None:
        super().__init__(message)


@dataclass(frozen=True)
class Staging:
    folder: Path
    progress: Callable[[str], None]
    cancel: threading.Event
    _cleanup: IO[bytes]

    @property
    def site(self) -> Path:
        return self.folder / SITE

    @property
    def scratch(self) -> Path:
        return self.folder / "scratch"

    def check_cancelled(self) -> None:
        if self.cancel.is_set():
            raise Cancelled

    def python(self, *arguments: str | Path) -> tuple[int, list[str]]:
        """Run the app's Python; its exit status and what it printed."""
        self.check_cancelled()
        settings = {
            "TMPDIR": str(self.scratch),
            "PYTHONIOENCODING": "utf-8",
            "GIT_TERMINAL_PROMPT": "0",
        }
        log, lines = self.scratch / "log", []
        with log.open("wb") as sink, log.open(encoding="utf-8", errors="replace") as source:
            process = subprocess.Popen(
                [child_python(), "-P", "-u", *arguments],
                stdin=subprocess.DEVNULL,
                stdout=sink,
                stderr=sink,
                env=os.environ | settings,
                **detached(),
            )
            try:
                self._cleanup.write(b"%d\n" % process.pid)
                while True:
                    status = process.poll()
                    for line in filter(str.strip, source.read().splitlines()):
                        lines.append(line)
                        self.progress(line)
                    self.check_cancelled()
                    if status is not None:
                        return status, lines
                    self.cancel.wait(0.03)
            finally:
                install_cleanup.kill_tree(process.pid)
                process.wait()
                self._cleanup.write(b"0\n")


@contextmanager
def staging(progress: Callable[[str], None], cancel: threading.Event) -> Iterator[Staging]:
    """The folder stays only if a record is committed to it."""
    _sweep()
    folder = plugins_folder() / f"{_PREFIX}{secrets.token_hex(6)}"
    with subprocess.Popen(
        [child_python(), "-P", install_cleanup.__file__, folder, folder / RECORD],
        stdin=subprocess.PIPE,
        bufsize=0,
        **detached(),
    ) as process:
        assert process.stdin
        stage = Staging(folder, progress, cancel, process.stdin)
        stage.site.mkdir(parents=True)
        stage.scratch.mkdir()
        yield stage


def _sweep() -> None:
    """What a power cut left. A younger folder may be another window's install."""
    for folder in plugins_folder().glob(f"{_PREFIX}*"):
        with suppress(OSError):
            is_old = time.time() - folder.stat().st_mtime > _ABANDONED_AFTER
            if is_old and not (folder / RECORD).exists():
                shutil.rmtree(folder)
