"""Files as people have them."""

import pickle
import shutil
import tracemalloc

import av
import numpy as np
import pillow_heif
import pytest
import scipy.io
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from cnnstudio import Network, StudioError, read_dataset, read_input, save, train
from cnnstudio.core.progress import Cancelled, watched
from cnnstudio.data.sets import stores
from cnnstudio_layers import AveragePool, Dense, Flatten
from support.sets import picture_folders, sound, spots, table, walk

ROWS = [[*row, "ab"[i % 2]] for i, row in enumerate(walk(40, 4, 2.0).round(3).tolist())]
TONE = 0.5 * np.sin(np.arange(16000) * 2 * np.pi * 440 / 16000).astype(np.float32)
EAR = Network((1, 8000)).with_input(sample_rate=16000)


def test_a_zip_is_read_as_its_folder(tmp_path):
    folder = picture_folders(tmp_path / "all" / "pets", *spots(10))
    (tmp_path / "all" / "__MACOSX" / "pets" / "0").mkdir(parents=True)
    (tmp_path / "all" / "__MACOSX" / "pets" / "0" / "._0000.png").write_bytes(b"\0\5\26\7")
    data = read_dataset(shutil.make_archive(tmp_path / "pets", "zip", tmp_path / "all"))
    assert_array_equal(data.values, read_dataset(folder).values)
    assert data.classes == ("0", "1") and not data.skipped
    unpacked = data.scratch.path
    del data
    assert not unpacked.exists()


@pytest.mark.parametrize("suffix", ["csv", "npy"])
def test_one_long_recording_a_class(tmp_path, suffix):
    for number, name in enumerate(["flex", "punch"]):
        values = walk(1190, 6, 0.1 + number / 9, number)
        if suffix == "csv":
            table(tmp_path / f"{name}.csv", values.tolist(), "aX,aY,aZ,gX,gY,gZ")
        else:
            np.save(tmp_path / name, values)
    assert read_dataset(tmp_path).shape == (6, 128)
    data = read_dataset(tmp_path, window=119, hop=119)
    assert (data.classes, data.counts) == (("flex", "punch"), (10, 10))
    assert_allclose(data.values[19], values[-119:].T, atol=1e-4)


def test_one_long_sound_a_class(tmp_path):
    for number, name in enumerate(["fan", "tap"]):
        sound(tmp_path / f"{name}.wav", number, seconds=5)
    data = read_dataset(tmp_path)
    assert (data.classes, data.shape, data.counts) == (("fan", "tap"), (1, 8000), (9, 9))


def test_one_array_of_pictures_a_class(tmp_path):
    x, y = spots(20, 28)
    for label, name in enumerate(["apple", "bee"]):
        np.save(tmp_path / name, x[y == label].reshape(10, -1))
    data = read_dataset(tmp_path)
    assert data.classes == ("apple", "bee") and np.array_equal(data.values[:][:, 0], x)


@pytest.mark.parametrize(
    ("name", "header", "line"),
    [
        ("a.data", "", "{},{},{},{},{}"),
        ("a.tes", "", "{},{},{},{},{}"),
        ("a.whatever", "", "{},{},{},{},{}"),
        ("a.txt", "", "{} {}\t{}  {}\t{}"),
        ("a.csv", "", "{},{},{},{},{};"),
        ("a.csv", "a;b;c;d;label;", "{};{};{};{};{};"),
        ("a.csv", "a,b,c,d,label\nm/s²,°C,V,%,", "{},{},{},{},{}"),
        ("a.csv", "a,b,c,d,label\n-,-,-,-,", "{},{},{},{},{}"),
        ("a.csv", "a,b,c,d,label\n[g],[g],[g],[V],[-]", "{},{},{},{},{}"),
    ],
)
def test_a_table_as_it_was_saved(tmp_path, name, header, line):
    data = read_dataset(table(tmp_path / name, [[line.format(*row)] for row in ROWS], header))
    assert_allclose(data.values[:, 0], [row[:4] for row in ROWS], atol=1e-6)
    assert data.classes == ("a", "b")


def test_series_without_labels_can_be_run(command, tmp_path):
    (tmp_path / "a.ts").write_text("@classLabel false\n@data\n1,2,3\n4,5,6\n")
    save(Network((1, 3), [Flatten()], predicts="numbers"), "m.cnn")
    assert command("run", "m.cnn", "a.ts")["outputs"] == [[1, 2, 3], [4, 5, 6]]
    assert command.status("data", "a.ts") == 2 and "label" in command.err


def test_matlab_files(tmp_path):
    x, y = spots(12, 8)
    scipy.io.savemat(tmp_path / "set.mat", {"data": x, "labels": y[:, None]})
    assert_array_equal(read_dataset(tmp_path / "set.mat").values[:, 0], x)
    scipy.io.savemat(tmp_path / "one.mat", {"signal": np.arange(6.0)})
    assert read_input(tmp_path / "one.mat", Network((1, 6))).tolist() == [[[0, 1, 2, 3, 4, 5]]]


@pytest.mark.parametrize("suffix", ["HEIC", "avif"])
def test_phone_photos(tmp_path, suffix):
    photo, file = Image.fromarray(spots(2, 64, colour=True)[0][1]), tmp_path / f"a.{suffix}"
    (pillow_heif.from_pillow(photo) if suffix == "HEIC" else photo).save(file, quality=95)
    found = read_input(file, Network((3, 64, 64)))[0]
    assert np.abs(found - np.moveaxis(np.asarray(photo), 2, 0) / 255).mean() < 0.01


