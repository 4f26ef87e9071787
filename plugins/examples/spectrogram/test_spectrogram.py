import numpy as np
from cnnstudio_spectrogram import Spectrogram

from cnnstudio import Network
from cnnstudio.testing import check_layer


def test_keeps_the_contract():
    check_layer(Spectrogram)


def test_a_tone_lights_its_own_row():
    tone = np.sin(2 * np.pi * 5 / 32 * np.arange(128))
    picture = Network((1, 128), [Spectrogram(log=False)])(tone[None])[0, 0]
    assert (picture.argmax(0) == 5).all()
    np.testing.assert_allclose(picture[5], 32 / 4, rtol=1e-5)


def test_the_receptive_field_is_unknown():
    assert Network((1, 128), [Spectrogram()]).receptive_fields[1] is None
