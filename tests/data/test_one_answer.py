"""The same sample gives the same output by every route."""

import numpy as np
import onnxruntime
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cnnstudio import (
    Network,
    Project,
    export,
    load,
    read_dataset,
    read_input,
    save,
    starting_network,
    train,
)
from cnnstudio_layers import Dense, Flatten
from support.sets import picture, picture_folders, spots, table, walk

ARRAYS = {
    "uint8": lambda x: x,
    "int64": lambda x: x.astype(np.int64),
    "uint16": lambda x: x.astype(np.uint16),
    "float": lambda x: x.astype(np.float64),
    "rows": lambda x: x.reshape(len(x), -1),
}


def saved_as(form, x, y, folder):
    if form == "pictures":
        return picture_folders(folder / form, x, y)
    if form == "table":
        header = ",".join(["label", *(f"pixel{i}" for i in range(x[0].size))])
        return table(folder / "set.csv", np.column_stack([y, x.reshape(len(x), -1)]), header)
    np.savez(folder / f"{form}.npz", x=x / 255 if form == "unit" else ARRAYS[form](x), y=y)
    return folder / f"{form}.npz"


@pytest.mark.parametrize("form", [*ARRAYS, "unit", "pictures", "table"])
@pytest.mark.parametrize("seed", range(4))
def test_a_picture_has_one_answer_however_it_was_trained_and_is_given(
    command, tmp_path, form, seed
):
    side, is_colour = (28, False) if seed == 3 else (10 + 3 * seed, seed == 1)
    x, y = spots(24, side, is_colour, seed)
    files = {each: saved_as(each, x, y, tmp_path) for each in {*ARRAYS, "pictures", "table", form}}
    start = ["lenet", "--reset"] if seed == 3 else ["starter"]
    command("train", *start, files[form], "-o", "m.cnn", "--epochs", 2)
    network = load("m.cnn")
    expected = network(read_input(files["pictures"], network))
    assert expected.std(0).min() > 1e-4

    for file in files.values():
        assert_allclose(command("run", "m.cnn", file)["outputs"], expected, atol=1e-5)
    for make in ARRAYS.values():
        assert_allclose(network(make(x)), expected, atol=1e-5)
        assert_allclose(network(make(x)[5]), expected[5:6], atol=1e-5)
        np.save("one.npy", make(x)[5])
        assert_allclose(command("run", "m.cnn", "one.npy")["outputs"], expected[5:6], atol=1e-5)
    export(network, "m.onnx")
    session = onnxruntime.InferenceSession("m.onnx")
    found = session.run(None, {session.get_inputs()[0].name: network.as_batch(x)})[0]
    assert_allclose(found, expected, atol=1e-4)
    assert_allclose(command("run", "m.onnx", files["int64"])["outputs"], expected, atol=1e-4)


def test_a_network_that_learned_from_bytes_answers_them_as_in_training():
    x, y = spots()
    result = train(Network((1, 16, 16), [Flatten(), Dense(units=2)]), (x, y), test=spots(seed=1))
    assert (result.network(spots(seed=1)[0]).argmax(1) == y).mean() == result.test_accuracy > 0.8


@pytest.mark.parametrize("form", ["unit", "float", "pictures"])
def test_spots_that_differ_in_size_are_not_centred_as_handwriting(command, tmp_path, form):
    file = saved_as(form, *spots(120, 28), tmp_path)
    command("train", "lenet", file, "--reset", "-o", "m.cnn", "--epochs", 8)
    assert not load("m.cnn").input.centre
    others = picture_folders(tmp_path / "others", *spots(20, 28, seed=1))
    assert command("run", "m.cnn", others)["accuracy"] == 1


def test_colour_noise_in_rows_is_asked_for_its_axis_order(command, tmp_path):
    x = np.random.default_rng(0).integers(0, 256, (12, 32, 32, 3), np.uint8)
    file = saved_as("rows", x, np.repeat([0, 1], 6), tmp_path)
    assert command.status("data", file) == 2 and "--axes last" in command.err
    command("train", "starter", file, "--axes", "last", "-o", "m.cnn", "--epochs", 1)
    network = load("m.cnn")
    expected = network(read_input(picture(tmp_path / "a.png", x[0]), network))
    assert_allclose(network(x[0].ravel()), expected, atol=1e-6)


