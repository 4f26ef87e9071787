"""Recordings in an ordinary folder: a subfolder a class, and files such as take3_0001.jpg."""

import csv
import io
import re
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.atomic import replacing
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.live.stream import LOWEST_SOUND_RATE, joined
from cnnstudio.data.names import listed, name_key
from cnnstudio.data.recording import length_of, window_length
from cnnstudio.data.sample import Sample

_FILE = re.compile(r"take(\d+)_\d+\.\w+")
_FORBIDDEN = re.compile(r'[/\\:*?"<>|\x00-\x1f]')
_RESERVED = re.compile(r"(?i)(con|prn|aux|nul|com\d|lpt\d)(\..*)?|\..*|.*\.|__MACOSX")
_LONGEST_NAME = 60
_BETWEEN_PICTURES = 0.125  # seconds
_LARGEST_SIDE = 640
_FEWEST_LINES = 16
_CLIPS_A_WINDOW = 4

Takes = dict[str, Counter[int]]  # for each class, the number of files in each of its takes


def takes_in(folder: Path) -> Takes:
    takes: Takes = {}
    for path in sorted(folder.glob("*/take*")):
        if found := _FILE.fullmatch(path.name):
            takes.setdefault(path.parent.name, Counter())[int(found[1])] += 1
    return takes


def advice_on(takes: Takes) -> str:
    """What is still to be recorded; empty if nothing is."""
    if len(takes) < 2:
        return "Name each class, and hold its button while you show it. Record two or more classes."
    if single := [name for name, own in takes.items() if len(own) < 2]:
        return (
            f"Record another take of {listed(single)}, a little differently. Whole takes are held "
            "back for validation, so a class with only one can be learned but not checked."
        )
    return ""


def class_folder(folder: Path, name: str) -> Path:
    """The name must do for a folder on every system, since it is the label."""
    if not (name := name.strip()):
        raise StudioError("Give the class a name first.")
    if found := _FORBIDDEN.search(name):
        raise StudioError(f"A class is a folder, so its name cannot hold {found[0]!r}.")
    if _RESERVED.fullmatch(name) or len(name) > _LONGEST_NAME:
        raise StudioError(f"A class is a folder, and a folder cannot be called {name!r}.")
    same = (each for each in takes_in(folder) if name_key(each) == name_key(name))
    return folder / next(same, name)


class Take:
    """One press of a record button. Each file is one sample, and is written at once."""

    def __init__(self, folder: Path, name: str, spec: InputSpec) -> None:
        self.folder, self._spec = class_folder(folder, name), spec
        self.number = 1 + max((max(own) for own in takes_in(folder).values()), default=0)
        self.count = 0
        self.needed = "more time"  # for one file
        self._rest: Sample | None = None
        self._due = -np.inf

    def add(self, piece: Sample, time: float) -> None:
        """A picture, or the next piece of a signal. `time` is in seconds."""
        if piece.values.ndim == 3:
            if time >= self._due:
                self._due = time + _BETWEEN_PICTURES
                self._write("jpg", _jpeg(piece))
            return
        rest, length = joined(self._rest, piece), self._clip_length(piece)
        self.needed = f"{length / piece.rate:.2g} s" if piece.rate else f"{length:,} lines"
        while length_of(rest) >= length:
            clip = replace(rest, values=rest.values[:, :length])
            self._write(*(("wav", _wav(clip)) if clip.is_sound else ("csv", _csv(clip))))
            rest = replace(rest, values=rest.values[:, max(1, length // _CLIPS_A_WINDOW) :])
        self._rest = rest

    def _clip_length(self, piece: Sample) -> int:
        """The network's own window, unless that was made for something else."""
        if piece.rate and (self._spec.sample_rate or 0) < LOWEST_SOUND_RATE:
            return round(piece.rate)
        return max(_FEWEST_LINES, window_length(piece, self._spec))

    def _write(self, suffix: str, data: bytes) -> None:
        self.folder.mkdir(parents=True, exist_ok=True)
        with replacing(self.folder / f"take{self.number}_{self.count + 1:04}.{suffix}") as file:
            file.write(data)
        self.count += 1


def _jpeg(picture: Sample) -> bytes:
    from PIL import Image

    image = Image.fromarray(np.rint(picture.values * 255).astype(np.uint8).transpose(1, 2, 0))
    image.thumbnail((_LARGEST_SIDE, _LARGEST_SIDE))
    image.save(file := io.BytesIO(), "JPEG", quality=92)
    return file.getvalue()


def _wav(sound: Sample) -> bytes:
    import soundfile

    soundfile.write(file := io.BytesIO(), sound.values.T, round(sound.rate or 1), format="WAV")
    return file.getvalue()


def _csv(signal: Sample) -> bytes:
    csv.writer(text := io.StringIO()).writerows([signal.channel_names, *signal.values.T])
    return text.getvalue().encode()
