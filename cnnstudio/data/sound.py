"""Sound files, at their own rate and with all their channels."""

import tempfile
from pathlib import Path
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_SOUND_VALUES
from cnnstudio.data.sample import Sample

SOUND_SUFFIXES = (".wav", ".flac", ".ogg", ".oga", ".opus", ".mp3", ".aif", ".aiff")

_BYTES_IN_MEMORY = 64_000_000
_VALUES_AT_ONCE = 1 << 20


def read_sound(path: Path, name: str) -> Sample:
    import soundfile

    try:
        with path.open("rb") as file, soundfile.SoundFile(file) as sound:
            values = _decoded(sound, name)
            return Sample(name, values.T, rate=float(sound.samplerate), is_sound=True)
    except soundfile.SoundFileError:
        raise StudioError(f"{name} is damaged, or is not WAV, FLAC, OGG or MP3 sound.") from None


def _decoded(sound: Any, name: str) -> Array:
    """(frames, channels). A long sound goes to a temporary file, to be paged in as it is used."""
    if sound.frames * sound.channels > MAX_SOUND_VALUES:
        raise StudioError(f"{name} is damaged, or past the limit of {MAX_SOUND_VALUES:,} values.")
    dtype = "int16" if sound.subtype in ("PCM_16", "PCM_S8", "PCM_U8") else "float32"
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as store:
        while len(block := sound.read(_VALUES_AT_ONCE // sound.channels, dtype)):
            if dtype == "float32" and not np.isfinite(block).all():
                raise StudioError(f"{name} holds values that are not finite (NaN or infinity).")
            store.write(block.data)
        size = store.tell()
        if not size:
            raise StudioError(f"{name} holds no sound.")
        store.seek(0)
        if size > _BYTES_IN_MEMORY:
            return np.asarray(np.memmap(store, dtype, "r")).reshape(-1, sound.channels)
        return np.frombuffer(store.read(), dtype).reshape(-1, sound.channels)
