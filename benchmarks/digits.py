"""How well digit readers do on MNIST's test digits, on those moved about, and on drawings.

python benchmarks/digits.py T10K_IMAGES_FILE [MODEL...]
"""

import sys
from pathlib import Path

import numpy as np

from cnnstudio import load, read_dataset
from cnnstudio.core.handwriting.masks import bounds
from cnnstudio.core.resizing import resized
from cnnstudio.data.sets import examples_for

sys.path.insert(0, str(Path(__file__).resolve().parents[1] / "tests"))
from support.drawings import PLACES, share_read

READERS = ["lenet", "tiny-resnet", "classic", "tiny-digits"]
CORNERS = [place for place in PLACES if place != "middle"]
MOVED = 2000


def moved(digit, height, place):
    """MNIST's box is 20 cells high. In a corner, one cell is left free."""
    ink = digit[0][bounds(digit[0] > 0)]
    small = resized(ink[None], *(max(1, round(n * height / 20)) for n in ink.shape))
    room = np.subtract(digit.shape[1:], small.shape[1:])
    before = np.rint(1 + (room - 2) * PLACES[place]).astype(int)
    return np.pad(small, [(0, 0), *zip(before, room - before, strict=True)])


def main(images: str, *models: str) -> None:
    data = read_dataset(images)
    for model in models or READERS:
        network, rng = load(model), np.random.default_rng(1)
        examples = examples_for(network, data)
        x, y = examples.inputs(np.arange(len(data))), examples.targets
        print(f"{model}: {np.mean(network(x).argmax(1) == y):.2%} of {len(y):,} test digits")
        print(f"  {'cells high':20}{'middle':>8}{'corners':>9}")
        for height in (20, 14, 10):
            shares = []
            for places in (["middle"], CORNERS):
                batch = [moved(x[i], height, places[i % len(places)]) for i in range(MOVED)]
                shares.append(np.mean(network(batch).argmax(1) == y[:MOVED]))
            print(f"  test digits, {height:<7}{shares[0]:8.1%}{shares[1]:9.1%}")
        for height in (26, 20, 14, 12, 10):
            middle = share_read(network, height, ["middle"], 20, rng)
            corners = share_read(network, height, CORNERS, 5, rng)
            print(f"  drawn, {height:<13}{middle:8.1%}{corners:9.1%}")


if __name__ == "__main__":
    main(*sys.argv[1:])
