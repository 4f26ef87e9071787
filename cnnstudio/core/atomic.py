"""Writing a file so that it is either whole or untouched."""

import errno
import os
import secrets
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path` only once it is complete and on disk."""
    target = Path(os.path.realpath(path))  # a link goes on pointing at the file
    draft = target.with_name(f".{target.name[:40]}.{secrets.token_hex(4)}.part")
    try:
        # Renaming would go through where writing to the file itself would not.
        if target.exists() and not target.is_file():
            raise OSError(errno.EINVAL, "Not an ordinary file")
        if target.exists() and not target.stat().st_mode & stat.S_IWUSR:
            raise OSError(errno.EACCES, "The file is read-only")
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        if target.exists():
            shutil.copymode(target, draft)
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror or str(error), os.fspath(path)) from error
    finally:
        if os.path.lexists(draft):
            draft.unlink()
