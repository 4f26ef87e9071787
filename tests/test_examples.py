"""The bundled examples give the textbook's figures."""

import itertools
from importlib.resources import files
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import ndimage

from cnnstudio import Network, load, read_dataset, save
from cnnstudio.core.captions import group_caption
from cnnstudio.core.summary import block_rows, mlp_row
from cnnstudio.data.bundled import digits, samples_for
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sets import examples_for
from cnnstudio.formats.models import EXAMPLES, FIRST_EXAMPLE
from cnnstudio.learn.settings import Settings
from support.drawings import PLACES, share_read

DIGIT_READERS = ["tiny-digits", "lenet", "classic", "tiny-resnet"]
SCRIPTS = Path(__file__).parents[1] / "scripts"


def on_its_samples(network):
    return network.trace([prepare(sample, network.input) for sample in samples_for(network)])


def shapes(network):
    return [row.shape for row in block_rows(network)]


def counts(network):
    return [row.parameters for row in block_rows(network) if row.parameters]


def kinds(network):
    return " ".join(type(block.layer).__name__ for block in network.blocks)


def test_every_bundled_file_is_listed():
    bundled = {file.name for file in (files("cnnstudio_assets") / "examples").iterdir()}
    assert bundled == {f"{name}.cnn" for name in EXAMPLES}


@pytest.mark.parametrize("name", EXAMPLES)
def test_every_block_of_an_example_shows_something_on_its_samples(name):
    trace = on_its_samples(load(name))
    trace.check()
    for block, maps in trace.items():
        assert np.isfinite(maps).all() and maps.any(), block


@pytest.mark.parametrize("name", EXAMPLES)
def test_notes_are_short(name):
    network = load(name)
    assert network.note and max(len(network.note_of(i)) for i in network.ids) <= 150


def test_the_blackboard_has_the_sums_that_one_gets_by_hand():
    trace = on_its_samples(load("blackboard"))
    assert_array_equal(trace["Input"][0, 0, :2], [[3, 1, 0, 2], [2, 0, 1, 3]])
    assert_array_equal(
        trace["Conv"][:, 0], [[[10, -5], [9, 3]], [[9, 9], [9, 9]], [[1, 3], [1, 2]]]
    )
    assert_array_equal(trace.output.ravel(), [10, 9, 3])


def test_any_padding_and_stride_fit_on_the_blackboard():
    for padding, stride, size in itertools.product(("valid", "same", 1, 2), (1, 2, 3), (2, 3)):
        network = load("blackboard").with_options("Conv", padding=padding, stride=stride)
        output = on_its_samples(network.with_options("MaxPool", size=size)).output
        assert_array_equal(output, np.rint(output))


def test_the_edges_example_has_sobels_filters_and_opponent_colours():
    trace = on_its_samples(load("edges"))
    (red, green, blue), maps = trace["Input"][0], trace["Conv"][0]
    grey = (red + green + blue) / 3
    expected = {
        0: ndimage.sobel(grey, 1),
        1: ndimage.sobel(grey, 0),
        3: ndimage.uniform_filter(red - green),
        4: ndimage.uniform_filter((red + green) / 2 - blue),
    }
    for channel, values in expected.items():
        assert_allclose(maps[channel], values[1:-1, 1:-1], atol=1e-5)


def test_a_colour_network_that_names_no_set_gets_the_credited_photos():
    credits = (files("cnnstudio_assets") / "data" / "CREDITS").read_text("utf-8")
    photos = samples_for(Network((3, 32, 32)))
    assert [photo.values.shape for photo in photos] == [(3, 256, 256)] * 4
    assert all(f"{photo.name}.jpg: " in credits for photo in photos) and "MNIST" in credits
    for other in (Network((1, 32, 32)), Network((3, 32, 32), samples="digits")):
        assert samples_for(other)[0].name == "digit 0"


