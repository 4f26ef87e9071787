"""Sets with a file a sample, and sets that are spread over several files."""

import json

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from cnnstudio import StudioError, load, read_dataset
from cnnstudio.cli import main
from cnnstudio.data.reading import Unclear
from cnnstudio.data.sets import examples_for, fitted

RNG = np.random.default_rng(0)
SIGNALS = [RNG.normal(size=(3, 20 + i)).round(3).astype(np.float32) for i in range(8)]
CLASSES = ["run", "walk"] * 4


def text(path, rows, separator=","):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("\n".join(separator.join(map(str, row)) for row in rows))


def picture(path, shade):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", (8, 8), shade).save(path)


def timed(path, signal, order=(0, 1, 2), rate=50):
    rows = [[f"{i / rate:.2f}", *row, "ann"] for i, row in enumerate(signal[list(order)].T)]
    text(path, [["time (s)", *("xyz"[c] for c in order), "who"], *rows])


def by_name(data):
    return {name: (data.sample(i).values, data.label_text(i)) for i, name in enumerate(data.names)}


def shades(data):
    return {round(values[0, 0, 0] * 255): label for values, label in by_name(data).values()}


WRITERS = {
    "timed.csv": timed,
    "bare.csv": lambda path, signal: text(path, signal.T),
    "counted.txt": lambda path, s: text(path, [[i, *row] for i, row in enumerate(s.T)], " "),
    "rows.tsv": lambda path, signal: text(path, signal, "\t"),
    "first.npy": np.save,
    "last.npy": lambda path, signal: np.save(path, signal.T),
}


@pytest.mark.parametrize("length", [None, 20])
@pytest.mark.parametrize("form", WRITERS)
def test_a_folder_a_class_of_recordings(tmp_path, form, length):
    for i, (signal, label) in enumerate(zip(SIGNALS, CLASSES, strict=True)):
        (tmp_path / label).mkdir(exist_ok=True)
        WRITERS[form](tmp_path / label / f"{i}{form}", signal[:, :length])
    (tmp_path / "run" / f"broken{form}").write_text("nothing")
    (tmp_path / "README.txt").write_text("Recorded in 2026")
    picture(tmp_path / "plot.png", 0)
    data = read_dataset(tmp_path)
    assert len(data) == 8 and f"run/broken{form}" in dict(data.skipped)
    for i, label in enumerate(CLASSES):
        values, found = by_name(data)[f"{label}/{i}{form}"]
        assert found == label
        assert_array_equal(values, SIGNALS[i][:, :length])


def test_channels_are_matched_by_heading_and_rates_are_made_alike(tmp_path):
    for i, label in enumerate(CLASSES):
        timed(tmp_path / "train" / f"{label}_{i}.csv", SIGNALS[i], (0, 1, 2) if i else (2, 0, 1))
        timed(tmp_path / "test" / f"{label}_{i}.csv", SIGNALS[i], (2, 1, 0))
    timed(tmp_path / "train" / "run_8.csv", np.ones((3, 50)), rate=100)
    timed(tmp_path / "train" / "run_9.csv", SIGNALS[0], (0, 1))
    data, test = read_dataset(tmp_path), read_dataset(tmp_path, part="test")
    assert (data.rate, data.skipped) == (50, [("run_9.csv", "It has no column z.")])
    assert_array_equal(by_name(data)["run_0.csv"][0], SIGNALS[0])
    assert_allclose(by_name(data)["run_8.csv"][0], np.ones((3, 25)), atol=1e-3)
    network, _ = fitted(load("fcn"), data)
    assert (network.input.channel_names, network.input.sample_rate) == (("x", "y", "z"), 50)
    assert_array_equal(examples_for(network, test).inputs([0])[0, :, :20], SIGNALS[0])


LISTS = {
    "plain": (["file", "label"], lambda i, label: [f"{i}.png", label]),
    "headless": (None, lambda i, label: [f"{i}.png", label]),
    "turned": (["animal", "photo"], lambda i, label: [label, f"images/{i}.PNG"]),
    "ids": (["id", "breed"], lambda i, label: [i, label]),
    "pandas": (["", "path", "w", "Class"], lambda i, c: [7 - i, rf"C:\my\images\{i}.png", 8, c]),
    "one-hot": (["image", "run", "walk"], lambda i, c: [f"{i}.png", 1 - i % 2, i % 2]),
}


@pytest.mark.parametrize("separator", ",;")
@pytest.mark.parametrize("form", LISTS)
def test_a_table_of_names_labels_the_files_beside_it(tmp_path, form, separator):
    header, row = LISTS[form]
    for i in (*range(7), 9):
        picture(tmp_path / "images" / f"{i}.png", i)
    rows = [row(i, label) for i, label in enumerate(CLASSES)]
    text(tmp_path / "labels.csv", [header, *rows] if header else rows, separator)
    for source in (tmp_path, tmp_path / "labels.csv"):
        assert shades(read_dataset(source)) == dict(enumerate(CLASSES[:7]))
    assert len(read_dataset(tmp_path).skipped) == 2  # one is not there, and one is not listed


