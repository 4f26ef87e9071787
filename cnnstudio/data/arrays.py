"""NumPy's .npy files, and arrays laid out as a network takes them."""

import io
import math
import tokenize

import numpy as np
from numpy.lib import format as npy

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError


def npy_bytes(values: Array) -> bytes:
    buffer = io.BytesIO()
    np.save(buffer, np.asarray(values, order="C"))
    return buffer.getvalue()


def parse_npy(data: bytes, name: str) -> Array:
    """Unlike `np.load`, holds the header to the bytes that follow before allocating anything."""
    stream = io.BytesIO(data)
    try:
        is_first_version = npy.read_magic(stream) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first_version else npy.read_array_header_2_0
        shape, fortran_order, dtype = read_header(stream)
    except (ValueError, SyntaxError, TypeError, tokenize.TokenError):
        raise StudioError(f"{name} is not a NumPy array file.") from None
    if dtype.kind not in "fiub":
        raise StudioError(f"{name} holds {dtype.name} values, where real numbers are needed.")
    if min(shape, default=0) < 0 or math.prod(shape) * dtype.itemsize != len(data) - stream.tell():
        raise StudioError(
            f"{name} is damaged: its header promises {shape_text(shape)} values, which is not "
            "what it holds."
        )
    values = np.frombuffer(data, dtype, offset=stream.tell())
    return values.reshape(shape, order="F" if fortran_order else "C")


def batch_of(values: Array, shape: Shape) -> Array | None:
    """One sample or many as (batch, *shape), if they are laid out in any of the usual ways."""
    channels_last = (*shape[1:], shape[0])
    layouts = [shape, channels_last, *([shape[1:]] if shape[0] == 1 and shape[1:] else [])]
    for has_batch in (False, True):
        for layout in layouts:
            if values.shape[has_batch:] == layout:
                batch = values.reshape(-1, *layout)
                turned = layout is channels_last
                return np.moveaxis(batch, -1, 1) if turned else batch.reshape(-1, *shape)
    return None
