import json
from dataclasses import replace

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image

from cnnstudio import InputSpec, Network, StudioError, read_input, save
from cnnstudio.cli import main
from cnnstudio.data import sound
from cnnstudio.data.inputs import column_choice, read_many, read_samples, sample_name
from cnnstudio.data.recording import is_long, overview, scores_over_time, window_length
from cnnstudio.data.sample import Sample
from cnnstudio.data.signals import signal_window
from cnnstudio_layers import Flatten

SPEC = InputSpec(shape=(1, 400), sample_rate=8000)


def tone(rate, count, hertz=440, begins=0.0):
    return 0.5 * np.sin(2 * np.pi * hertz * (begins + np.arange(count) / rate))


@pytest.mark.parametrize(
    ("name", "subtype", "error"),
    [
        ("a.wav", "PCM_16", 1e-4),
        ("a.wav", "PCM_24", 1e-4),
        ("a.wav", "PCM_U8", 1e-2),
        ("a.WAV", "FLOAT", 1e-4),
        ("a.flac", "PCM_16", 1e-4),
        ("a.ogg", "VORBIS", 5e-2),
        ("a.mp3", "MPEG_LAYER_III", 5e-2),
    ],
)
def test_stereo_sound_is_mixed_and_resampled(tmp_path, name, subtype, error):
    soundfile.write(tmp_path / name, tone(44100, 22050)[:, None] * [1.5, 0.5], 44100, subtype)
    (sample,) = read_samples(tmp_path / name, SPEC)
    values, done = signal_window(replace(sample, start=5003), SPEC)
    assert_allclose(values[0], tone(8000, 400, begins=5003 / 44100), atol=error)
    assert done[:2] == ["resampled from 44,100 to 8,000 Hz", "2 channels mixed to mono"]
    assert window_length(sample, SPEC) == 2205 and is_long(sample, SPEC)
    assert column_choice(tmp_path / name, SPEC) is None


@pytest.mark.parametrize("rate", [3000, 7919.3, 11025, 16000, 96000])
def test_any_rate_gives_the_tone_at_the_right_phase(rate):
    sample = Sample("s", tone(rate, 20000)[None], rate=rate, start=4321)
    expected = tone(8000, 400, begins=4321 / rate)
    assert_allclose(signal_window(sample, SPEC)[0][0], expected, atol=1e-3)


def test_a_tone_too_high_for_the_input_does_not_alias():
    sample = Sample("s", tone(48000, 9000, 7000)[None], rate=48000, start=3000)
    assert np.abs(signal_window(sample, SPEC)[0]).max() < 1e-3


def test_padding_and_repeating_are_said():
    values, done = signal_window(Sample("s", np.ones((1, 2))), InputSpec(shape=(2, 4)))
    assert values.tolist() == [[1, 1, 0, 0]] * 2
    assert done == ["1 channel repeated to make 2", "padded with 2 zeros"]


def test_a_sound_paged_from_disk_is_the_same(tmp_path, monkeypatch):
    values = np.arange(-3000, 3000, dtype=np.int16).reshape(-1, 2)
    soundfile.write(tmp_path / "a.wav", values, 8000)
    monkeypatch.setattr(sound, "_BYTES_IN_MEMORY", 100)
    assert_array_equal(read_samples(tmp_path / "a.wav", SPEC)[0].values, values.T)


def test_unusable_sound_says_why(tmp_path):
    path = tmp_path / "a.wav"
    for values, words in (([], "no sound"), ([np.nan], "not finite")):
        soundfile.write(path, values, 8000, "FLOAT")
        with pytest.raises(StudioError, match=words):
            read_samples(path, SPEC)
    path.write_bytes(b"RIFF and nothing more")
    with pytest.raises(StudioError, match="damaged"):
        read_samples(path, SPEC)


def test_the_overview_keeps_a_single_spike():
    values = np.zeros((2, 1003), np.int16)
    values[0, -1], values[1, 0] = 16384, -32768
    low, high = overview(Sample("s", values, is_sound=True), 4)
    assert high.tolist() == [[0, 0, 0, 0.5], [0] * 4] and low.tolist() == [[0] * 4, [-1, 0, 0, 0]]
    assert overview(Sample("s", np.array([[1, 2]])), 4)[1].tolist() == [[1, 1, 2, 2]]


def test_scores_run_from_the_first_window_to_the_last():
    ramp = Sample("s", np.arange(102.0)[None])
    starts, scores = scores_over_time(Network((1, 2), [Flatten()]), ramp, most=3)
    assert starts.tolist() == [0, 50, 100] and scores.tolist() == [[0, 1], [50, 51], [100, 101]]


def test_a_folder_is_listed_in_natural_order_and_read_late(tmp_path):
    for name in ("10.png", "2.PNG", "._2.png"):
        Image.new("L", (2, 2), 255).save(tmp_path / name)
    for name in ("3.jpg", "Thumbs.db", "labels.csv"):
        (tmp_path / name).write_text("1,2")
    samples = read_many([tmp_path], InputSpec(shape=(1, 2, 2)))
    assert [sample_name(samples, i) for i in range(len(samples))] == ["2.PNG", "3.jpg", "10.png"]
    assert samples[2].values.min() == 1
    (tmp_path / "2.PNG").unlink()
    for index, name in enumerate(("2.PNG", "3.jpg")):
        with pytest.raises(StudioError, match=name):
            samples[index]


def test_run_covers_a_recording_to_its_end(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    network = Network((1, 2), [Flatten()])
    save(network, "n.cnn")
    (tmp_path / "in").mkdir()
    rows = "".join(f"{i / 2},{i},{i + 10},0\n" for i in range(5))
    (tmp_path / "in/t.csv").write_text(f"time,a,b,c\n{rows}")
    assert main(["run", "n.cnn", "in"]) == 2
    assert "--columns" in capsys.readouterr().err
    assert main(["run", "n.cnn", "in", "--columns", "b", "--json", "--maps", "m.npz"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert result["inputs"] == ["t.csv at 0 s", "t.csv at 1 s", "t.csv at 1.5 s"]
    assert result["outputs"] == [[10, 11], [12, 13], [13, 14]]
    assert read_input("in", network, ["b"])[:, 0].tolist() == result["outputs"]
    assert main(["run", "n.cnn", "m.npz", "--maps", "m.npz"]) == 2
    assert "is an input" in capsys.readouterr().err
