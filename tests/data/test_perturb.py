import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnnstudio import InputSpec
from cnnstudio.data.generated import generated_inputs
from cnnstudio.data.perturb import Perturbation, perturbed, shifted
from cnnstudio.data.prepare import prepare


def changed(values, black=0, **options):
    values = np.asarray(values, np.float32)
    return perturbed(values, Perturbation(**options), InputSpec(shape=values.shape, black=black))


def patterns(shape, **options):
    spec = InputSpec(shape=shape, **options)
    return {sample.name: prepare(sample, spec) for sample in generated_inputs(spec)}


def test_no_change_gives_the_same_object():
    image, signal = np.ones((1, 4, 4), np.float32), np.ones((1, 4), np.float32)
    assert changed(image) is image
    assert changed(signal, rotation=30, shift_down=2) is signal


def test_a_shift_fills_with_the_background():
    assert changed([[5, 9, 5, 5]], shift=2).tolist() == [[5, 5, 5, 9]]
    assert changed([0, 9, 0], shift=-1).tolist() == [9, 0, 0]
    image = np.ones((1, 4, 4))
    image[0, 1, 1] = 0
    assert np.argwhere(changed(image, shift=2, shift_down=-1) != 1).tolist() == [[0, 0, 3]]


def test_each_sample_of_a_batch_moves_by_its_own_offsets():
    rng = np.random.default_rng(0)
    batch, offsets = rng.random((30, 2, 4, 5)), rng.integers(-6, 7, (30, 2))
    for (n, c, row, column), value in np.ndenumerate(shifted(batch, offsets, (7, 8))):
        y, x = (row, column) - offsets[n]
        assert value == (batch[n, c, y, x] if 0 <= y < 4 and 0 <= x < 5 else 7 + c)


def test_rotation_is_clockwise_and_adds_no_corners():
    image = np.random.default_rng(0).random((3, 6, 6))
    assert_allclose(changed(image, rotation=90), np.rot90(image, -1, (1, 2)), atol=1e-6)
    assert_allclose(changed(np.full((1, 5, 9), 0.7), rotation=30), 0.7, atol=1e-6)


def test_gain_leaves_black_alone():
    assert changed([[[-1, 0]]], black=-1, gain=2).tolist() == [[[-1, 1]]]
    assert changed([[-1, 3]], gain=2).tolist() == [[-2, 6]]


def test_noise_is_one_pattern_scaled_to_the_samples_range():
    ramp = np.linspace(0, 50, 5000)[None]
    weak, strong = (changed(ramp, noise=share) - ramp for share in (0.1, 0.2))
    assert weak.std() == pytest.approx(5, rel=0.05)
    assert_allclose(strong, 2 * weak, atol=1e-4)


@pytest.mark.parametrize("shape", [(16,), (3, 16), (1, 28, 28), (3, 9, 20)])
def test_the_generated_inputs_fit_and_all_differ(shape):
    made = patterns(shape)
    assert list(made) == ["impulse", "step", "sine", "chirp", "edges", "checkerboard"]
    assert all(values.shape == shape and np.ptp(values) > 0.9 for values in made.values())
    assert len({values.tobytes() for values in made.values()}) == 6


def test_generated_signals_are_what_they_are_called():
    made = {name: values[0] for name, values in patterns((1, 256)).items()}
    assert_allclose(np.cumsum(made["impulse"]), made["step"])
    assert np.flatnonzero(np.abs(np.fft.rfft(made["sine"])) > 0.01).tolist() == [4]
    assert (np.diff(np.abs(np.fft.rfft(made["chirp"].reshape(4, 64))).argmax(1)) > 0).all()


def test_generated_images_take_the_value_range_but_are_not_moved_or_inverted():
    impulse = patterns((1, 5, 5), centre=True, invert="yes", white=255)["impulse"]
    assert impulse.sum() == impulse[0, 2, 2] == 255
