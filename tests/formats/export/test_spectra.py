import numpy as np
import onnx
import pytest
from numpy.testing import assert_allclose

from cnnstudio import InputSpec, Network, load
from cnnstudio.formats.c import footprint
from cnnstudio_layers import MFCC, LogMel, Spectrogram
from support.exported import run_c, run_onnx, run_pytorch

# Frames of 256, 400, 240 and 551 = 19 × 29 samples, a prime, and the shortest.
CASES = (
    (1, 8000, LogMel(low=60)),
    (2, 16000, MFCC(frame=25, hop=10)),
    (2, 8000, Spectrogram(frame=30, low=300, high=2000)),
    (1, 22050, LogMel(frame=25, high=11025, bands=40)),
    (1, 1000, Spectrogram(frame=62, high=500)),
    (1, 1000, Spectrogram(frame=31, hop=50, high=500, depth=400)),
    (3, 1000, Spectrogram(frame=4, high=500)),
)


@pytest.fixture(scope="module")
def cases():
    rng, found = np.random.default_rng(0), []
    for channels, rate, layer in CASES:
        network = Network(InputSpec(shape=(channels, rate // 5), sample_rate=rate), [layer])
        x = rng.normal(size=(3, *network.input.shape)) * np.reshape([1, 1e-4, 0], (3, 1, 1))
        found.append((network, x.astype(np.float32)))
    return found


def assert_close(found, network, x):
    expected = network(x)
    assert_allclose(np.reshape(found, expected.shape), expected, atol=0.01, err_msg=repr(network))


@pytest.mark.parametrize("opset", [None, 13])
def test_onnx_gives_our_decibels_and_comes_back_as_one_block(cases, opset, tmp_path):
    for network, x in cases:
        assert_close(run_onnx(network, x, tmp_path, opset), network, x)
        assert load(tmp_path / "net.onnx") == network


def test_onnx_that_has_lost_its_metadata_still_opens(cases, tmp_path):
    network, x = cases[0]
    run_onnx(network, x, tmp_path)
    model = onnx.load(tmp_path / "net.onnx")
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "plain.onnx")
    assert_close(load(tmp_path / "plain.onnx")(x), network, x)


def test_c_gives_our_decibels(cases, tmp_path):
    for found, (network, x) in zip(run_c(cases, tmp_path), cases, strict=True):
        assert_close(found, network, x)


@pytest.mark.peers
def test_pytorch_gives_our_decibels(cases, tmp_path):
    for network, x in cases:
        assert_close(run_pytorch(network, x, tmp_path), network, x)


def test_c_holds_neither_a_whole_spectrum_nor_a_dense_mel_matrix():
    found = footprint(Network(InputSpec(shape=(1, 16000), sample_rate=16000), [LogMel(high=8000)]))
    # A frame of 512: the input, the picture and two frames; a window, a circle and the triangles.
    assert found.ram_bytes == 4 * (16000 + 32 * 49 + 2 * 512) and found.weight_bytes < 4 * 5 * 512
