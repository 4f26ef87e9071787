"""A network's first run, and a later one from new weights, are a fair comparison."""

import numpy as np
from PIL import Image

from cnnstudio import Network, read_dataset, train
from cnnstudio_layers import Dense, Flatten, Softmax


def test_a_first_run_prepares_photos_as_a_run_that_is_reset_does(tmp_path):
    rng = np.random.default_rng(0)
    for name, least in (("dark", 0), ("light", 130)):
        (tmp_path / name).mkdir()
        for index in range(12):
            pixels = rng.integers(least, least + 120, (8, 8), np.uint8)
            Image.fromarray(pixels).save(tmp_path / name / f"{index}.png")
    new = Network((1, 8, 8), [Flatten(), Dense(units=2), Softmax()]).with_input(invert="auto")
    first, again = (
        train(new, read_dataset(tmp_path), epochs=1, reset=reset).network for reset in (False, True)
    )
    assert first.input.invert == "no"
    assert first.input == again.input
