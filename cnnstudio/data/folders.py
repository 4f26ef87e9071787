"""The files in a folder, in the order of a file manager."""

import math
import os
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_SAMPLES
from cnnstudio.core.progress import report


def files_in(folder: Path, depth: float = math.inf) -> list[str]:
    """Every file below the folder that is not hidden, with slashes in its path."""
    from natsort import natsorted, ns

    names, seen = list[str](), set[str]()
    for parent, folders, files in os.walk(folder, followlinks=True):
        report(f"Listing {folder.name}", len(names), 0)
        if (real := os.path.realpath(parent)) in seen:  # a link that leads in a circle
            folders.clear()
            continue
        seen.add(real)
        shown = (name for name in folders if not name.startswith((".", "__")))
        folders[:] = natsorted(shown, alg=ns.IGNORECASE)
        prefix = "".join(f"{part}/" for part in Path(parent).relative_to(folder).parts)
        if prefix.count("/") >= depth:
            folders.clear()
        check_count(len(names) + len(files), folder.name)
        names += [prefix + n for n in natsorted(files, alg=ns.IGNORECASE) if n[0] != "."]
    return names


def check_count(count: int, name: str) -> None:
    if count > MAX_SAMPLES:
        raise StudioError(f"{name} is past the limit of {MAX_SAMPLES:,} samples.")