@pytest.mark.parametrize("width", [5, 16, 40])
def test_named_columns_are_matched_by_name(command, tmp_path, width):
    rng = np.random.default_rng(width)
    x, order = rng.normal(size=(60, width)), rng.permutation(width)
    names, y = np.array([f"f{i}" for i in range(width)]), np.where(x[:, 0] > 0, "up", "down")
    rows = [[*row, label] for row, label in zip(x.tolist(), y, strict=True)]
    table(tmp_path / "a.csv", rows, ",".join([*names, "label"]))
    mixed = [[label, *row] for row, label in zip(x[:, order].tolist(), y, strict=True)]
    table(tmp_path / "b.csv", mixed, ",".join(["label", *names[order]]).upper())
    table(tmp_path / "c.csv", x[:, order].tolist(), ",".join(names[order]))
    command("train", "starter", "a.csv", "-o", "m.cnn", "--epochs", 2)
    expected = command("run", "m.cnn", "a.csv")["outputs"]
    for other in ("b.csv", "c.csv"):
        assert_allclose(command("run", "m.cnn", other)["outputs"], expected, atol=1e-6)
    table(tmp_path / "d.csv", rows, ",".join(["other", *names[1:], "label"]))
    assert command.status("run", "m.cnn", "d.csv") == 2 and "no column f0" in command.err


def test_a_test_part_may_order_its_channels_otherwise(tmp_path):
    for part, order in (("train", [0, 1, 2]), ("test", [2, 1, 0])):
        for number in range(24):
            values = walk(32, seed=number + 100 * order[0]) * 0.1
            values[:, 2 * (number % 2)] += 2
            header = ",".join(np.array(["ax", "ay", "az"])[order])
            table(tmp_path / part / "xz"[number % 2] / f"{number}.csv", values[:, order], header)
    data = read_dataset(tmp_path)
    for test in (None, read_dataset(tmp_path / "test")):
        assert train(starting_network(data), tmp_path, test=test, epochs=40).test_accuracy == 1


def test_a_starting_network_is_scaled_for_its_data():
    x = 2000 + 50 * np.stack([walk(64, seed=i).T for i in range(20)])
    network = starting_network(read_dataset((x, [0, 1] * 10)))
    first = network.trace(x)["Input"]
    assert abs(first.mean()) < 0.2 and 0.8 < first.std() < 1.2


def test_values_that_happen_to_rise_are_no_times(tmp_path):
    rows = np.cumsum(np.random.default_rng(0).uniform(0.1, 0.11, (3, 150)), 0).round(5)
    file = table(tmp_path / "a.csv", rows.tolist(), ",".join(f"t_{i}" for i in range(150)))
    assert_allclose(read_input(file, Network((1, 150)))[:, 0], rows, rtol=1e-6)


def test_small_whole_numbers_in_a_grid_are_taken_as_they_are(tmp_path):
    grid, network = np.arange(16).reshape(4, 4) % 10, Network((1, 4, 4))
    assert (
        network(read_input(table(tmp_path / "a.csv", grid), network))[0, 0].tolist()
        == grid.tolist()
    )


def test_float_pictures_of_any_brightness_have_one_answer(command, tmp_path):
    x, y = spots(12, 12)
    for number, pixels in enumerate(x * np.float32(0.37)):
        (tmp_path / "set" / str(y[number])).mkdir(parents=True, exist_ok=True)
        Image.fromarray(pixels).save(tmp_path / "set" / str(y[number]) / f"{number:02}.tif")
    found = command("train", "starter", "set", "-o", "m.cnn", "--epochs", 40)
    assert found["validation"]["accuracy"] == 1 == command("run", "m.cnn", "set")["accuracy"]
    assert_allclose(command("run", "m.cnn", "set")["outputs"], load("m.cnn")(x * 0.37), atol=1e-4)


