import gzip
import pickle
import struct
import zipfile
from pathlib import Path

import numpy as np
import pytest
import soundfile
from PIL import Image

from cnnstudio import StudioError, read_dataset
from cnnstudio.data import grid
from cnnstudio.data.bundled import digits
from cnnstudio.data.reading import Unclear
from cnnstudio.data.sets import dataset_of, found_test
from cnnstudio.data.sets.parts import sibling_test

SHARED = Path(__file__).parents[3] / "shared" / "data"
ROWS = np.random.default_rng(0).normal(size=(6, 5)).round(3)


def labels(data):
    return [data.label_text(i) for i in range(len(data))]


def write(path, rows, separator=","):
    path.write_text("\n".join(separator.join(map(str, row)) for row in rows))
    return path


def write_idx(path, array):
    data = struct.pack(f">2xBB{array.ndim}I", 8, array.ndim, *array.shape) + array.tobytes()
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return path


def picture(path, shade=0, size=(8, 8)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("L", size, shade).save(path)


@pytest.mark.parametrize("separator", [",", ";", "\t", "  "])
@pytest.mark.parametrize("place", [0, 5])
@pytest.mark.parametrize(
    ("given", "classes"),
    [
        (["dog", "cat"], ("cat", "dog")),
        (["1", "-1"], ("-1", "1")),
        (["1.0000e+01", "2.0000e+00"], ("2", "10")),
    ],
)
def test_the_label_is_found_at_either_end(tmp_path, separator, place, given, classes):
    rows = [[*row[:place], given[i % 2], *row[place:]] for i, row in enumerate(ROWS)]
    data = read_dataset(write(tmp_path / "set.txt", rows, separator))
    assert data.classes == classes and data.labels.tolist() == [1, 0] * 3
    assert np.allclose([sample.values[0] for sample in data.samples], ROWS)


@pytest.mark.parametrize("header", [["", 0, 1, "Class", 2, 3, 4], ["id", *"abycde"]])
def test_a_named_label_and_an_index_are_not_data(tmp_path, header):
    rows = [[i, *row[:2], i % 3, *row[2:]] for i, row in enumerate(ROWS)]
    data = read_dataset(write(tmp_path / "set.csv", [header, *rows]))
    assert data.counts == (2, 2, 2) and np.allclose(data.values[:, 0], ROWS)


def test_two_likely_label_columns_are_left_to_the_user(tmp_path):
    path = write(tmp_path / "set.csv", [[i % 2, *row, i % 3] for i, row in enumerate(ROWS)])
    with pytest.raises(Unclear, match="column 1 or column 7"):
        read_dataset(path)
    assert read_dataset(path, 1).counts == (3, 3)
    assert read_dataset(path, "last").counts == (2, 2, 2)


def test_fractions_are_numbers_to_predict(tmp_path):
    data = read_dataset(write(tmp_path / "set.csv", [[*"abcd", "target"], *ROWS]))
    assert data.classes == () and np.allclose(data.labels, ROWS[:, 4])


@pytest.mark.parametrize("cell", ["oops", ""])
@pytest.mark.parametrize("column", [2, 5])
def test_a_faulty_cell_is_named(tmp_path, cell, column):
    rows = [[i % 2, *row] for i, row in enumerate(ROWS)]
    rows[3][column] = cell
    with pytest.raises(StudioError, match=f"row 4, column {column + 1}"):
        read_dataset(write(tmp_path / "set.csv", rows))


@pytest.mark.parametrize("filler", [["NaN"], []])
def test_rows_may_end_early(tmp_path, filler):
    lengths = [5, 3, 4, 5, 2, 4]
    rows = [[i % 2, *ROWS[i, :n], *filler * (5 - n)] for i, n in enumerate(lengths)]
    data = read_dataset(write(tmp_path / "A_TRAIN.tsv", rows, "\t"))
    assert [sample.values.shape[1] for sample in data.samples] == lengths


def test_a_ts_file_has_channels_of_unequal_length(tmp_path):
    path = tmp_path / "a.ts"
    path.write_text("# about\n@classLabel true b a\n@data\n1,2,3:4,5,6:b\n\n7,8:9,10:a\n")
    data = read_dataset(path)
    assert labels(data) == ["b", "a"] and data.sample(1).values.tolist() == [[7, 8], [9, 10]]
    path.write_text("@targetLabel true\n@data\n1,2:3\n3,4:5\n")
    assert read_dataset(path).labels.tolist() == [3, 5] and not read_dataset(path).classes
    path.write_text("@data\n1,2,3:a\n1,?,3:b\n")
    with pytest.raises(StudioError, match="row 3"):
        read_dataset(path)


@pytest.mark.parametrize("first", [True, False])
def test_rows_of_pixels_are_images(tmp_path, first):
    x, y = (array[:30] for array in digits())
    rows = np.column_stack([y, x.reshape(30, -1)][:: 1 if first else -1])
    data = read_dataset(write(tmp_path / "set.csv", rows))
    assert data.values.dtype == np.uint8 and np.array_equal(data.values[:, 0], x)
    assert np.array_equal(data.labels, y)


@pytest.mark.parametrize("suffix", ["", ".gz"])
def test_idx_images_find_their_labels_and_their_test_set(tmp_path, suffix):
    x, y = (array[:20].astype(np.uint8) for array in digits())
    images = write_idx(tmp_path / f"train-images-idx3-ubyte{suffix}", x)
    with pytest.raises(StudioError, match="train-labels-idx1-ubyte"):
        read_dataset(images)
    write_idx(tmp_path / "train-labels.idx1-ubyte", y)
    test = write_idx(tmp_path / "t10k-images-idx3-ubyte.gz", x)
    write_idx(tmp_path / "t10k-labels-idx1-ubyte.gz", y)
    for source in (images, tmp_path):
        data = read_dataset(source)
        assert np.array_equal(data.values[:, 0], x) and np.array_equal(data.labels, y)
        assert found_test(source, data)[1].name == test.name


def test_sizes_past_the_limits_are_refused(tmp_path, monkeypatch):
    path = tmp_path / "a-images-idx3-ubyte"
    path.write_bytes(struct.pack(">4I", 0x803, 4_000_000_000, 28, 28))
    with pytest.raises(StudioError, match="past the limit"):
        read_dataset(path)
    with zipfile.ZipFile(tmp_path / "a.npz", "w") as archive:
        for name in "xy":
            with archive.open(f"{name}.npy", "w") as file:
                header = {"descr": "<f4", "fortran_order": False, "shape": (10**12, 9)}
                np.lib.format.write_array_header_1_0(file, header)
    with pytest.raises(StudioError, match="header promises"):
        read_dataset(tmp_path / "a.npz")
    monkeypatch.setattr(grid, "MAX_TABLE_BYTES", 1000)
    (tmp_path / "a.csv.gz").write_bytes(gzip.compress(b"1,2\n" * 251))
    with pytest.raises(StudioError, match="past the limit"):
        read_dataset(tmp_path / "a.csv.gz")


@pytest.mark.parametrize("y", [np.eye(2)[[1, 0, 1]], [[5], [2], [5]], ["up", "down", "up"]])
def test_an_archive_may_have_channels_last_and_any_kind_of_label(tmp_path, y):
    x = np.random.default_rng(0).integers(0, 256, (3, 40, 50, 3), np.uint8)
    np.savez(tmp_path / "set.npz", x=x, y=y)
    sent = pickle.dumps(read_dataset(tmp_path / "set.npz"))
    data = pickle.loads(sent)
    assert data.labels.tolist() == [1, 0, 1] and len(sent) < 1.2 * x.nbytes
    assert np.allclose(data.sample(2).values, x[2].transpose(2, 0, 1) / 255)


def test_arrays_that_are_no_set_say_why():
    with pytest.raises(StudioError, match="6 samples, but 2 labels"):
        dataset_of(ROWS, [0, 1])
    with pytest.raises(StudioError, match="not finite"):
        dataset_of(ROWS * np.nan, range(6))


def test_stray_files_stop_nothing(tmp_path):
    for name in ("class 10/a.png", "class 2/a.PNG", "class 2/more/b.png", "cover.png"):
        picture(tmp_path / name)
    picture(tmp_path / "class 10/large.png", 51, (600, 400))
    for name in ("class 2/broken.png", "train.txt", "test.txt", ".DS_Store"):
        (tmp_path / name).write_text("no")
    data = read_dataset(tmp_path)
    assert (data.classes, data.counts, data.shape) == (("class 2", "class 10"), (2, 2), (1, 8, 8))
    reasons = dict(data.skipped)
    assert reasons.keys() == {"class 2/broken.png", "train.txt", "test.txt", "cover.png"}
    assert "not a PNG" in reasons["class 2/broken.png"]
    assert np.allclose(data.samples[-1].values, 0.2)


def test_train_and_test_folders_are_not_classes(tmp_path):
    for name in ("train/a/1.png", "train/b/1.png", "test/a/1.png"):
        picture(tmp_path / name)
    assert labels(read_dataset(tmp_path)) == ["a", "b"]
    assert labels(read_dataset(sibling_test(tmp_path / "train"))) == ["a"]
    assert sibling_test(tmp_path / "test") is None


@pytest.mark.parametrize("pattern", ["{}_ann_{}", "{}.{}", "{}{}", "{} ({})", "{1}-{0}"])
def test_the_label_may_be_in_the_file_name(tmp_path, pattern):
    for label in ("no", "yes"):
        for take, rate in enumerate((8000, 8000, 16000)):
            name = f"{pattern.format(label, take + 3 * (label == 'no'))}.wav"
            soundfile.write(tmp_path / name, np.zeros(rate // 10), rate)
    data = read_dataset(tmp_path)
    assert (data.classes, data.rate, data.shape) == (("no", "yes"), 8000, (1, 800))


@pytest.mark.skipif(not SHARED.is_dir(), reason="needs the real data")
@pytest.mark.parametrize(
    ("name", "count", "classes", "shape"),
    [
        ("mnist/mnist_5k.csv.gz", 5000, 10, (1, 28, 28)),
        ("mnist/t10k-images-idx3-ubyte.gz", 10000, 10, (1, 28, 28)),
        ("fashion", 900, 10, (1, 28, 28)),
        ("spoken-digits", 300, 10, (1, 7361)),
        ("series/Coffee/Coffee_TRAIN.txt", 28, 2, (1, 286)),
        ("series/GunPoint/GunPoint_TRAIN.tsv", 50, 2, (1, 150)),
        ("series/BasicMotions", 40, 4, (6, 100)),
        ("series/JapaneseVowels/JapaneseVowels_TEST.ts", 370, 9, (12, 29)),
    ],
)
def test_real_sets_load_as_they_are(name, count, classes, shape):
    data = read_dataset(SHARED / name)
    assert (len(data), len(data.classes), data.shape) == (count, classes, shape)


def test_a_row_of_units_and_a_label_in_capitals_change_nothing(tmp_path):
    path = tmp_path / "set.csv"
    path.write_text("a,b,label\nm,s,\n1.5,2,cat\n3,4,CAT\n5,6,cat\n7,8,a\n9,1,A\n")
    assert labels(read_dataset(path)) == ["cat", "cat", "cat", "a", "A"]


@pytest.mark.parametrize("late", [0.5, 256, -1])
def test_a_late_value_that_is_no_byte_is_kept(tmp_path, late):
    rows = [[1, 2, "a"], [3, 4, "b"]] * 200 + [[5, late, "a"]]
    assert read_dataset(write(tmp_path / "set.csv", rows)).values[-1, 0, 1] == late
