"""Large photos are read several at a time, and at a small size for a glance."""

import threading
import warnings

import numpy as np
import pytest
from PIL import Image

from cnnstudio import Network, StudioError, read_dataset, read_input
from cnnstudio.data.sets import examples_for


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    for i in range(20):
        (tmp_path / "ab"[i % 2]).mkdir(exist_ok=True)
        coarse = Image.fromarray(rng.integers(256, size=(60, 80, 3), dtype=np.uint8))
        coarse.resize((800, 600)).save(tmp_path / "ab"[i % 2] / f"{i:02}.jpg")
    return tmp_path


def test_each_keeps_its_place_and_a_damaged_one_stops_nothing(folder):
    cut = folder / "a" / "06.jpg"
    cut.write_bytes(cut.read_bytes()[:5000])
    filters, threads = list(warnings.filters), threading.active_count()
    data, network = read_dataset(folder), Network((3, 12, 16))
    assert [name for name, _ in data.skipped] == ["a/06.jpg"]
    order = np.arange(len(data))[::-1]
    expected = [read_input(folder / data.names[i], network) for i in order]
    assert (
        examples_for(network, data).inputs(order) == np.reshape(expected, (19, 3, 12, 16))
    ).all()
    assert (warnings.filters, threading.active_count()) == (filters, threads)


def test_one_that_has_gone_is_named(folder):
    data = read_dataset(folder)
    (folder / "b" / "03.jpg").unlink()
    with pytest.raises(StudioError, match=r"03\.jpg"):
        examples_for(Network((3, 12, 16)), data).inputs(range(20))


def test_a_glance_is_the_same_picture_but_smaller(folder):
    data = read_dataset(folder)
    whole, glance = data.sample(0).values, data.sample(0, is_glance=True).values
    assert glance.shape == (3, 300, 400)
    assert np.abs(whole.reshape(3, 300, 2, 400, 2).mean((2, 4)) - glance).mean() < 0.02
