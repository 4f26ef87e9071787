import io

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cnnstudio import InputSpec, load
from cnnstudio.core.handwriting.masks import bounds, dilated, extent, labelled
from cnnstudio.data.bundled import digits
from cnnstudio.data.images import read_picture
from cnnstudio.data.prepare import prepare, prepared
from cnnstudio.data.sample import Sample
from support import photos

SPEC = InputSpec(shape=(1, 28, 28), invert="auto", centre=True, arrays="pixels")


def nearest_label(values):
    """The label of the most similar bundled digit, leaving out the ten that are photographed."""
    pixels, labels = (array[10:] for array in digits())
    rows = pixels.reshape(len(pixels), -1).astype(np.float32)
    return labels[(rows @ values.ravel() / np.linalg.norm(rows, axis=1)).argmax()]


def picture(values):
    return Sample("digit", np.asarray(values, np.float32)[None], "picture")


def test_photos_are_read_with_centre_and_not_without():
    rng, right, right_without = np.random.default_rng(0), 0, 0
    for digit, scene in enumerate(photos.SCENES):
        for mark in (photos.from_mnist(digits()[0][digit]), photos.from_strokes(digit, rng)):
            photo = photos.photo(mark, scene, rng)
            right += nearest_label(prepare(photo, SPEC)) == digit
            right_without += nearest_label(prepare(photo, SPEC.with_options(centre=False))) == digit
    assert right >= 17
    assert right_without <= 8


@pytest.mark.parametrize("scene", photos.SCENES)
def test_the_scene_leaves_no_trace(scene):
    rng = np.random.default_rng(1)
    mark = photos.from_strokes(3, rng)
    clean, found = (
        prepare(picture(np.asarray(mark) / 255), SPEC),
        prepare(photos.photo(mark, scene, rng), SPEC),
    )
    assert np.corrcoef(clean.ravel(), found.ravel())[0, 1] > 0.75
    assert extent(found[0] > 0) == 20
    for profile in (found[0].sum(0), found[0].sum(1)):
        assert np.average(np.arange(28), weights=profile) == pytest.approx(14, abs=0.51)


@pytest.mark.parametrize("scene", photos.SCENES)
def test_blank_paper_stays_blank(scene):
    values, done = prepared(photos.photo(None, scene, np.random.default_rng(2)), SPEC)
    assert not values.any()
    assert "no ink found" in done


@pytest.mark.parametrize("inverted", [False, True])
def test_an_mnist_digit_comes_through_unchanged(inverted):
    for pixels in digits()[0][:40]:
        file = io.BytesIO()
        Image.fromarray(255 - pixels if inverted else pixels).save(file, "PNG")
        values, done = prepared(read_picture(file, "digit"), SPEC)
        assert_allclose(values[0], pixels / 255, atol=1e-6)
        assert done == ["inverted"] * inverted


def test_what_was_done_is_told():
    rng = np.random.default_rng(0)
    photo = photos.photo(photos.from_strokes(2, rng), "plain", rng)
    height, width = photo.full_size
    steps = ["made grey", "paper removed", "thickened", "centred", "inverted"]
    assert prepared(photo, SPEC)[1] == [*steps, f"scaled from {width}×{height}"]
    assert_allclose(
        prepare(photo, SPEC.with_options(invert="no")), 1 - prepare(photo, SPEC), atol=1e-6
    )


def test_the_bar_of_a_closely_cropped_seven_is_not_a_ruled_line():
    mark = np.asarray(photos.from_strokes(7, np.random.default_rng(0), 6)) / 255
    whole, cropped = (prepare(picture(1 - m), SPEC) for m in (mark, mark[bounds(mark > 0, 5)]))
    assert np.corrcoef(whole.ravel(), cropped.ravel())[0, 1] > 0.85


def test_a_drawing_stays_where_it_was_drawn():
    values = np.zeros((1, 28, 28), np.float32)
    values[0, 2:9, 3] = 1
    assert_allclose(prepare(Sample("drawn", values, "drawing"), SPEC), values)


@pytest.mark.filterwarnings("error")
def test_any_picture_gives_brightness():
    rng = np.random.default_rng(0)
    for _ in range(60):
        noise = rng.random(rng.choice([1, 2, 5, 28, 130, 500], 2))
        values = prepare(picture([noise, noise > 0.97, noise * 0][rng.integers(3)]), SPEC)
        assert 0 <= values.min() <= values.max() <= 1


@pytest.mark.parametrize("name", ["tiny-digits", "lenet", "classic", "tiny-resnet"])
def test_the_digit_examples_centre_their_pictures(name):
    assert load(name).input == SPEC


def test_dilation_matches_loops():
    plane = np.random.default_rng(0).random((9, 12))
    expected = [
        [plane[max(0, r - 3) : r + 4, max(0, c - 1) : c + 2].max() for c in range(12)]
        for r in range(9)
    ]
    assert dilated(plane, 3, 1).tolist() == expected


def test_groups_join_at_corners_but_not_round_the_edge():
    labels = labelled(np.array([[1, 0, 0, 1], [1, 0, 1, 0]], bool))
    assert labels[0, 0] == labels[1, 0] != labels[0, 3] == labels[1, 2]
    assert labels.max() == 2
