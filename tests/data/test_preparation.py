import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cnnstudio import InputSpec, Network, StudioError, load, save
from cnnstudio.data.images import read_image, read_picture
from cnnstudio.data.prepare import prepared, sized_for, thumbnail
from cnnstudio.data.sample import Sample
from cnnstudio_layers import Conv, Dense, Flatten, GlobalAveragePool


def picture(*shape):
    return Sample("cat", np.random.default_rng(0).random(shape, np.float32), "picture")


def own(*layers):
    return Network(InputSpec(shape=(1, 8, 8), fit="own"), [Conv(filters=2, kernel=3), *layers])


@pytest.mark.parametrize(
    ("normalise", "expected"),
    [
        ("standard", np.array([[-3, -1], [1, 3]]) / 5**0.5),
        ("standard by channel", [[-1, 1], [-1, 1]]),
        ("peak", [[-1, -0.5], [0, 0.5]]),
    ],
)
def test_each_sample_is_normalised_by_its_own_values(normalise, expected):
    network = Network(InputSpec(shape=(2, 2), normalise=normalise, mean=1, deviation=2))
    sample = np.array([[-4, -2], [0, 2]])
    assert_allclose(network([sample, sample * 1e30]) * 2 + 1, [expected] * 2, atol=1e-6)


@pytest.mark.parametrize("level", [0, 0.1, 12345.678])
def test_a_constant_sample_is_normalised_to_a_constant(level):
    network, flat = Network((1, 999)), np.full((1, 999), level)
    assert not network.with_input(normalise="standard")(flat).any()
    assert (network.with_input(normalise="peak")(flat) == bool(level)).all()


def test_options_for_each_channel_follow_the_shape():
    network = Network(InputSpec(shape=(2, 8), mean=(1, 3), channel_names=("x", "y")))
    assert network.with_input(shape=(2, 9)).input.channel_names == ("x", "y")
    assert network.with_input(shape=(3, 8)).input == InputSpec(shape=(3, 8), mean=2)
    with pytest.raises(StudioError, match="1 channel name"):
        network.with_input(channel_names=("x",))


def test_the_preparation_is_saved(tmp_path):
    spec = InputSpec(
        shape=(1, 8), fit="own", normalise="peak", sample_rate=50, channel_names=("x",)
    )
    save(Network(spec), tmp_path / "net.cnn")
    assert load(tmp_path / "net.cnn").input == spec


def test_own_size_keeps_the_weights():
    network = own(GlobalAveragePool(), Dense(units=3))
    sized = sized_for(network, picture(3, 20, 30))
    assert sized.input.shape == (1, 20, 30)
    assert all(a.weights is b.weights for a, b in zip(network.blocks, sized.blocks, strict=True))
    assert sized_for(network, picture(3, 8, 8)) is network
    fitting = network.with_input(fit="fit")
    assert sized_for(fitting, picture(3, 20, 30)) is fitting


def test_own_length_counts_samples_at_the_inputs_rate():
    network = Network(InputSpec(shape=(1, 8), fit="own", sample_rate=100))
    assert sized_for(network, Sample("x", np.zeros((1, 60)), rate=200)).input.shape == (1, 30)


@pytest.mark.parametrize(("side", "cause"), [(20, "weights of Dense"), (2, "Conv: ")])
def test_own_size_is_refused_where_the_network_would_change(side, cause):
    with pytest.raises(StudioError, match=f"cat cannot keep its own size.*{cause}"):
        sized_for(own(Flatten(), Dense(units=3)), picture(1, side, side))


def test_only_what_was_done_is_told(tmp_path):
    assert prepared(picture(1, 8, 8), InputSpec(shape=(1, 8, 8)))[1] == []
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (400, 300)).save(tmp_path / "a.jpg", exif=exif)
    reduced = read_picture(tmp_path / "a.jpg", "a", enough=50)
    done = prepared(reduced, InputSpec(shape=(1, 8, 8), fit="crop", invert="yes"))[1]
    assert done == ["made grey", "inverted", "cropped", "scaled from 300×400"]


def test_a_thumbnail_keeps_colour_and_proportions():
    red = Sample("red", np.ones((3, 20, 40), np.float32) * [[[1]], [[0]], [[0]]], "picture")
    small = thumbnail(red, 10)
    assert (small.shape, small.dtype) == ((5, 10, 3), np.uint8)
    assert (small == [255, 0, 0]).all()


def test_real_photos_stand_upright_in_every_orientation(shared):
    for kind in ("Landscape", "Portrait"):
        paths = sorted((shared / "images" / "exif").glob(f"{kind}_*.jpg"))
        first, *others = (read_image(path, path.name, 100) for path in paths)
        assert max(np.abs(first - other).mean() for other in others) < 0.03
