"""Spoken digits from a speaker who was never heard: train on five, and test on the sixth.

    python benchmarks/keywords.py RECORDINGS [--model starter|keywords] [--only SPEAKER ...]

RECORDINGS is the folder or the zip of the Free Spoken Digit Dataset. Every setting is the default.
"""

import argparse
import shutil
import tempfile
import time
from pathlib import Path

import numpy as np

from cnnstudio import load, read_dataset, starting_network, train


def accuracy_on(speaker: str, recordings: list[Path], model: str) -> float:
    with tempfile.TemporaryDirectory() as name:
        heard, unheard = Path(name, "heard"), Path(name, "unheard")
        for path in recordings:
            digit, who, _ = path.name.split("_")
            folder = (unheard if who == speaker else heard) / digit
            folder.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder)
        data = read_dataset(heard)
        network = starting_network(data) if model == "starter" else load(model)
        return train(network, data, test=unheard, reset=True).test_accuracy


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("recordings", type=Path)
    parser.add_argument("--model", choices=("starter", "keywords"), default="keywords")
    parser.add_argument("--only", nargs="+", metavar="SPEAKER")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as unpacked:
        if (folder := options.recordings).is_file():
            shutil.unpack_archive(folder, folder := Path(unpacked))
        recordings, scores = sorted(folder.rglob("[0-9]_*_*.wav")), []
        for speaker in options.only or sorted({path.name.split("_")[1] for path in recordings}):
            began = time.perf_counter()
            scores.append(accuracy_on(speaker, recordings, options.model))
            print(f"{speaker}: {scores[-1]:.1%} in {time.perf_counter() - began:.0f} s", flush=True)
    print(f"mean: {np.mean(scores):.1%}")


if __name__ == "__main__":
    main()
