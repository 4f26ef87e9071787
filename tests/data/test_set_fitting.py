import json

import numpy as np
import pytest
from PIL import Image

from cnnstudio import Network, StudioError, load, read_dataset, read_input, save, starting_network
from cnnstudio.cli import main
from cnnstudio.data.bundled import digits
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sets import (
    dataset_of,
    examples_for,
    fitted,
    misfit,
    named,
    scaled,
    split,
)
from cnnstudio_layers import Conv, Dense, Flatten, GlobalAveragePool, Sigmoid


def noise(*shape):
    return np.random.default_rng(0).normal(size=shape).astype(np.float32)


def photos(*shape):
    return np.random.default_rng(0).integers(0, 256, shape, np.uint8)


@pytest.mark.parametrize(
    "options",
    [{}, {"black": -1, "white": 3}, {"invert": "yes"}, {"centre": True}, {"shape": (1, 7, 9)}],
)
def test_inputs_are_what_a_live_input_gets(options):
    data = dataset_of(photos(5, 12, 12, 3), range(5))
    network = Network((3, 12, 12)).with_input(**options)
    examples = examples_for(network, data)
    expected = [prepare(data.sample(i), network.input) for i in (3, 0, 3)]
    for _ in range(2):
        batch = examples.inputs([3, 0, 3])
        assert batch.dtype == np.float32 and np.array_equal(batch, expected)
        batch[:] = 0


def test_centring_leaves_digits_like_mnist_alone():
    batch = examples_for(load("lenet"), read_dataset("digits")).inputs(range(5000))
    assert np.array_equal(batch[:, 0], digits()[0] / np.float32(255))


def test_targets_follow_the_networks_class_order():
    network = Network((4,), [Dense(units=3)], classes=["c", "A", "b"])
    assert examples_for(network, dataset_of(noise(2, 4), ["a", "c"])).targets.tolist() == [1, 0]
    assert "does not know: d" in misfit(network, dataset_of(noise(2, 4), ["a", "d"]))


def test_unnamed_outputs_take_the_classes_in_order():
    network, data = Network((4,), [Dense(units=2)]), dataset_of(noise(2, 4), [1, -1])
    assert examples_for(network, data).targets.tolist() == [1, 0]
    assert named(network, data).classes == ("-1", "1")


def test_the_network_settles_how_rows_are_laid_out():
    x = noise(4, 12)
    batch = examples_for(Network((3, 4)), dataset_of(x, [0, 1, 0, 1])).inputs(range(4))
    assert np.array_equal(batch, x.reshape(4, 3, 4))


def test_padding_and_cropping_are_told(tmp_path):
    (tmp_path / "a.ts").write_text("@data\n1:a\n1,2:b\n1,2,3:a\n")
    examples = examples_for(Network((1, 2)), read_dataset(tmp_path / "a.ts"))
    assert examples.inputs(range(3)).tolist() == [[[1, 0]], [[1, 2]], [[1, 2]]]
    assert examples.notes == ["1 of 3 signals was padded to 2.", "1 of 3 signals was cropped to 2."]


@pytest.mark.parametrize(
    "x", [photos(6, 8, 8), photos(6, 3, 200, 90), noise(6, 50, 2), noise(6, 4)]
)
@pytest.mark.parametrize("y", [list("abcabc"), noise(6, 2)])
def test_fitted_and_starter_networks_run_on_the_data(x, y):
    data, lenet = dataset_of(x, y), load("lenet")
    assert misfit(lenet, data)
    for network in (fitted(lenet, data)[0], starting_network(data)):
        assert not misfit(network, data) and not network.input.centre
        assert network.classes == data.classes
        assert network(examples_for(network, data).inputs([0])).shape == (1, len(data.classes) or 2)


@pytest.mark.parametrize("name", ["spikes", "lenet"])
def test_an_example_fits_its_bundled_set(name):
    network = load(name)
    assert fitted(network, read_dataset(network.samples)) == (network, [])


def test_frozen_blocks_keep_their_input():
    network = Network((3, 20, 20), [Conv(filters=5), Conv(filters=9), GlobalAveragePool()])
    network = network.with_input(mean=0.4).with_block("Conv", frozen=True)
    data = dataset_of(photos(4, 8, 8), list("abab"))
    tuned = scaled(fitted(network, data)[0], data, range(4))[0]
    assert tuned.input == network.input and tuned.output_shape == (2,)


