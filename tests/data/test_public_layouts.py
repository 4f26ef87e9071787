"""Made-up values, laid out as public data sets' documentation describes them."""

import numpy as np
import pytest
import scipy.io

from cnnstudio import read_dataset
from cnnstudio.data.reading import Unclear
from cnnstudio.data.sets import found_test
from support.sets import activities, sound, spots, table, walk

RNG = np.random.default_rng
NAMES = ["dog", "rain", "siren"]


def offered(data):
    return [choice["group"] for choice in data.offer.choices] if data.offer else []


def test_wisdm(tmp_path):
    rows = [
        [user, name, 49105962326000 + 50_000_000 * i, *row[:2], f"{row[2]:.4f};"]
        for user in (33, 17, 20)
        for i, (row, name) in enumerate(activities(["Jogging", "Walking"], seed=user))
    ]
    file = table(tmp_path / "WISDM_ar_v1.1_raw.txt", rows)
    data = read_dataset(file)
    assert data.classes == ("Jogging", "Walking") and data.shape[0] == 3 and data.shape[1] > 16
    assert len(read_dataset(file, group=offered(data)[0]).group_names) == 3


def test_uci_har(tmp_path):
    for part, count in (("train", 60), ("test", 30)):
        values = [[f"{v: .7e}" for v in row] for row in RNG(count).uniform(-1, 1, (count, 561))]
        table(tmp_path / part / f"X_{part}.txt", values, delimiter=" ")
        table(tmp_path / part / f"y_{part}.txt", [[i % 6 + 1] for i in range(count)])
        table(tmp_path / part / f"subject_{part}.txt", [[i // 10 + 1] for i in range(count)])
        for axis in "xyz":
            file = tmp_path / part / "Inertial Signals" / f"total_acc_{axis}_{part}.txt"
            table(file, walk(count, 128).tolist(), delimiter=" ")
    table(tmp_path / "activity_labels.txt", [[1, "WALKING"], [2, "SITTING"]], delimiter=" ")
    table(tmp_path / "features.txt", [[i, f"f-{i}"] for i in range(561)], delimiter=" ")
    data = read_dataset(tmp_path)
    assert (len(data), data.shape, len(data.classes)) == (60, (1, 561), 6)
    assert len(found_test(tmp_path, data)[1]) == 30


def test_pamap2(tmp_path):
    steps = enumerate(activities([1, 4, 17], channels=51))
    rows = [[8.38 + i / 100, name, "NaN" if i % 11 else 104, *row] for i, (row, name) in steps]
    file = table(tmp_path / "subject101.dat", rows, delimiter=" ")
    with pytest.raises(Unclear, match="layout"):
        read_dataset(file)
    data = read_dataset(file, ignore=3, layout="steps")
    assert (data.classes, data.shape, data.rate) == (
        ("1", "4", "17"),
        (51, 200),
        pytest.approx(100),
    )


def test_mhealth(tmp_path):
    for subject in (1, 2, 3):
        rows = [[*row, name] for row, name in activities([0, 1, 2], channels=23, seed=subject)]
        table(tmp_path / f"mHealth_subject{subject}.log", rows, delimiter="\t")
    with pytest.raises(Unclear, match="layout"):
        read_dataset(tmp_path)
    data = read_dataset(tmp_path, layout="steps")
    assert (data.classes, data.shape[0], offered(data)) == (("0", "1", "2"), 23, ["file"])


def test_mobiact_names(tmp_path):
    for number in range(24):
        name = (
            f"{['WAL', 'STD', 'FKL'][number % 3]}_acc_{number // 6 + 1}_{number // 3 % 2 + 1}.txt"
        )
        table(tmp_path / name, walk(60, seed=number).tolist())
    data = read_dataset(tmp_path)
    assert (data.classes, data.shape, offered(data)) == (("FKL", "STD", "WAL"), (3, 60), ["name:3"])


def test_esc50(tmp_path):
    rows = []
    for i in range(30):
        fold, target, source, take = i // 6 + 1, i // 2 % 3, 100032 + i // 2, "AB"[i % 2]
        name = sound(tmp_path / "audio" / f"{fold}-{source}-{take}-{target}.wav", i).name
        rows.append([name, fold, target, NAMES[target], True, source, take])
    table(
        tmp_path / "meta" / "esc50.csv", rows, "filename,fold,target,category,esc10,src_file,take"
    )
    data = read_dataset(tmp_path)
    assert (len(data), list(data.classes)) == (30, NAMES) and "fold" in offered(data)


def test_urbansound8k(tmp_path):
    rows = []
    for i in range(30):
        fold, target, source = i // 6 + 1, i // 2 % 3, 100032 + i // 2
        name = sound(tmp_path / "audio" / f"fold{fold}" / f"{source}-{target}-0-{i}.wav", i).name
        rows.append([name, source, 0.0, 4.0, 1, fold, target, NAMES[target]])
    header = "slice_file_name,fsID,start,end,salience,fold,classID,class"
    table(tmp_path / "metadata" / "UrbanSound8K.csv", rows, header)
    data = read_dataset(tmp_path)
    assert (len(data), list(data.classes)) == (30, NAMES) and "fold" in offered(data)


def test_speech_commands(tmp_path):
    speakers = ["3cfc6b3a", "0a7c2a8d", "b9515bf3"]
    names = [f"{w}/{s}_nohash_{n}.wav" for w in ("happy", "no") for s in speakers for n in (0, 1)]
    for number, name in enumerate(names):
        sound(tmp_path / name, number)
    table(tmp_path / "testing_list.txt", [[name] for name in names[::3]])
    table(tmp_path / "validation_list.txt", [[name] for name in names[1::3]])
    data = read_dataset(tmp_path)
    assert (len(data), data.classes, offered(data)) == (12, ("happy", "no"), ["name:1"])


def test_svhn(tmp_path):
    x, y = spots(40, 32, colour=True)
    scipy.io.savemat(
        tmp_path / "train_32x32.mat", {"X": np.moveaxis(x, 0, -1), "y": 1 + 9 * y[:, None]}
    )
    data = read_dataset(tmp_path / "train_32x32.mat")
    assert data.classes == ("1", "10") and np.array_equal(data.values, np.moveaxis(x, 3, 1))


def test_epileptic_seizure_recognition(tmp_path):
    values = RNG(0).integers(-900, 900, (50, 178)).tolist()
    rows = [[f"X{i % 23}.V1.{i * 7}", *row, i % 5 + 1] for i, row in enumerate(values)]
    header = ",".join(['""', *(f"X{i + 1}" for i in range(178)), "y"])
    data = read_dataset(table(tmp_path / "data.csv", rows, header))
    assert (data.shape, len(data.classes)) == ((1, 178), 5)


def test_letter_recognition(tmp_path):
    values = RNG(0).integers(0, 16, (520, 16)).tolist()
    rows = [[chr(65 + i * 7 % 26), *row] for i, row in enumerate(values)]
    data = read_dataset(table(tmp_path / "letter-recognition.data", rows))
    assert (data.shape, len(data.classes)) == ((1, 16), 26)


def test_medmnist(tmp_path):
    arrays = {}
    for seed, part in enumerate(("train", "val", "test")):
        x, y = spots(10 * (3 - seed), 28, seed=seed)
        arrays |= {f"{part}_images": x, f"{part}_labels": y[:, None]}
    np.savez_compressed(file := tmp_path / "breastmnist.npz", **arrays)
    data = read_dataset(file)
    assert (len(data), data.shape, len(found_test(file, data)[1])) == (30, (1, 28, 28), 10)


def test_the_real_chest_accelerometer(shared):
    data = read_dataset(shared / "recordings" / "chest-accelerometer.csv")
    assert (data.shape, data.reading.ignore) == ((3, 128), ("sequential_number",))
    assert data.counts == (805, 72, 119, 272, 50, 14, 272)


def test_the_real_zip_of_spoken_digits(shared):
    data = read_dataset(shared / "spoken-digits-full.zip")
    assert (data.counts, offered(data)) == ((300,) * 10, ["name:2"])
