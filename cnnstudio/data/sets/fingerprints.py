"""A number for each sample by which it is known again, whatever its number type or its file."""

from collections.abc import Sequence

import numpy as np
from xxhash import xxh3_64_intdigest

from cnnstudio.core.arrays import Array

ANCHOR = 16  # steps

_PROBED = 16  # values, which show that most samples are no bytes
_ANCHORS_APART = np.uint64(4)  # steps, on average
_ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprint(sample: Array) -> int:
    return int(fingerprints_of(sample[None])[0])


def fingerprints_of(batch: Array) -> Array:
    rows = batch.reshape(len(batch), -1)
    if rows.dtype == np.uint8:
        return _hashes(rows)
    rows = np.add(rows, 0, dtype=np.float32)  # which turns −0 into 0
    found = _hashes(rows)
    # A picture is the same one as bytes and as brightness from 0 to 1.
    some = rows[:, :: rows.shape[1] // _PROBED + 1]
    for scale in (1, 255) if batch.ndim == 4 else (1,):
        places = np.flatnonzero(_are_bytes(some * np.float32(scale)))
        scaled = rows[places] * np.float32(scale)
        are_bytes = _are_bytes(scaled)
        found[places[are_bytes]] = _hashes(np.rint(scaled[are_bytes]).astype(np.uint8))
    return found


def _are_bytes(rows: Array) -> Array:
    whole = np.rint(rows).clip(0, 255)
    return np.asarray((np.abs(rows - whole) <= 1e-6 * whole).all(1))


def _hashes(rows: Array) -> Array:
    digests = map(xxh3_64_intdigest, np.ascontiguousarray(rows))
    return np.fromiter(digests, np.uint64, len(rows)).view(np.int64)


def name_fingerprints(names: Sequence[str]) -> Array:
    return np.array(
        [fingerprint(np.frombuffer(f"group {n}".encode(), np.uint8)) for n in names], np.int64
    )


def anchors_in(recording: Array) -> tuple[Array, Array]:
    """The starts and fingerprints of some short stretches of a (channels, steps) recording.

    A rolling hash picks them, so a copy that is trimmed or goes on longer has the same ones.
    """
    steps, count = np.zeros(recording.shape[1], np.uint64), max(0, recording.shape[1] - ANCHOR + 1)
    for channel in recording:  # in whatever order
        steps += _mixed(np.asarray(channel + np.float32(0), np.float32).view(np.uint32))
    hashes, changes = np.zeros(count, np.uint64), np.zeros(count, np.uint8)
    for offset in range(ANCHOR):
        hashes = hashes * _ODD + steps[offset : offset + count]
        changes += steps[offset : offset + count] != steps[:count]
    hashes = _mixed(hashes)
    # A flat stretch is the same in any recording.
    starts = np.flatnonzero((hashes % _ANCHORS_APART == 0) & (changes >= 0.75 * ANCHOR))
    return starts, hashes[starts].view(np.int64)


def _mixed(numbers: Array) -> Array:
    product = numbers.astype(np.uint64) * _ODD
    return np.asarray(product ^ (product >> np.uint64(29)))