def test_only_the_given_samples_set_the_scale():
    x = noise(20, 2, 30) * [[100], [0.01]] + 500
    x[10:] *= 7
    network = Network((2, 30), [Flatten(), Dense(units=2)])
    spec = scaled(network, dataset_of(x, [0, 1] * 10), range(10))[0].input
    assert np.allclose(spec.mean, x[:10].mean((0, 2)))
    assert np.allclose(spec.deviation, x[:10].std((0, 2)), rtol=1e-2)


@pytest.mark.parametrize("seed", range(20))
def test_the_split_is_stratified_and_seeded(seed):
    rng = np.random.default_rng(seed)
    counts, share = np.array([1, 200, *rng.integers(1, 60, 4)]), rng.uniform(0.05, 0.6)
    labels = np.repeat(range(6), counts)
    data = dataset_of(noise(len(labels), 4), labels)
    parts = split(data, share, seed)
    train, held = parts.training, parts.validation
    assert sorted([*train, *held]) == list(range(len(labels)))
    assert set(labels[train]) == set(range(6))
    assert np.abs(np.bincount(labels[held], minlength=6) - share * counts).max() <= 2
    assert np.array_equal(held, split(data, share, seed).validation)
    assert set(held) != set(split(data, share, seed + 1).validation)


def test_run_gives_the_accuracy_of_a_labelled_set(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    network = Network((2,), [Dense(units=2)], classes=["left", "right"])
    save(network.with_weights("Dense", matrix=np.eye(2)), "m.cnn")
    (tmp_path / "set.csv").write_text("2,1,left\n1,2,right\n3,1,right\n5,0,left\n")
    assert main(["run", "m.cnn", "set.csv"]) == 0
    assert capsys.readouterr().out.splitlines()[-1] == "Accuracy: 75.00% (3 of 4)"
    main(["run", "m.cnn", "set.csv", "--json"])
    found = json.loads(capsys.readouterr().out)
    assert found["accuracy"] == 0.75 and found["predictions"] == ["left", "right", "left", "left"]
    for text, is_told in (("2,1,up\n1,2,down\n", True), ("0,1.5\n1,2.5\n", False)):
        (tmp_path / "set.csv").write_text(text)
        main(["run", "m.cnn", "set.csv", "--json"])
        out, err = capsys.readouterr()
        assert "accuracy" not in json.loads(out) and ("does not know" in err) == is_told


def test_read_input_keeps_a_pictures_own_size(tmp_path):
    network = Network((1, 8, 8), [Conv(filters=2)]).with_input(fit="own")
    Image.new("L", (12, 10)).save(tmp_path / "a.png")
    assert read_input(tmp_path, network).shape == (1, 1, 10, 12)
    Image.new("L", (9, 9)).save(tmp_path / "b.png")
    with pytest.raises(StudioError, match=r"b\.png is 1×9×9"):
        read_input(tmp_path, network)


def test_named_features_are_taken_in_the_networks_order(tmp_path):
    (tmp_path / "a.csv").write_text("w,h,label\n1,2,cat\n3,4,dog\n")
    (tmp_path / "b.csv").write_text("label,h,w\ncat,2,1\ndog,4,3\n")
    network = starting_network(read_dataset(tmp_path / "a.csv"))
    examples = examples_for(network, read_dataset(tmp_path / "b.csv"))
    assert examples.inputs([0, 1]).tolist() == [[1, 2], [3, 4]]


def test_one_sigmoid_output_tells_two_classes_apart():
    data = dataset_of(noise(2, 4), ["yes", "no"])
    network = fitted(Network((4,), [Dense(units=1), Sigmoid()]), data)[0]
    assert network.output_shape == (1,) and network.classes == ("no", "yes")
    assert (
        network.task.metrics(
            np.array([[0.4], [-0.4]]), examples_for(network, data).targets
        ).accuracy
        == 1
    )


@pytest.mark.parametrize("length", [16, 999, 1000, 8000, 160_000])
def test_the_starter_suits_any_length(length):
    data = dataset_of(noise(2, 1, length), ["a", "b"])
    network = starting_network(data)
    assert network(data.values).shape == (2, 2) and network.parameters < 100_000


def test_renamed_classes_still_answer_to_their_labels(tmp_path):
    data = dataset_of(noise(6, 4), [1, 2, 3] * 2)
    network = starting_network(data).with_task("classes", ["sit", "walk", "run"])
    save(network, tmp_path / "m.cnn")
    assert examples_for(load(tmp_path / "m.cnn"), data).targets.tolist() == [0, 1, 2] * 2
    assert fitted(network, data)[0].classes == ("sit", "walk", "run")
    assert examples_for(network, dataset_of(noise(1, 4), ["run"])).targets.tolist() == [2]
