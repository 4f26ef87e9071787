"""A damaged file gives a clear error or the right result."""

import os
import sys

import pytest

from support.children import in_child
from support.damage import fuzz, originals

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs timers and forks")
CASES = 1600 if os.environ.get("CNNSTUDIO_THOROUGH") else 40


@pytest.mark.parametrize("name", originals())
def test_damage_gives_a_clear_error_or_the_right_result(tmp_path, name):
    outcomes, failures = in_child(fuzz, name, tmp_path, range(CASES))
    print(f"\n{name}: {dict(outcomes)}")
    assert not failures, "\n".join([f"{len(failures)} failed", *failures[:12]])
    assert outcomes["refused"]