def test_a_table_may_label_recordings_with_numbers_to_predict(tmp_path):
    for i, signal in enumerate(SIGNALS):
        timed(tmp_path / f"take{i}.csv", signal)
    rows = [[f"take{i}.csv", i + 0.5, i] for i in range(8)]
    text(tmp_path / "index.csv", [["file", "speed", "age"], *rows])
    with pytest.raises(Unclear, match="speed, age"):
        read_dataset(tmp_path)
    assert read_dataset(tmp_path, "speed").labels.tolist() == [i + 0.5 for i in range(8)]


def test_class_folders_outrank_a_table_that_holds_no_labels(tmp_path):
    for i, label in enumerate(CLASSES):
        picture(tmp_path / label / f"{i}.png", i)
    text(tmp_path / "sizes.csv", [["file", "width"], *([f"{i}.png", i] for i in range(8))])
    assert shades(read_dataset(tmp_path)) == dict(enumerate(CLASSES))
    text(tmp_path / "labels.csv", [["0.png", "a"], ["1.png", "b"], ["0.png", "b"]])
    with pytest.raises(StudioError, match=r"0\.png more than one label"):
        read_dataset(tmp_path)


def test_a_test_file_never_gets_the_label_of_a_training_file_of_its_name(tmp_path):
    for i in range(8):
        picture(tmp_path / "train" / f"{i}.png", i)
        picture(tmp_path / "test" / f"{i}.png", 100 + i)
    text(tmp_path / "labels.csv", [["id", "label"], *enumerate(CLASSES)])
    assert shades(read_dataset(tmp_path)) == dict(enumerate(CLASSES))
    with pytest.raises(StudioError, match="no labels"):
        read_dataset(tmp_path, part="test")
    text(tmp_path / "test.csv", [["id", "label"], *enumerate(CLASSES[::-1])])
    assert shades(read_dataset(tmp_path, part="test")) == dict(enumerate(CLASSES[::-1], 100))
    assert shades(read_dataset(tmp_path)) == dict(enumerate(CLASSES))


@pytest.mark.parametrize("place", ["X_{0}.npy", "x_{0}.csv", "{0}/X_{0}.txt", "{0}_data.npy"])
def test_samples_and_labels_in_two_files(tmp_path, place):
    x = {"train": np.stack([s[0, :20] for s in SIGNALS]), "test": SIGNALS[0][:2]}
    for part, values in x.items():
        name, labels = place.format(part), CLASSES[: len(values)]
        other = name.replace("X_", "y_").replace("x_", "y_").replace("data", "labels")
        if name.endswith(".npy"):
            np.save(tmp_path / name, values)
            np.save(tmp_path / other, labels)
        else:
            text(tmp_path / name, values)
            text(tmp_path / other, [[label] for label in ["kind"] * (part == "test") + labels])
    for part in x:
        data = read_dataset(tmp_path, part=part)
        assert_array_equal(data.values[:, 0], x[part])
        assert [data.label_text(i) for i in range(len(data))] == CLASSES[: len(x[part])]


def test_a_list_of_class_names_is_not_taken_for_the_labels(tmp_path):
    rows = [[*signal[0, :5], label] for signal, label in zip(SIGNALS, CLASSES, strict=True)]
    text(tmp_path / "data.csv", rows)
    text(tmp_path / "labels.csv", [["run"], ["walk"]])
    assert read_dataset(tmp_path / "data.csv").counts == (4, 4)


def test_a_header_that_lost_a_heading_does_not_make_measurements_the_labels(tmp_path):
    text(tmp_path / "a.csv", [["a", "label"], *([0.5, i + 0.5, c] for i, c in enumerate(CLASSES))])
    with pytest.raises(Unclear, match="shorter than its rows"):
        read_dataset(tmp_path / "a.csv")


@pytest.mark.parametrize("says_so", [False, True])
def test_training_on_a_split_folder_measures_on_its_test_part(tmp_path, capsys, says_so):
    folder = tmp_path / "walks"
    for i, label in enumerate(CLASSES):
        timed(folder / ("test" if i < 3 else "train") / label / f"{i}.csv", SIGNALS[i])
    command = ["train", "fcn", str(folder), "-o", str(tmp_path / "a.cnn"), "--reset", "--json"]
    assert main([*command, "--epochs", "1", *["--test", str(folder)] * says_so]) == 0
    out, err = capsys.readouterr()
    assert "test: 3 samples" in err and json.loads(out)["test_accuracy"] is not None
