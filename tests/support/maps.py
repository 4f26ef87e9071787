"""Pictures with masks."""

import numpy as np
from PIL import Image


def boxes(count, seed=0):
    """16×16 noisy bytes with a grey box and a light one, and masks of 0, 1 and 2."""
    rng = np.random.default_rng(seed)
    masks = np.zeros((count, 16, 16), np.uint8)
    for mask in masks:
        for code in (1, 2):
            top, left = rng.integers(1, 10, 2)
            mask[top : top + 5, left : left + 4] = code
    return (masks * 90 + rng.integers(0, 60, masks.shape)).astype(np.uint8), masks


def write(folder, pattern, pictures):
    for number, pixels in enumerate(pictures):
        path = folder / pattern.format(number)
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(path)