def test_an_imported_model_says_that_its_scaling_is_not_stated(command, tmp_path):
    network = Network((1, 2, 2), [Flatten(), Dense(units=1)])
    export(network.with_weights("Dense", matrix=np.ones((1, 4))), "m.onnx")
    file = picture(tmp_path / "a.png", [[255, 0], [0, 255]])
    assert command("run", "m.onnx", file)["outputs"] == [[2]]
    assert "does not state" in command.err and "--input-range 0,255" in command.err
    assert command("run", "m.onnx", file, "--input-range", "0,255")["outputs"] == [[510]]
    assert not command.err
    command("convert", "m.onnx", "m.cnn", "--input-range=-1,1")
    assert command("run", "m.cnn", file)["outputs"] == [[0]]


def test_unnamed_outputs_follow_folders_sorted_as_strings(command, tmp_path):
    names = sorted(f"class{n}" for n in range(1, 13))
    picture_folders(tmp_path / "set", 255 * np.eye(12).reshape(12, 3, 4), names)
    network = Network((1, 3, 4), [Flatten(), Dense(units=12)])
    save(network.with_weights("Dense", matrix=np.eye(12)), "m.cnn")
    found = command("run", "m.cnn", "set")
    assert found["accuracy"] == 1 and found["classes"] == names and "sorted order" in command.err
    assert list(train(load("m.cnn"), "set", epochs=1).network.classes) == names


@pytest.mark.parametrize("clock", ["steady", "pauses", "restarts"])
def test_a_recording_at_another_rate_is_cut_and_resampled_to_suit(command, tmp_path, clock):
    def recorded(name, rate, header):
        times = np.arange(20 * rate) / rate
        rows = []
        for take, pace in enumerate([3, 6, 3, 6]):
            shown = times + {"steady": 20, "pauses": 600, "restarts": 0}[clock] * take
            waves = np.sin(pace * times + take + rate), np.cos(times)
            columns = dict(zip(["time", "ax", "ay"], [shown, *waves], strict=True))
            cells = np.column_stack([columns[word[:4].strip("( ")] for word in header]).tolist()
            rows += [[*row, f"at{pace}"] for row in cells]
        return table(tmp_path / name, rows, ",".join([*header, "label"]))

    command(
        "train",
        "starter",
        recorded("a.csv", 50, ["time", "ax", "ay"]),
        "-o",
        "m.cnn",
        "--epochs",
        30,
    )
    assert load("m.cnn").input.sample_rate == 50
    found = command("run", "m.cnn", recorded("b.csv", 100, ["ay (g)", "time", "ax (g)"]))
    assert found["accuracy"] == 1 and len(found["inputs"]) == 76 and "padded" not in command.err


def test_other_headings_are_not_taken_silently(command, tmp_path, caplog):
    save(Network((2, 4), [Flatten()]).with_input(channel_names=("ax", "ay")), "m.cnn")
    command("run", "m.cnn", table(tmp_path / "a.csv", walk(4, 2).tolist(), "gx,gy"))
    assert "taken in their order" in caplog.text


def test_unlabelled_rows_of_colour_noise_are_asked_for_their_axis_order(command, tmp_path):
    np.save("a.npy", np.random.default_rng(0).integers(0, 256, (5, 3 * 16 * 16)))
    save(Network((3, 16, 16), [Flatten()]), "m.cnn")
    assert command.status("run", "m.cnn", "a.npy") == 2 and "--axes last" in command.err


def test_a_real_model_that_wants_bytes_is_told_how_to_get_them(command, shared):
    given = shared / "onnx" / "tf2onnx_resnet8_fp16.onnx", shared / "images" / "photos"
    assert len(set(command("run", *given)["predictions"])) == 1
    assert "--input-range 0,255" in command.err
    assert len(set(command("run", *given, "--input-range", "0,255")["predictions"])) == 2


def test_forty_channels_are_not_taken_for_pixels(command):
    export(Network((40, 3, 1), [Flatten(), Dense(units=1)]), "m.onnx")
    assert not Project.open("m.onnx").scaling_note
