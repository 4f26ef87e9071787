"""Sets whose targets are maps: the input itself, paired pictures or arrays, and masks."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from cnnstudio import Network, Project, StudioError, load, read_dataset, starting_network
from cnnstudio.data.reading import Unclear
from cnnstudio.data.sets import examples_for, fitted, found_test, misfit, named, split
from cnnstudio_layers import Conv, MaxPool, Softmax
from support.maps import boxes, write

X, MASKS = boxes(12)
BINARY = (MASKS > 0).astype(np.uint8) * 255


def targets(data, network=None):
    network = network or starting_network(data)
    return examples_for(named(network, data), data).targets_at(range(len(data)))


@pytest.mark.parametrize(
    ("inputs", "masks"),
    [
        ("images/{}.png", "masks/{}.png"),
        ("set/Images/{}.bmp", "set/targets/{}.png"),
        ("img/{}.png", "labels/{}_mask.png"),
        ("{}.png", "{}_mask.png"),
        ("case{}/image.png", "case{}/mask.png"),
    ],
)
def test_masks_are_found_as_people_store_them(tmp_path, inputs, masks):
    write(tmp_path, inputs, X)
    write(tmp_path, masks, BINARY)
    data = read_dataset(tmp_path)
    assert (data.task, data.target.classes, data.skipped) == ("maps", ("background", "255"), [])
    assert_array_equal(targets(data)[:, 0], BINARY > 0)


@pytest.mark.parametrize("kind", ["indices", "palette", "colours"])
def test_a_mask_of_many_classes_is_one_hot(tmp_path, kind):
    colours = np.array([[0, 0, 0], [0, 200, 0], [255, 0, 0]], np.uint8)
    write(tmp_path, "images/{}.png", X)
    write(tmp_path, "masks/{}.png", colours[MASKS] if kind == "colours" else MASKS)
    for path in (tmp_path / "masks").iterdir() if kind == "palette" else ():
        with Image.open(path) as image:
            image.load()
            image.putpalette(colours[::-1].ravel().tolist())
            image.save(path)
    found = targets(read_dataset(tmp_path))
    assert_array_equal(found, np.eye(3)[MASKS].transpose(0, 3, 1, 2))


def test_masks_saved_as_jpeg_are_black_and_white(tmp_path):
    write(tmp_path, "images/{}.png", X)
    write(tmp_path, "masks/{}.jpg", BINARY)
    assert_array_equal(targets(read_dataset(tmp_path))[:, 0], BINARY > 0)


def test_resizing_a_mask_makes_no_class_between_two_others(tmp_path):
    masks = np.where(MASKS, 2, 0).astype(np.uint8)
    masks[0, 0, 0] = 1
    write(tmp_path, "images/{}.png", X)
    write(tmp_path, "masks/{}.png", masks)
    found = targets(read_dataset(tmp_path), Network((1, 24, 24), [Conv(filters=3, kernel=1)]))
    assert not found[1:, 1].any()
    assert found[:, 2].mean() == pytest.approx((masks == 2).mean(), rel=0.15)


@pytest.mark.parametrize("fit", ["fit", "crop", "stretch"])
def test_a_mask_is_padded_or_cropped_as_its_picture_is(tmp_path, fit):
    write(tmp_path, "images/{}.png", BINARY[:, :, 2:14])
    write(tmp_path, "masks/{}.png", BINARY[:, :, 2:14])
    data = read_dataset(tmp_path)
    network = Network((1, 32, 32), [Conv(filters=1, kernel=1)]).with_input(fit=fit)
    inputs = examples_for(network, data).inputs(range(12))
    assert ((inputs > 0.5) == targets(data, network)).mean() > 0.99


def test_clean_pictures_are_the_targets_of_noisy_ones_unless_they_are_classes(tmp_path):
    write(tmp_path, "noisy/{}.png", X[::-1])
    write(tmp_path, "clean/{}.png", X)
    assert_allclose(targets(read_dataset(tmp_path))[:, 0], X / 255, atol=1e-6)
    assert read_dataset(tmp_path, target="none").classes == ("clean", "noisy")


def test_folders_that_may_be_classes_or_pairs_are_asked_about(tmp_path):
    write(tmp_path, "dirty/{}.png", X[::-1])
    write(tmp_path, "clean/{}.png", X)
    with pytest.raises(Unclear, match="target='clean' or target='none'"):
        read_dataset(tmp_path)
    assert len(read_dataset(tmp_path, target="clean")) == 12
    project = Project(load("lenet"))  # which says that they are classes, and that is remembered
    assert project.open_data(tmp_path).data.classes == project.open_data().data.classes != ()


def test_clean_pictures_of_two_greys_may_be_masks_so_it_asks(tmp_path):
    write(tmp_path, "noisy/{}.png", X)
    write(tmp_path, "clean/{}.png", BINARY)
    with pytest.raises(Unclear, match="task='masks' or task='maps'"):
        read_dataset(tmp_path)


def test_what_has_no_partner_or_is_damaged_is_skipped_with_its_reason(tmp_path):
    write(tmp_path, "images/{}.png", X)
    write(tmp_path, "masks/{}.png", BINARY[:11])
    (tmp_path / "masks/3.png").write_bytes(b"no picture")
    data = read_dataset(tmp_path)
    assert set(dict(data.skipped)) == {"images/11.png", "images/3.png", "masks/3.png"}
    assert_array_equal(targets(data)[:, 0], np.delete(BINARY, [3, 11], 0) > 0)


@pytest.mark.parametrize("layout", ["{part}/{role}/{{}}.png", "{role}/{part}/{{}}.png"])
def test_the_test_part_is_kept_apart_and_may_lack_a_class(tmp_path, layout):
    fewer = np.where(MASKS == 1, 0, MASKS)
    for part, chosen, masks in (("train", slice(8), MASKS), ("test", slice(8, None), fewer)):
        write(tmp_path, layout.format(part=part, role="images"), X[chosen])
        write(tmp_path, layout.format(part=part, role="masks"), masks[chosen])
    data = read_dataset(tmp_path)
    test = found_test(tmp_path, data)[1]
    assert (len(data), len(test)) == (8, 4)
    assert_array_equal(targets(test, starting_network(data)).argmax(1), fewer[8:])


@pytest.mark.parametrize("y", [MASKS, MASKS[..., None], MASKS[:, None], np.eye(3)[MASKS]])
def test_masks_in_an_archive_of_arrays(tmp_path, y):
    np.savez(tmp_path / "a.npz", x=X, y=y)
    data = pickle.loads(pickle.dumps(read_dataset(tmp_path / "a.npz")))
    assert_array_equal(targets(data).argmax(1), MASKS)


def test_an_archive_with_a_test_part(tmp_path):
    path = tmp_path / "a.npz"
    np.savez(path, x_train=X[:8], y_train=X[:8] / 9, x_test=X[8:], y_test=X[8:] / 9)
    data = read_dataset(path)
    assert_allclose(targets(found_test(path, data)[1])[:, 0], X[8:] / 9, rtol=1e-6)


def test_paired_signals_and_larger_targets():
    signals = np.random.default_rng(0).normal(size=(10, 2, 40))
    assert_allclose(targets(read_dataset((signals, 2 * signals))), 2 * signals, rtol=1e-6)
    assert_allclose(targets(read_dataset((X[:, ::2, ::2], X)))[:, 0], X / 255, atol=1e-6)


def test_samples_without_labels_can_be_their_own_targets(tmp_path):
    write(tmp_path / "photos", "{}.png", X)
    np.save(tmp_path / "alone.npy", X)
    for place in ("photos", "alone.npy"):
        data = read_dataset(tmp_path / place, target="input")
        assert_allclose(targets(data)[:, 0], X / 255, atol=1e-6)


def test_noise_is_on_the_input_alone_and_the_same_whenever_it_is_scored():
    examples = examples_for(load("denoiser"), read_dataset("digits", input_noise=0.2))
    inputs, clean = examples.inputs([5, 6, 7]), examples.targets_at([5, 6, 7])
    assert (clean.min(), (inputs - clean).std()) == (0, pytest.approx(0.2, rel=0.05))
    assert_array_equal(examples.inputs([7])[0], inputs[2])


def test_noisy_copies_of_one_picture_are_held_back_together():
    clean = np.repeat(boxes(30)[0] / 255, 2, 0)
    noisy = clean + np.random.default_rng(0).normal(0, 0.1, clean.shape)
    parted = split(read_dataset((noisy, clean)), 0.3, 0)
    assert len(parted.validation)
    assert not {*parted.validation // 2} & {*parted.training // 2}


def test_a_network_is_fitted_to_the_masks_but_a_cropped_output_is_refused():
    data = read_dataset((X, MASKS))
    network = fitted(Network((3, 8, 8), [Conv(filters=5, kernel=1), Softmax()]), data)[0]
    assert (network.output_shape, network.task.mask_classes) == ((3, 16, 16), data.target.classes)
    assert not misfit(network.insert(0, MaxPool()), data)
    assert "need an output of 3×16×16" in misfit(network.with_options("Conv", kernel=3), data)


@pytest.mark.parametrize(
    ("data", "reading", "message"),
    [
        ("digits", {"task": "masks"}, "No targets are found"),
        ("digits", {"target": "z"}, "has no array 'z'"),
        ("digits", {"target": "y"}, "must hold signals or images"),
        ("digits", {"target": "none", "input_noise": 0.1}, "does not apply"),
        ((X, X / 7), {"task": "masks"}, "are no masks"),
        ((X, MASKS[:5]), {}, "12 samples, but 5 targets"),
    ],
)
def test_what_cannot_be_a_target_gets_one_message(data, reading, message):
    with pytest.raises(StudioError, match=message):
        read_dataset(data, **reading)
