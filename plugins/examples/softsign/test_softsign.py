from cnnstudio_softsign import Softsign

from cnnstudio import Network
from cnnstudio.testing import check_layer


def test_keeps_the_contract():
    check_layer(Softsign)


def test_known_values():
    assert Network((3,), [Softsign()])([-3, 0, 1]).tolist() == [[-0.75, 0, 0.5]]
