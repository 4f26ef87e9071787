"""Writing a file so that it is either whole or untouched."""

import errno
import glob
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is complete and on disk."""
    target = Path(os.path.realpath(path))  # a link goes on pointing at the file
    prefix = f".{target.name[:40]}."
    draft = target.parent / f"{prefix}{os.getpid()}-{secrets.token_hex(4)}.part"
    try:
        _check_writable(target)
        _remove_abandoned_drafts(target.parent, prefix)
        with draft.open("xb") as file:
            with suppress(OSError):  # there is no old file, or the disk keeps no modes
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        with suppress(OSError):
            draft.unlink()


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
