"""The example `fcn`, trained on three UCR/UEA sets, against its published test accuracies.

python benchmarks/fcn.py FOLDER_OF_SETS [SEED...]

Each set has its official split. The last epoch's weights are tested, so no score chooses them.
"""

import math
import sys
import time
from pathlib import Path

from cnnstudio import load, read_dataset, train

# Ismail Fawaz et al., "Deep learning for time series classification: a review", 2019
PUBLISHED = {"GunPoint": 1.0, "Coffee": 1.0, "JapaneseVowels": 0.993}
ALLOWED_GAP = 0.02
SETTINGS = {"batch_size": 8, "learning_rate": 0.001, "validation": 0, "reset": True}
# A tiny set has few steps an epoch, and its training loss is still high after 50 of them.
FEWEST_EPOCHS, FEWEST_STEPS = 50, 600


def main(folder: str, *seeds: str) -> bool:
    gaps = []
    for name, published in PUBLISHED.items():
        paths = (min(Path(folder, name).glob(f"*_{part}.*")) for part in ("TRAIN", "TEST"))
        data, test = map(read_dataset, paths)
        epochs = max(FEWEST_EPOCHS, FEWEST_STEPS // math.ceil(len(data) / SETTINGS["batch_size"]))
        for seed in map(int, seeds or [0]):
            began = time.process_time()
            result = train(load("fcn"), data, test=test, epochs=epochs, seed=seed, **SETTINGS)
            print(
                f"{name}, seed {seed}: {result.test_accuracy:.1%} (published: {published:.1%}), "
                f"{len(result.history)} epochs, {time.process_time() - began:.0f} s of CPU time",
                flush=True,
            )
            gaps.append(published - result.test_accuracy)
    return round(max(gaps), 6) <= ALLOWED_GAP


if __name__ == "__main__":
    sys.exit(0 if main(*sys.argv[1:]) else "An accuracy is more than 2 points short.")
