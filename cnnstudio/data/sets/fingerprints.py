"""A number for each sample by which it is known again, whatever its number type or its file."""

import hashlib
from collections.abc import Sequence

import numpy as np

from cnnstudio.core.arrays import Array

ANCHOR = 16  # steps

_ANCHORS_APART = np.uint64(4)  # steps, on average
_ODD = np.uint64(0x9E3779B97F4A7C15)


def fingerprint(sample: Array) -> int:
    return int(fingerprints_of(sample[None])[0])


def fingerprints_of(batch: Array) -> Array:
    rows = batch.reshape(len(batch), -1)
    if rows.dtype == np.uint8:
        return _hashes(rows)
    rows = rows.astype(np.float32) + np.float32(0)  # which turns −0 into 0
    lowest, highest = rows.min(1), rows.max(1)
    found, is_plain = np.empty(len(rows), np.int64), np.ones(len(rows), bool)
    # A picture is the same one as bytes and as brightness from 0 to 1.
    if len(inside := np.flatnonzero((lowest >= 0) & (highest <= 255))):
        is_unit = (highest[inside] <= 1) & (batch.ndim == 4)
        scaled = rows[inside] * np.where(is_unit, 255, 1).astype(np.float32)[:, None]
        whole = np.rint(scaled)
        is_bytes = np.abs(scaled - whole).max(1) < 1e-4
        found[inside[is_bytes]] = _hashes(whole[is_bytes].astype(np.uint8))
        is_plain[inside[is_bytes]] = False
    found[is_plain] = _hashes(rows if is_plain.all() else rows[is_plain])
    return found


def _hashes(rows: Array) -> Array:
    sha = hashlib.sha1
    digests = [sha(row, usedforsecurity=False).digest()[:8] for row in np.ascontiguousarray(rows)]
    return np.frombuffer(b"".join(digests), "<i8")


def name_fingerprints(names: Sequence[str]) -> Array:
    return np.array(
        [fingerprint(np.frombuffer(f"group {n}".encode(), np.uint8)) for n in names], np.int64
    )


def anchors_in(recording: Array) -> tuple[Array, Array]:
    """The starts and fingerprints of some short stretches of a (channels, steps) recording.

    Their own values choose them, so a copy that is trimmed or goes on longer has the same ones.
    """
    steps, count = np.zeros(recording.shape[1], np.uint64), max(0, recording.shape[1] - ANCHOR + 1)
    for channel in recording:  # in whatever order
        steps += _mixed(np.asarray(channel + np.float32(0), np.float32).view(np.uint32))
    marks, changes = np.zeros(count, np.uint64), np.zeros(count, np.uint8)
    for offset in range(ANCHOR):
        marks = marks * _ODD + steps[offset : offset + count]
        changes += steps[offset : offset + count] != steps[:count]
    marks = _mixed(marks)
    # A flat stretch is the same in any recording.
    starts = np.flatnonzero((marks % _ANCHORS_APART == 0) & (changes >= 0.75 * ANCHOR))
    return starts, marks[starts].view(np.int64)


def _mixed(numbers: Array) -> Array:
    product = numbers.astype(np.uint64) * _ODD
    return np.asarray(product ^ (product >> np.uint64(29)))
