"""Small data sets in files, and the command's answers to them."""

import json
import wave

import numpy as np
import soundfile
from PIL import Image

from cnnstudio.cli import main


def table(path, rows, header="", delimiter=",", encoding="utf-8"):
    path.parent.mkdir(parents=True, exist_ok=True)
    cells = ([f"{c:.5f}" if isinstance(c, float) else str(c) for c in row] for row in rows)
    lines = [header] * bool(header) + [delimiter.join(row) for row in cells]
    path.write_bytes(("\n".join(lines) + "\n").encode(encoding))
    return path


def picture(path, pixels):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(np.asarray(pixels, np.uint8)).save(path)
    return path


def picture_folders(folder, pixels, labels):
    """In the order in which they are read, if the labels are sorted."""
    for number, (each, label) in enumerate(zip(pixels, labels, strict=True)):
        picture(folder / str(label) / f"{number:04}.png", each)
    return folder


def sound(path, seed=0, seconds=0.05):
    path.parent.mkdir(parents=True, exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        values = np.random.default_rng(seed).integers(-9000, 9000, round(8000 * seconds))
        file.writeframes(values.astype("<i2").tobytes())
    return path


def beep(first, last, rate=8000):
    """A fifth of a second that glides between two frequencies."""
    hertz = np.linspace(first, last, rate // 5)
    return 0.5 * np.sin(2 * np.pi * hertz.cumsum() / rate) * np.hanning(len(hertz))


def beeps(folder, classes, rate=8000):
    """Twelve WAV files for each class, whose two frequencies are given. Silence follows each."""
    rng = np.random.default_rng(0)
    for name, ends in classes.items():
        (folder / name).mkdir(parents=True)
        for i in range(12):
            wave = beep(*np.multiply(ends, rng.uniform(0.99, 1.01)), rate)
            soundfile.write(folder / name / f"{i}.wav", np.pad(wave, (0, rate // 10)), rate)
    return folder


def spots(count=120, side=16, colour=False, seed=0):
    """Small (0) and large (1) light spots, anywhere, as bytes with the channels last."""
    rng, labels = np.random.default_rng(seed), np.repeat([0, 1], count // 2)
    rows, columns = np.mgrid[:side, :side]
    places = rng.uniform(0.3 * side, 0.7 * side, (2, count, 1, 1))
    radii = side * np.where(labels, 0.25, 0.1)[:, None, None]
    grey = 230 * np.exp(-((np.hypot(rows - places[0], columns - places[1]) / radii) ** 4))
    pixels = grey[..., None] * [1, 0.6, 0.2] if colour else grey
    return (pixels + rng.uniform(0, 4, pixels.shape)).astype(np.uint8), labels


def walk(steps, channels=3, pace=0.2, seed=0):
    """A smooth recording, as (steps, channels)."""
    rng = np.random.default_rng(seed)
    phases = pace * np.arange(steps)[:, None] + rng.uniform(0, 6, channels)
    return np.sin(phases) + rng.normal(0, 0.05, (steps, channels))


def activities(names, steps=400, channels=3, seed=0):
    """The steps of one activity after another, each with its name."""
    parts = [walk(steps, channels, 0.1 * (i + 1), seed + i).tolist() for i in range(len(names))]
    return [(row, name) for part, name in zip(parts, names, strict=True) for row in part]


class Command:
    def __init__(self, capsys):
        self._capsys, self.out, self.err = capsys, "", ""

    def status(self, *arguments):
        self._capsys.readouterr()
        status = main(list(map(str, arguments)))
        self.out, self.err = self._capsys.readouterr()
        return status

    def __call__(self, *arguments):
        assert self.status(*arguments, "--json") == 0, self.err
        return json.loads(self.out)
