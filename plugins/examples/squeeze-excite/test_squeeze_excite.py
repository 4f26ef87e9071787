from cnnstudio_squeeze_excite import SqueezeExcite

from cnnstudio import Network
from cnnstudio.testing import check_layer


def test_keeps_the_contract():
    check_layer(SqueezeExcite)


def test_a_gate_without_evidence_is_half_open():
    network = Network((1, 2), [SqueezeExcite()]).with_weights("SqueezeExcite", excite=[[0]])
    assert network([[2, 6]]).tolist() == [[[1, 3]]]
