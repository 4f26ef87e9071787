"""Sound files, at their own rate and with all their channels."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_SOUND_VALUES
from cnnstudio.data.sample import Sample

# Those that only FFmpeg decodes. Each is held to its format: a playlist would open other files.
_FFMPEG_FORMATS = {".m4a": "mov", ".3gp": "mov", ".aac": "aac", ".weba": "matroska"}
SOUND_SUFFIXES = (
    ".wav",
    ".flac",
    ".ogg",
    ".oga",
    ".opus",
    ".mp3",
    ".aif",
    ".aiff",
    *_FFMPEG_FORMATS,
)
_UNKNOWN_LENGTH = 2**62  # libsndfile states at least this for a FLAC that was written as a stream

_BYTES_IN_MEMORY = 64_000_000
_VALUES_AT_ONCE = 1 << 20


def read_sound(path: Path, name: str) -> Sample:
    import soundfile

    with path.open("rb") as file:
        if form := _FFMPEG_FORMATS.get(path.suffix.lower()):
            return _by_ffmpeg(file, form, name)
        try:
            with soundfile.SoundFile(file) as sound:
                if not (sound.format == "FLAC" and sound.frames >= _UNKNOWN_LENGTH):
                    _check_length(sound.frames * sound.channels, name)
                    return _sample(_blocks(sound), float(sound.samplerate), name)
        except soundfile.SoundFileError:
            raise _damaged(name) from None
        file.seek(0)
        return _by_ffmpeg(file, "flac", name)


def _blocks(sound: Any) -> Iterator[Array]:
    dtype = "int16" if sound.subtype in ("PCM_16", "PCM_S8", "PCM_U8") else "float32"
    while len(block := sound.read(_VALUES_AT_ONCE // sound.channels, dtype, always_2d=True)):
        yield block


def _by_ffmpeg(file: BinaryIO, form: str, name: str) -> Sample:
    import av

    # Until version 19, which dropped the option, a tag that is not UTF-8 would stop it.
    is_strict = int(av.__version__.partition(".")[0]) < 19
    lenient: dict[str, Any] = {"metadata_errors": "ignore"} if is_strict else {}
    try:
        with av.open(file, "r", form, **lenient) as container:
            stream = container.streams.audio[0]
            codec = stream.codec_context
            interleaved = av.AudioResampler("flt", codec.layout, codec.rate)
            frames = (
                each for frame in container.decode(stream) for each in interleaved.resample(frame)
            )
            blocks = (frame.to_ndarray().reshape(frame.samples, -1) for frame in frames)
            return _sample(blocks, float(codec.rate), name)
    except (av.FFmpegError, IndexError, AttributeError):  # no sound, or none that it knows
        raise _damaged(name) from None


def _sample(blocks: Iterator[Array], rate: float, name: str) -> Sample:
    """Of (frames, channels) blocks. A long sound goes to a temporary file, to be paged in."""
    count, block = 0, np.zeros((0, 1))
    with tempfile.SpooledTemporaryFile(_BYTES_IN_MEMORY) as store:
        for block in blocks:
            _check_length(count := count + block.size, name)
            if block.dtype.kind == "f" and not np.isfinite(block).all():
                raise StudioError(f"{name} holds values that are not finite (NaN or infinity).")
            store.write(block.data)
        if not count:
            raise StudioError(f"{name} holds no sound.")
        store.seek(0)
        if count * block.itemsize > _BYTES_IN_MEMORY:
            values = np.asarray(np.memmap(store, block.dtype, "r"))
        else:
            values = np.frombuffer(store.read(), block.dtype)
    return Sample(name, values.reshape(-1, block.shape[1]).T, rate=rate, is_sound=True)


def _check_length(values: int, name: str) -> None:
    if values > MAX_SOUND_VALUES:
        raise StudioError(f"{name} is damaged, or past the limit of {MAX_SOUND_VALUES:,} values.")


def _damaged(name: str) -> StudioError:
    return StudioError(f"{name} is damaged, or is not WAV, FLAC, OGG, MP3 or M4A sound.")
