import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnnstudio import StudioError
from cnnstudio.data.bundled import digits
from cnnstudio.data.perturb import rotated
from cnnstudio.learn.augment import are_centred_figures, augmented, check_augmentation, warped
from cnnstudio.learn.settings import Settings


def changed(batch, **settings):
    result = augmented(batch, Settings(**settings), np.random.default_rng(0))
    assert (result.shape, result.dtype) == (batch.shape, np.float32)
    return result


def spikes(rest=0):
    batch = np.full((200, 1, 20), rest, np.float32)
    batch[..., 5] += 2
    return batch


def test_each_sample_gets_its_own_shift_and_no_new_edge():
    moved = changed(spikes(rest=7), shift=2)
    assert set(moved.argmax(2).ravel()) == {3, 4, 5, 6, 7}
    assert moved.min() == 7


def test_about_half_are_flipped():
    places = changed(spikes(), flip=True).argmax(2).ravel()
    assert set(places) == {5, 14}
    assert 80 < (places == 5).sum() < 120


def test_noise_follows_the_range_of_the_sample():
    assert (changed(spikes(), noise=0.1) - spikes()).std() == pytest.approx(0.2, rel=0.05)


def test_turning_agrees_with_pillow():
    images = np.zeros((2, 3, 15, 12), np.float32) + 0.5
    images[:, :, 3:-3, 3:-3] = np.random.default_rng(0).random((2, 3, 9, 6))
    turned = warped(images, np.ones(2), np.radians([30, -70]))
    for image, ours, degrees in zip(images, turned, (30, -70), strict=True):
        assert_allclose(ours, rotated(image, degrees, np.full(3, 0.5)), atol=1e-4)


def test_zooming_changes_a_figures_area():
    images = np.zeros((50, 1, 24, 24), np.float32)
    images[..., 8:16, 8:16] = 1
    sides = np.sqrt(changed(images, zoom=0.5).sum((1, 2, 3)))
    assert 3.5 < sides.min() < 5
    assert 11 < sides.max() < 12.5


def test_handwriting_counts_as_centred_unless_its_place_tells_the_class():
    images, labels = digits()
    images, labels = images[::10].reshape(-1, 1, 28, 28).astype(np.float32), labels[::10]
    assert are_centred_figures(images, labels)
    moved = np.arange(len(images)) % 2
    images[moved == 1] = np.roll(images[moved == 1], 1, -1)
    assert not are_centred_figures(images, moved)


def test_dots_whose_place_is_the_class_do_not_count_as_centred():
    images, labels = np.zeros((40, 1, 28, 28), np.float32), np.arange(40) % 2
    images[np.arange(40), 0, 14, 13 + labels] = 1
    assert not are_centred_figures(images, labels)


@pytest.mark.parametrize(
    ("settings", "shape"), [({"flip": True}, (4,)), ({"zoom": 0.1}, (1, 9)), ({"shift": 9}, (1, 9))]
)
def test_a_change_that_makes_no_sense_for_the_input_is_refused(settings, shape):
    with pytest.raises(StudioError):
        check_augmentation(Settings(**settings), shape)
