import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "plugins" / "examples"


@pytest.mark.parametrize("name", ["softsign", "squeeze-excite", "spectrogram"])
def test_an_example_passes_its_own_tests(name):
    command = [sys.executable, "-B", "-m", "pytest", "-p", "no:cacheprovider", "-p", "no:pytest-qt"]
    done = subprocess.run(
        [*command, "-c", "pyproject.toml"], cwd=EXAMPLES / name, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stdout


def test_the_smallest_example_stays_under_15_lines():
    assert len((EXAMPLES / "softsign" / "cnnstudio_softsign.py").read_bytes().splitlines()) < 15
