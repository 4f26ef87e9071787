import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Network, StudioError, read_input
from cnnstudio.data.arrays import npy_bytes, parse_npy
from cnnstudio.data.bundled import samples_for
from cnnstudio.data.prepare import prepare

COLOUR = np.arange(120, dtype=np.float32).reshape(2, 3, 4, 5)
GREY = COLOUR[:, :1]


@pytest.fixture
def read(tmp_path):
    def read(values, shape):
        np.save(tmp_path / "x.npy", values)
        return read_input(tmp_path / "x.npy", Network(shape))

    return read


@pytest.mark.parametrize(
    ("saved", "expected"),
    [
        (COLOUR, COLOUR),
        (COLOUR[0], COLOUR[:1]),
        (COLOUR.transpose(0, 2, 3, 1), COLOUR),
        (COLOUR[0].transpose(1, 2, 0), COLOUR[:1]),
        (np.asfortranarray(COLOUR), COLOUR),
        (COLOUR.astype(">f8"), COLOUR),
        (COLOUR.astype(np.int16), COLOUR),
        (GREY[:, 0], GREY),
        (GREY[0, 0], GREY[:1]),
        (GREY[0, 0, 0], GREY[:1, :, 0]),
        (COLOUR[0, :, 0].T, COLOUR[:1, :, 0]),
        (COLOUR[0, 0], COLOUR[0, 0]),
    ],
)
def test_every_usual_layout_gives_the_same_batch(read, saved, expected):
    assert_array_equal(read(saved, expected.shape[1:]), expected, strict=True)


def test_bytes_are_pixels_for_an_image_and_numbers_for_a_signal(read):
    assert_allclose(read(np.uint8([[0, 51, 255]]), (1, 1, 3)).ravel(), [0, 0.2, 1])
    assert read(np.uint8([0, 51, 255]), (1, 3)).ravel().tolist() == [0, 51, 255]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.ones((3, 3)), "holds 3×3, but the network takes 1×2"),
        (np.ones((0, 2)), "holds 0×2"),
        (np.float32(1), "one number"),
        (np.array([1, np.nan]), "not finite"),
        (np.array([1, 1e300]), "too large"),
        (np.array([1j, 2]), "complex128"),
        (np.array([print, print]), "object"),
    ],
)
def test_an_unusable_array_says_why(read, values, words):
    with pytest.raises(StudioError, match=words):
        read(values, (1, 2))


def test_a_header_is_held_to_the_bytes_that_follow():
    data = npy_bytes(np.ones(4))
    huge = data.replace(b"(4,), }" + b" " * 11, b"(400000000000,), }")
    for damaged in (huge, data + b"0", *(data[:end] for end in range(len(data)))):
        with pytest.raises(StudioError, match=r"^x\.npy"):
            parse_npy(damaged, "x.npy")


def test_an_archive_gives_its_only_array_or_x(tmp_path):
    path, network = tmp_path / "a.npz", Network((1, 2))
    for arrays in ({"signal": [3, 4]}, {"y": [1], "x": [3, 4]}):
        np.savez_compressed(path, **arrays)
        assert read_input(path, network).tolist() == [[[3, 4]]]
    path.write_bytes(path.read_bytes()[:-30])
    with pytest.raises(StudioError, match="damaged"):
        read_input(path, network)
    np.savez(path, a=[1, 2], b=[3, 4])
    with pytest.raises(StudioError, match="holds the arrays a, b"):
        read_input(path, network)


def test_a_long_array_is_cut_into_windows_whichever_way_it_lies(read):
    values = np.arange(10).reshape(2, 5)
    expected = [values[:, :3], values[:, 2:]]
    assert_array_equal(read(values, (2, 3)), expected)
    assert_array_equal(read(values.T, (2, 3)), expected)


@pytest.mark.parametrize("shape", [(5,), (1, 16), (3, 7), (2, 40), (1, 28, 28), (3, 9, 40)])
def test_any_input_shape_has_a_sample_to_show(shape):
    network = Network(shape)
    values = prepare(samples_for(network)[0], network.input)
    assert values.shape == shape and values.any()
