"""A number for each sample by which it is known again, whatever its number type or its file."""

import hashlib

import numpy as np

from cnnstudio.core.arrays import Array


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
