import numpy as np
import pytest

from cnnstudio import Network, StudioError
from cnnstudio.insight.kernels import PRESETS, frequency_response, preset, reinitialised
from cnnstudio_layers import BatchNorm, Conv


@pytest.mark.parametrize(
    ("name", "numbers"),
    [
        ("Sobel across", [[-1, 0, 1], [-2, 0, 2], [-1, 0, 1]]),
        ("Sobel down", [[-1, -2, -1], [0, 0, 0], [1, 2, 1]]),
        ("sharpen", [[0, -1, 0], [-1, 5, -1], [0, -1, 0]]),
        ("edge", [[0, -1, 0], [-1, 4, -1], [0, -1, 0]]),
        ("spike", [[-1, -1, -1], [-1, 8, -1], [-1, -1, -1]]),
        ("edge", [-1, 0, 1]),
        ("spike", [-1, 2, -1]),
        ("sharpen", [-1, 3, -1]),
    ],
)
def test_presets_have_the_textbook_numbers(name, numbers):
    assert preset(name, np.shape(numbers)).tolist() == numbers


@pytest.mark.parametrize("name", PRESETS)
@pytest.mark.parametrize("size", [(1,), (2,), (2001,), (1, 1), (1, 5), (4, 7)])
def test_a_preset_of_any_size_keeps_or_removes_a_flat_input(name, size):
    kernel = preset(name, size)
    assert kernel.shape == size
    assert kernel.sum() == pytest.approx(int(name in ("blur", "sharpen", "identity")), abs=1e-5)


@pytest.mark.parametrize("dilation", [1, 3, 50_000])
def test_the_gain_is_what_the_kernel_does_to_a_tone(dilation):
    kernel = np.random.default_rng(0).normal(size=5)
    frequencies, gains = frequency_response(kernel, dilation, 8000)
    tones = np.exp(2j * np.pi * np.outer(frequencies / 8000, np.arange(5) * dilation))
    assert frequencies[[0, -1]].tolist() == [0, 4000]
    np.testing.assert_allclose(gains, abs(tones @ kernel), atol=1e-6)


def test_reinitialising_follows_the_scheme_and_the_seed():
    fresh = Network((8, 9, 9), [Conv(filters=32), BatchNorm()], seed=4)
    edited = fresh.with_weights(1, bias=np.ones(32)).with_weights(2, scale=np.zeros(32))
    assert reinitialised(edited, None, "default", 4) == fresh
    assert reinitialised(edited, None, "default", 5) != fresh
    assert reinitialised(edited, 1, "he", 0).block(2).weights is edited.block(2).weights
    spreads = {"he": (2 / 72) ** 0.5, "glorot": (2 / 360) ** 0.5, "normal": 1, "zeros": 0}
    for scheme, spread in spreads.items():
        network = reinitialised(edited, None, scheme, 1)
        assert network.block(1).weights["kernel"].std() == pytest.approx(spread, rel=0.05)
        assert network.block(2).weights == fresh.block(2).weights
    with pytest.raises(StudioError, match="seed"):
        reinitialised(fresh, None, "he", -1)
