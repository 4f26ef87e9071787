import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import signal

from cnnstudio import InputSpec, Network, load, save
from cnnstudio.testing import check_layer
from cnnstudio_layers import MFCC, AveragePool, LogMel, Slice, Spectrogram, Upsample
from support.oracles import numeric_gradient

KINDS = (Spectrogram, LogMel, MFCC)


def sound(rate, seconds=0.5):
    """A chord that swells, with no frequency above 3,800 Hz."""
    time, rng = np.arange(round(rate * seconds)) / rate, np.random.default_rng(0)
    waves = np.sin(2 * np.pi * rng.uniform(30, 3800, (200, 1)) * time + rng.uniform(0, 7, (200, 1)))
    return (waves.mean(0) * (0.1 + time)).astype(np.float32)[None]


def hearing(rate, *layers, seconds=0.5):
    return Network(InputSpec(shape=(1, round(rate * seconds)), sample_rate=rate), layers)


@pytest.mark.parametrize("kind", KINDS)
def test_keeps_the_contract(kind):
    few = {"bands": 6, "coefficients": 4}
    layer = kind(frame=4, hop=3, **{name: n for name, n in few.items() if name in kind.options})
    check_layer(layer, [(2, 90)])


@pytest.mark.parametrize("depth", [10, 400])
def test_the_gradient_follows_the_floor_as_the_loudest_cell_moves_it(depth):
    rng, layer = (
        np.random.default_rng(0),
        MFCC(frame=4.125, hop=2, bands=6, coefficients=4, depth=depth),
    )
    x = rng.normal(size=(2, 2, 70))
    dy = rng.normal(size=layer.forward(x).shape)
    slopes = numeric_gradient(lambda: (layer.forward(x) * dy).sum(), x, range(x.size))
    assert_allclose(layer.backward(dy, x, layer.forward(x)).ravel(), slopes, atol=1e-4)


def test_a_spectrogram_is_scipys_in_decibels_above_the_floor():
    x, network = sound(16000), hearing(16000, Spectrogram(frame=25, hop=10, depth=400))
    hertz, seconds, power = signal.spectrogram(
        x[0], 16000, "hann", 400, 240, 400, False, scaling="spectrum"
    )
    # SciPy gives a sine's mean square, which is half of its amplitude's.
    assert_allclose(
        network(x)[0, 0, 1:], 10 * np.log10(2 * power[1:101]).clip(-10) + 100, atol=0.02
    )
    rows, columns = network.steps[1].axes
    assert_allclose(rows.values, hertz[:101])
    assert_allclose(columns.values, seconds)


@pytest.mark.peers
@pytest.mark.parametrize(
    ("rate", "frame", "hop"), [(8000, 32, 20), (16000, 25, 10), (44100, 30, 10)]
)
def test_all_three_are_librosas(rate, frame, hop, monkeypatch):
    import numba

    # Importing librosa would compile for half a minute, and none of that is needed here.
    for compiler in ("jit", "guvectorize", "vectorize"):
        monkeypatch.setattr(numba, compiler, lambda *_, **__: np.vectorize)
    import librosa

    x, options = sound(rate), {"frame": frame, "hop": hop, "low": 0, "high": 3900, "depth": 30}
    size = round(rate * frame / 1000)
    stft = librosa.stft(x[0], n_fft=size, hop_length=rate * hop // 1000, center=False)
    power = np.abs(stft * 4 / size) ** 2
    mel = librosa.feature.melspectrogram(
        S=power, sr=rate, n_fft=size, n_mels=32, fmax=3900, htk=True, norm=None
    )
    for kind, expected in zip(KINDS, (power[: 3900 * frame // 1000 + 1], mel, mel), strict=True):
        expected = librosa.power_to_db(expected, ref=np.max, top_db=30) + 30
        expected = librosa.feature.mfcc(S=expected, n_mfcc=13) if kind is MFCC else expected
        assert_allclose(hearing(rate, kind(**options))(x)[0, 0], expected, atol=2e-3)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("rate", [16000, 44100, 48000])
def test_a_sound_gives_the_same_picture_at_any_sample_rate(kind, rate):
    layer = kind(frame=40, depth=400, floor=-70)
    assert_allclose(hearing(rate, layer)(sound(rate)), hearing(8000, layer)(sound(8000)), atol=0.05)


def test_volume_does_not_matter_and_silence_is_zero():
    network = hearing(8000, LogMel())
    assert_allclose(network(sound(8000) * 100), network(sound(8000)), atol=1e-3)
    assert not network(np.zeros((1, 4000))).any()


def test_a_block_follows_the_inputs_rate_through_edits_and_files(tmp_path):
    network = hearing(8000, LogMel()).with_input(shape=(1, 8000), sample_rate=16000)
    assert_allclose(network(sound(16000)), hearing(16000, LogMel())(sound(16000)))
    assert network.with_options("LogMel", sample_rate=5) == network
    save(network, tmp_path / "n.cnn")
    assert load(tmp_path / "n.cnn") == network


@pytest.mark.parametrize(
    ("before", "rate"),
    [(AveragePool(size=2), 8000), (Upsample(), 32000), (Slice(axis=1, stop=900), 16000)],
)
def test_it_follows_the_rate_that_earlier_blocks_leave(before, rate):
    assert hearing(16000, LogMel()).insert(0, before).block("LogMel").layer.sample_rate == rate


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize(("rate", "cause"), [(6000, "no frequency above 3,000"), (52, "too few")])
def test_a_rate_that_is_too_low_is_a_fault_that_clicks_mend(kind, rate, cause):
    network = hearing(8000, kind()).with_input(sample_rate=rate)
    assert cause in network.steps[1].fault.message
    network = network.apply_fix(1, network.steps[1].fault.fix)
    assert np.isfinite(network(sound(8000))).all()
