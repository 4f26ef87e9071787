"""The keyword spotter, from a WAV file to the right word, on a desk and on a Cortex-M4."""

from importlib.resources import files

import numpy as np
import pytest

from cnnstudio import load, quantize, read_dataset, read_input
from cnnstudio.core.int8.calibration import calibrated
from cnnstudio.data.bundled import WORDS
from cnnstudio.formats.c import footprint
from cnnstudio.learn.attribution import grad_cam, occlusion, saliency
from support.cortex_m4 import MISSING, run_on_cortex_m4

NOTHING = 10
emulated = pytest.mark.skipif(bool(MISSING), reason=f"needs {MISSING}")


@pytest.fixture(scope="module")
def network():
    return load("keywords")


@pytest.fixture(scope="module")
def spoken(network):
    """By a synthesiser, which it was not trained on."""
    folder = files("cnnstudio_assets") / "data" / "words"
    return np.concatenate([read_input(folder / f"{word}.wav", network) for word in WORDS])


def noise(count):
    return np.random.default_rng(0).normal(size=(count, 1, 8000)).astype(np.float32)


def test_it_hears_a_word_at_any_level_at_any_time_and_over_noise(network, spoken):
    for heard in (
        spoken,
        spoken / 100,
        np.roll(spoken, -1500, 2),
        np.roll(spoken, 1500, 2),
        spoken + noise(10) / 300,
    ):
        assert (network(heard).argmax(1) == range(10)).sum() >= 8


def test_silence_and_noise_are_nothing(network):
    levels = np.float32([0, 1e-5, 1e-3, 0.1]).reshape(-1, 1, 1)
    hum = 0.01 * np.sin(2 * np.pi * 100 * np.arange(8000) / 8000)
    for heard in (noise(4) * levels, noise(4).cumsum(2) * levels / 50, noise(4) * levels + hum):
        assert (network(heard)[:, NOTHING] > 0.9).all()


@pytest.mark.parametrize("explain", [saliency, grad_cam, occlusion])
def test_the_reason_for_an_answer_moves_with_the_word(network, spoken, explain):
    early, late = (
        np.average(range(8000), weights=explain(network.trace(np.roll(spoken[2], by)), 2).clip(0))
        for by in (-1280, 2560)
    )
    assert early < 3200 and late > 4400


def test_as_int8_it_fits_a_small_microcontroller(network):
    found = footprint(network, int8=True)
    assert found.ram_bytes <= 64 * 1024 and found.weight_bytes + found.code_bytes <= 256 * 1024


@emulated
def test_a_wav_comes_out_of_a_cortex_m4_as_the_right_word(network, spoken, tmp_path):
    int8 = calibrated(network, [spoken[:5], noise(2)])
    heard = np.concatenate([spoken[[7, 9]], noise(1) / 1000])
    (result,) = run_on_cortex_m4([(int8, heard)], tmp_path)
    assert int8.is_int8 and [int8.classes[i] for i in result.outputs.argmax(1)] == [
        "7",
        "9",
        "nothing",
    ]
    assert result.instructions == pytest.approx(footprint(int8).instructions, rel=0.25)


@emulated
def test_so_do_real_recordings(network, shared, tmp_path):
    folder = shared / "spoken-digits"
    int8 = quantize(network, read_dataset(folder)).network
    paths = sorted(folder.glob("*.wav"))[::13]
    heard = np.concatenate([read_input(path, network)[:1] for path in paths])
    (result,) = run_on_cortex_m4([(int8, heard)], tmp_path)
    assert result.outputs.argmax(1).tolist() == [int(path.name[0]) for path in paths]