def test_a_credit_replaces_only_its_own_part(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    from bundling import credit

    for text in ("a.npz is old.\n\nIts licence.\n", "b/ stays.", "a.npz is new."):
        credit(text, tmp_path / "CREDITS")
    lines = (tmp_path / "CREDITS").read_text().splitlines()
    assert [line for line in lines if line.strip("-")] == ["a.npz is new.", "b/ stays."]


def test_spikes_has_57_parameters_against_an_mlps_643():
    network = load("spikes")
    assert kinds(network) == "Conv ReLU MaxPool Conv ReLU MaxPool Flatten Dense Softmax"
    assert shapes(network) == [(4, 14), (4, 14), (4, 7), (2, 5), (2, 5), (2, 2), (4,), (3,), (3,)]
    assert counts(network) == [16, 26, 15]
    assert (network.parameters, mlp_row(network, 32).parameters) == (57, 643)


def test_spikes_flattens_its_samples_to_the_textbooks_vectors():
    expected = [[0, 0, 0.33, 0], [1.28, 0, 0.14, 0.93], [0, 0, 0, 0]]
    assert_allclose(on_its_samples(load("spikes"))["Flatten"], expected, atol=0.005)


def test_the_peak_detector_finds_the_middle_spike():
    trace = on_its_samples(load("spikes"))
    assert_array_equal(trace["ReLU"][1, 2], 5 * np.eye(14)[6])
    assert_array_equal(trace["MaxPool"][1, 2], 5 * np.eye(7)[3])


def test_ceil_mode_keeps_the_column_that_sees_the_last_spike():
    trace = on_its_samples(load("spikes").with_options("MaxPool 2", ceil_mode=True))
    assert_allclose(trace["MaxPool 2"][2, 0], [0, 0, 0.45], atol=0.005)


def test_spikes_gives_each_sample_its_class():
    network = load("spikes")
    names = [sample.name for sample in samples_for(network)]
    assert list(network.class_names) == names == ["start", "middle", "end"]
    assert on_its_samples(network).output.diagonal().min() > 0.9


def test_stacking_widens_the_receptive_field():
    network = load("stacking")
    trace = on_its_samples(network)
    assert_array_equal(trace["ReLU"], [[[0, 0, 4, 0, 0, 0, 0, 0, 0, 0, 0, 4, 0, 0]]])
    assert_array_equal(trace["MaxPool"], [[[0, 4, 0, 0, 0, 4, 0]]])
    assert_array_equal(trace.output, [[[0, 4, 0, 4, 0]]])
    assert [row.receptive_field for row in block_rows(network)] == [(3,), (3,), (4,), (8,), (8,)]


def test_both_pools_read_the_input():
    network = load("pooling")
    trace = on_its_samples(network)
    assert_array_equal(trace["MaxPool"], [[[3, 4, 6, 5, 2]]])
    assert_array_equal(trace["AveragePool"], [[[2, 3, 3.5, 4, 1]]])
    wider = on_its_samples(network.with_options("MaxPool", size=3))
    assert_array_equal(wider["MaxPool"], [[[3, 6, 5]]])


def test_the_max_pool_takes_its_values_from_the_textbooks_positions():
    network = load("pooling")
    trace = on_its_samples(network)
    y = trace["MaxPool"]
    winners = network.block("MaxPool").layer.backward(np.ones_like(y), trace.batch, y)
    assert_array_equal(np.flatnonzero(winners), [1, 3, 4, 7, 8])


def test_tiny_digits_has_the_textbooks_counts():
    network = load("tiny-digits")
    assert shapes(network) == [(8, 26, 26), (8, 26, 26), (8, 13, 13), (1352,), (10,), (10,)]
    assert (network.parameters, network.macs) == (13_602, 62_192)


def test_lenet_has_its_usual_counts():
    assert counts(load("lenet")) == [156, 2_416, 48_120, 10_164, 850]


def test_classic_has_its_blocks_in_order():
    expected = "Conv ReLU Conv ReLU MaxPool Dropout Flatten Dense ReLU Dense Softmax"
    assert kinds(load("classic")) == expected


def test_tiny_resnet_skips_round_its_convolutions_and_ignores_the_input_size():
    network = load("tiny-resnet")
    trace = on_its_samples(network)
    assert_allclose(trace["Add"], trace["BatchNorm 3"] + trace["ReLU"])
    assert_allclose(trace["Add 2"], trace["BatchNorm 6"] + trace["ReLU 4"])
    captions = [group_caption(network, group) for group in network.groups]
    assert captions[:4] == ["Conv 3×3, BatchNorm, ReLU", "residual block"] * 2
    assert network.with_input(shape=(1, 64, 64)).parameters == network.parameters


@pytest.mark.parametrize("name", DIGIT_READERS)
def test_digit_readers_name_ten_classes_and_take_either_ink(name):
    network = load(name)
    assert network.classes == network.class_names == tuple("0123456789")
    assert (network.input.shape, network.input.invert) == ((1, 28, 28), "auto")


@pytest.mark.parametrize("name", DIGIT_READERS)
def test_digit_readers_come_trained(name):
    assert np.mean(on_its_samples(load(name)).output.argmax(1) == digits()[1][:100]) > 0.93


def test_the_first_example_reads_98_percent_of_the_test_digits(shared):
    network, data = load(FIRST_EXAMPLE), read_dataset(shared / "mnist/t10k-images-idx3-ubyte.gz")
    examples = examples_for(network, data)
    assert np.mean(network(examples.inputs(range(10_000))).argmax(1) == examples.targets) >= 0.98


@pytest.mark.parametrize("height", [26, 20, 14, 12])
def test_the_first_example_reads_drawn_digits_of_any_size_in_any_place(height):
    assert share_read(load(FIRST_EXAMPLE), height, PLACES, 2, np.random.default_rng(0)) >= 0.9


def test_fcn_has_the_published_layout_and_draws_its_weights_from_the_seed():
    network = load("fcn")
    assert kinds(network) == "Conv BatchNorm ReLU " * 3 + "GlobalAveragePool Dense Softmax"
    assert counts(network) == [1_152, 256, 164_096, 512, 98_432, 256, 258]
    assert shapes(network)[8] == (128, 150)
    assert (files("cnnstudio_assets") / "examples" / "fcn.cnn").stat().st_size < 10_000


def test_rebuilding_the_examples_keeps_what_they_learned(tmp_path, monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    import build_examples

    for name in (*DIGIT_READERS, "denoiser", "keywords"):
        save(load(name), tmp_path / f"{name}.cnn")
    monkeypatch.setattr(build_examples, "TARGET", tmp_path)
    build_examples.main()
    for name in EXAMPLES.keys() - {"spikes"}:  # whose least-squares fit rounds by the machine
        assert load(tmp_path / f"{name}.cnn") == load(name), name
    assert [b.weights for b in load("fcn").blocks] == [
        b.weights for b in build_examples.fcn().blocks
    ]


def test_the_training_script_teaches_a_reader(monkeypatch):
    monkeypatch.syspath_prepend(SCRIPTS)
    import train_examples as script

    monkeypatch.setattr("tqdm.tqdm.monitor_interval", 0)  # or its bar leaves a thread behind
    some = tuple(each[100:750] for each in digits())
    monkeypatch.setattr(script, "digits", lambda: some)
    untrained = script.built("tiny-digits")
    network = script.trained(untrained, script.NEAR_THE_MIDDLE, Settings(epochs=4))
    assert np.mean(on_its_samples(network).output.argmax(1) == digits()[1][:100]) > 0.7


def test_each_ten_bundled_digits_hold_0_to_9():
    pixels, labels = digits()
    assert (pixels.shape, pixels.dtype) == ((5000, 28, 28), np.uint8)
    assert_array_equal(labels, np.tile(np.arange(10), 500))


def test_the_bundled_labels_belong_to_their_digits():
    pixels, labels = digits()
    flat = pixels.reshape(5000, -1).astype(np.float32)
    means = flat.reshape(500, 10, -1).mean(0)
    nearest = (flat @ means.T - (means**2).sum(1) / 2).argmax(1)
    assert (nearest == labels).mean() > 0.75  # chance is 0.1
