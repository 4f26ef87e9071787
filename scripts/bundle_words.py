"""Bundle the ten digits as eSpeak NG says them, for networks that take sound."""

import io
import subprocess

import numpy as np
import soundfile
import soxr
from bundling import TARGET, credit

from cnnstudio.data.bundled import WORDS

RATE = 8000
PAUSE = 0.2  # seconds before the word

CREDITS = """\
words/ holds the ten digits as the speech synthesiser eSpeak NG says them. No person was recorded,
and no example was trained on them.
"""


def main() -> None:
    (TARGET / "words").mkdir(exist_ok=True)
    for word in WORDS:
        command = ["espeak-ng", "--stdout", "-v", "en-us", "-s", "190", word]
        wave, rate = soundfile.read(io.BytesIO(subprocess.check_output(command)))
        wave = np.pad(soxr.resample(np.trim_zeros(wave), rate, RATE), (round(PAUSE * RATE), 0))
        soundfile.write(TARGET / "words" / f"{word}.wav", wave, RATE, "PCM_16")
    credit(CREDITS)


if __name__ == "__main__":
    main()
