"""Training on sound: its augmentation, the class for nothing, and the starting network."""

import numpy as np
import pytest
import soundfile
from numpy.testing import assert_allclose

from cnnstudio import StudioError, load, read_dataset, starting_network, train
from cnnstudio.learn.job import job_for
from cnnstudio.learn.settings import Settings
from cnnstudio.learn.sound_augment import augmented_sounds
from cnnstudio_layers import Conv, LogMel
from support.sets import beep, beeps

SWEEPS = {"up": (400, 1600), "down": (1600, 400)}


def changed(wave, **settings):
    batch = np.tile(wave.astype(np.float32), (60, 1, 1))
    return augmented_sounds(batch, Settings(**settings), np.random.default_rng(0))[:, 0]


def pitches(waves):
    return np.abs(np.fft.rfft(waves)).argmax(1) * 8000 / waves.shape[1]


def settled(network, data, **settings):
    return job_for(network, data, Settings(**settings), None)


def test_a_shift_takes_a_sound_anywhere_in_time_but_keeps_it_in_view_and_in_tune():
    wave = np.pad(beep(1000, 1000), (0, 6400))
    waves = changed(wave, shift=7999)
    peaks = np.abs(waves).argmax(1)
    assert peaks.min() < 1500 and peaks.max() > 6500 and (pitches(waves) == 1000).all()
    assert_allclose(np.square(waves).sum(1), np.square(wave).sum(), rtol=0.01)
    near = np.abs(changed(np.roll(wave, 3000), shift=40)).argmax(1) - np.abs(wave).argmax() - 3000
    assert 30 < np.abs(near).max() <= 40


def test_gain_speed_and_background_stay_within_their_settings():
    wave = np.pad(beep(1000, 1000), 3200)
    decibels = 20 * np.log10(changed(wave, gain=12).max(1) / wave.max())
    assert -12 <= decibels.min() < -9 and 9 < decibels.max() <= 12
    heard = pitches(changed(wave, speed=0.1))
    assert 880 <= heard.min() < 930 and 1070 < heard.max() <= 1110
    noise = changed(wave, background=0.2)[:, :3000].std(1) / beep(1000, 1000).std()
    assert noise.min() == 0 and 0.1 < noise.max() < 0.3


def test_masks_silence_a_stretch_of_time_or_a_band():
    waves = changed(np.random.default_rng(0).normal(size=4000), masks=0.3)
    gaps = (waves == 0).mean(1)
    bands = np.abs(np.fft.rfft(waves[gaps == 0]))[:, :2000].reshape(-1, 40, 50).mean(2)
    assert 0.15 < gaps.max() <= 0.3 and (bands.min(1) < 0.1 * bands.max(1)).any()


def test_notes_that_differ_by_pitch_keep_their_speed(tmp_path):
    notes = read_dataset(beeps(tmp_path / "notes", {"a": (440, 440), "b": (494, 494)}))
    job = settled(starting_network(notes), notes)
    assert (
        job.settings.speed == 0 and job.settings.gain and "not vary in speed" in " ".join(job.notes)
    )
    assert settled(starting_network(notes), notes, speed=0.2).settings.speed == 0.2
    sweeps = read_dataset(beeps(tmp_path / "sweeps", {"low": (200, 900), "high": (1500, 3500)}))
    assert settled(starting_network(sweeps), sweeps).settings.speed > 0


def test_by_default_noise_and_silence_are_nothing_and_a_sound_is_heard_anywhere(tmp_path):
    data = read_dataset(beeps(tmp_path, SWEEPS))
    network = starting_network(data, ram="24 kB")
    assert isinstance(network.blocks[0].layer, LogMel)
    assert any(
        b.layer.groups == b.layer.filters > 1 for b in network.blocks if type(b.layer) is Conv
    )
    network = train(network, data, epochs=150).network
    noise = np.random.default_rng(1).normal(size=(3, 1, 2400)) * [[[0]], [[1e-4]], [[0.05]]]
    late = [[0.01 * np.pad(beep(*SWEEPS[name]), (800, 0))] for name in SWEEPS]
    answers = [network.classes[i] for i in network(np.vstack([noise, late])).argmax(1)]
    assert answers == ["nothing", "nothing", "nothing", "up", "down"]


def test_a_recorded_class_serves_as_nothing_and_it_can_be_declined(tmp_path):
    data = read_dataset(beeps(tmp_path / "a", SWEEPS | {"_background_noise_": (50, 50)}))
    job = settled(starting_network(data), data)
    assert job.network.classes == data.classes and job.settings.nothing
    data = read_dataset(beeps(tmp_path / "b", SWEEPS))
    without = settled(starting_network(data), data, reset=True, nothing=False).network
    assert without.classes == ("down", "up")
    with pytest.raises(StudioError, match='no class "nothing"'):
        settled(without, data, nothing=True)
    assert settled(without, data, reset=True).network.classes == ("down", "up", "nothing")


def test_a_network_in_hertz_keeps_its_rate_for_sounds_of_a_higher_one(tmp_path):
    data = read_dataset(beeps(tmp_path, SWEEPS, rate=48000))
    spec = settled(load("keywords"), data, reset=True).network.input
    assert (spec.shape, spec.sample_rate, spec.deviation) == ((1, 2400), 8000, 1)
    spec = settled(starting_network(data), data, reset=True).network.input
    assert (spec.shape, spec.sample_rate) == ((1, 4800), 16000)


def test_windows_of_one_long_sound_a_class_are_sounds_too(tmp_path):
    for name, sweep in SWEEPS.items():
        soundfile.write(tmp_path / f"{name}.wav", np.tile(beep(*sweep), 100), 8000)
    data = read_dataset(tmp_path)
    job = settled(starting_network(data), data, reset=True)
    assert isinstance(job.network.blocks[0].layer, LogMel) and job.settings.nothing


def test_other_data_is_told_that_the_settings_are_for_sounds():
    job = settled(load("spikes"), read_dataset("spikes"), gain=6)
    assert job.settings.gain is None and "Only labelled sounds can use gain." in job.notes
