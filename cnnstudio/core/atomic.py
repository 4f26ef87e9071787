"""Writing files so that they are either whole or untouched."""

import errno
import glob
import os
import secrets
import shutil
import stat
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

_HELD_OPEN = (5, 32)  # Windows' ERROR_ACCESS_DENIED and ERROR_SHARING_VIOLATION
_PAUSES = (0.02, 0.1, 0.4)  # seconds

Name = str | os.PathLike[str]


@contextmanager
def replacing(path: Name) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is complete and on disk."""
    with _naming(path), _draft_of(target := _prepared(path)) as draft:
        with _writing(draft, target) as file:
            yield file
        _move(draft, target)


def replace_all(writers: Mapping[Path, Callable[[BinaryIO], object]]) -> None:
    """Write every file, or leave them all as they were. The first takes its place last."""
    with ExitStack() as drafts, ExitStack() as undo:
        moves = []
        for path, write in writers.items():
            with _naming(path):
                draft = drafts.enter_context(_draft_of(target := _prepared(path)))
                with _writing(draft, target) as file:
                    write(file)
            moves.append((path, draft, target))
        while moves:
            path, draft, target = moves.pop()
            with _naming(path):
                put_back: Callable[[], None] = target.unlink
                if moves and target.exists():
                    shutil.copy2(target, old := drafts.enter_context(_draft_of(target)))
                    put_back = partial(_move, old, target)
                _move(draft, target)
                undo.callback(put_back)
        undo.pop_all()


@contextmanager
def _naming(path: Name) -> Iterator[None]:
    """An error names the user's file, not its draft."""
    try:
        yield
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error


def _prepared(path: Name) -> Path:
    target = Path(os.path.realpath(path))  # a link goes on pointing at the file
    _check_writable(target)
    _remove_abandoned_drafts(target.parent, _prefix(target))
    return target


def _prefix(target: Path) -> str:
    return f".{target.name[:40]}."


@contextmanager
def _draft_of(target: Path) -> Iterator[Path]:
    draft = target.parent / f"{_prefix(target)}{os.getpid()}-{secrets.token_hex(4)}.part"
    try:
        yield draft
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _writing(draft: Path, target: Path) -> Iterator[BinaryIO]:
    with draft.open("xb") as file:
        with suppress(OSError):  # there is no old file, or the disk keeps no modes
            shutil.copymode(target, draft)
        yield file
        file.flush()
        os.fsync(file.fileno())


def _move(draft: Path, target: Path) -> None:
    """Windows replaces no file that is open, and a virus scanner holds a new one for a moment."""
    for pause in (0, *_PAUSES):
        time.sleep(pause)
        try:
            draft.replace(target)
            return
        except OSError as error:
            if getattr(error, "winerror", None) not in _HELD_OPEN:
                raise
    raise OSError(errno.EACCES, "The file is open in another program, or is protected")


def _check_writable(target: Path) -> None:
    """Renaming would go through where writing to the file itself would not."""
    if not target.exists():
        return
    if not target.is_file():
        raise OSError(errno.EINVAL, "Not an ordinary file")
    if not (target.stat().st_mode & stat.S_IWUSR and os.access(target, os.W_OK)):
        raise OSError(errno.EACCES, "The file is read-only")


def _remove_abandoned_drafts(folder: Path, prefix: str) -> None:
    """Those that a killed process left of the same file."""
    for draft in folder.glob(f"{glob.escape(prefix)}*-{'[0-9a-f]' * 8}.part"):
        writer = draft.name.removeprefix(prefix).partition("-")[0]
        with suppress(OSError, ValueError, OverflowError):
            if _has_ended(int(writer)):
                draft.unlink()


def _has_ended(process: int) -> bool:
    if os.name == "nt":
        return True  # Windows itself refuses to delete a file that is being written
    try:
        os.kill(process, 0)  # sends nothing
    except ProcessLookupError:
        return True
    return False
