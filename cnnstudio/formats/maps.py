"""Every block's output as one .npz file."""

import os
import zipfile
from collections.abc import Mapping

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.atomic import replacing


def save_maps(maps: Mapping[str, Array], path: str | os.PathLike[str]) -> None:
    # `np.savez` takes the names as keywords, and so would misread a block named "file".
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        for name, values in maps.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, np.ascontiguousarray(values))
