"""MATLAB's .mat files. They are parsed in a child process, since a damaged one can crash SciPy."""

import math
import subprocess
import sys
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.child import child_command, child_environment, crash_quietly, detached
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_ARRAY_BYTES
from cnnstudio.data.unpacking import check_size

_REFUSED = 2  # the child's status, when it has printed why


def matlab_arrays(path: Path) -> dict[str, Array]:
    """Its arrays of numbers or words, by name. A struct's fields are named struct.field."""
    check_size(path.stat().st_size, MAX_ARRAY_BYTES, path.name)
    with tempfile.TemporaryDirectory(prefix="cnnstudio-") as folder:
        copy = Path(folder) / "arrays.npz"
        child = subprocess.run(
            [*child_command(__name__), path, copy],
            env=child_environment(),
            capture_output=True,
            **detached(),
        )
        if child.returncode == _REFUSED:
            raise StudioError(child.stdout.decode(errors="replace"))
        if child.returncode:
            raise StudioError(f"{path.name} is damaged, or is not a MATLAB file.")
        with np.load(copy) as arrays:
            return {name: arrays[f"arr_{i}"] for i, name in enumerate(arrays["names"].tolist())}


def _convert(path: Path, copy: Path) -> None:
    from pymatreader import read_mat
    from scipy.io import whosmat

    with suppress(NotImplementedError):  # version 7.3, which states no sizes up front
        values = sum(math.prod(shape) for _, shape, _ in whosmat(path))
        check_size(values, MAX_ARRAY_BYTES, path.name)
    waiting = [pair for pair in read_mat(path).items() if not pair[0].startswith("__")]
    arrays = {}
    for name, value in waiting:
        if isinstance(value, dict):
            waiting += [(f"{name}.{field}", each) for field, each in value.items()]
            continue
        with suppress(ValueError):  # cells of unequal size
            if (array := np.asarray(value)).dtype.kind in "fiubU" and array.size > 1:
                arrays[name] = array
    np.savez(copy, *arrays.values(), names=np.array([*arrays], str))


if __name__ == "__main__":
    crash_quietly()
    try:
        _convert(Path(sys.argv[1]), Path(sys.argv[2]))
    except StudioError as error:
        sys.stdout.buffer.write(str(error).encode(errors="replace"))
        sys.exit(_REFUSED)