def test_a_voice_memo(tmp_path):
    with av.open(str(tmp_path / "a.m4a"), "w") as file:
        file.metadata["title"] = "cafe"
        stream = file.add_stream("aac", 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(TONE[None], "fltp", "mono")
        frame.sample_rate = 16000
        file.mux([*stream.encode(frame), *stream.encode(None)])
    in_latin_1 = (tmp_path / "a.m4a").read_bytes().replace(b"cafe", b"caf\xe9")
    (tmp_path / "a.m4a").write_bytes(in_latin_1)
    heard = read_input(tmp_path / "a.m4a", EAR)[0, 0]
    assert np.abs(np.fft.rfft(heard)).argmax() == 220 and heard.std() == pytest.approx(0.35, 0.1)


def test_a_flac_that_does_not_state_its_length(tmp_path):
    soundfile.write(file := tmp_path / "a.flac", TONE, 16000)
    data = bytearray(file.read_bytes())
    data[21] &= 0xF0  # the 36 bits of STREAMINFO that count the samples
    data[22:42] = bytes(20)
    file.write_bytes(data)
    assert_allclose(read_input(file, EAR).ravel(), TONE, atol=1e-4)


def test_odd_exif_stops_nothing(tmp_path):
    picture_folders(tmp_path, *spots(4))
    # Turned by 6, beside a resolution that is text where a fraction belongs.
    tags = b"\x01\x12\0\3\0\0\0\1\0\6\0\0" + b"\x01\x1a\0\2\0\0\0\3ab\0\0"
    exif = b"Exif\0\0MM\0*\0\0\0\x08\0\2" + tags + bytes(4)
    Image.new("L", (20, 10)).save(tmp_path / "0" / "odd.jpg", exif=exif)
    data = read_dataset(tmp_path)
    assert len(data) == 5 and data.sample(data.names.index("0/odd.jpg")).values.shape == (1, 20, 10)


@pytest.mark.parametrize(
    ("name", "start", "words"),
    [
        ("a.pdf", b"%PDF-1.7\n", "Portable Document"),
        ("a.db", b"SQLite format 3\0", "SQLite"),
        ("a.x", b"\7\1\3\2" * 9, "not known"),
    ],
)
def test_an_unknown_file_is_named_for_what_it_is(command, tmp_path, name, start, words):
    (tmp_path / name).write_bytes(start + b" " * 200)
    for arguments in (["run", "spikes"], ["data"]):
        assert command.status(*arguments, name) == 2
        assert words in command.err and "PNG" not in command.err


@pytest.mark.parametrize("write", [np.savez, np.savez_compressed, np.save])
def test_a_large_array_is_trained_on_from_the_disk(tmp_path, monkeypatch, write):
    monkeypatch.setattr(stores, "MOST_HELD", 1_000_000)
    x, y = np.zeros((4000, 128, 128), np.uint8), np.arange(4000) % 2
    x[:, :8] = np.random.default_rng(0).integers(0, 128, (4000, 8, 128)) + 127 * y[:, None, None]
    if write is np.save:
        np.save(tmp_path / "y.npy", y)
        np.save(file := tmp_path / "x.npy", x)
    else:
        write(file := tmp_path / "set.npz", x=x, y=y)
    network = Network((1, 128, 128), [AveragePool(size=8), Flatten(), Dense(units=2)])
    tracemalloc.start()
    data = read_dataset(file)
    result = train(network, data, epochs=2, learning_rate=0.05)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 0.7 * x.nbytes and result.validation.accuracy == 1
    sent = pickle.dumps(data)
    assert len(sent) < x.nbytes / 100
    assert_array_equal(pickle.loads(sent).values[[7, 3]][:, 0], x[[7, 3]])


def test_an_array_that_changes_on_disk_is_not_misread(tmp_path, monkeypatch):
    monkeypatch.setattr(stores, "MOST_HELD", 100)
    np.savez(tmp_path / "set.npz", x=spots(20)[0], y=spots(20)[1])
    data = read_dataset(tmp_path / "set.npz")
    np.savez(tmp_path / "set.npz", x=spots(4)[0], y=spots(4)[1])
    with pytest.raises(StudioError, match="has changed"):
        data.sample(15)


def test_reading_reports_its_progress_and_can_be_cancelled(tmp_path):
    picture_folders(tmp_path, *spots(10))
    reports = []

    def watch(what, done, total):
        reports.append((done, total))
        if done == 3:
            raise Cancelled

    with watched(watch), pytest.raises(Cancelled):
        read_dataset(tmp_path)
    assert reports[-4:] == [(0, 10), (1, 10), (2, 10), (3, 10)]


def test_a_damaged_matlab_file_crashes_nothing(tmp_path):
    scipy.io.savemat(file := tmp_path / "a.mat", {"x": np.ones((4, 4))})
    data = bytearray(file.read_bytes())
    data[176] = 200  # the type of its numbers, which SciPy looks up unchecked
    file.write_bytes(data)
    with pytest.raises(StudioError, match="damaged"):
        read_dataset(file)
