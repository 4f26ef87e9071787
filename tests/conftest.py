"""Keeps the tests away from the user's data folder and screen, and fails those that leak."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from support import leaks

SHARED = Path(__file__).resolve().parents[2] / "shared" / "data"
_SERVERS = []


@pytest.fixture(autouse=True)
def no_leaks():
    """Set up before a test's other fixtures, so that it looks after they have tidied up."""
    before = leaks.alive()
    yield
    if pool := sys.modules.get("cnnstudio.learn.worker_pool"):
        pool.POOL.end()  # they would wait ten seconds for another run
    if left := leaks.left_since(before):
        pytest.fail(f"The test leaves behind: {', '.join(left)}", pytrace=False)


@pytest.fixture(autouse=True)
def studio_home(tmp_path_factory, monkeypatch, no_leaks):
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("CNNSTUDIO_HOME", str(folder))
    return folder


@pytest.fixture(scope="session")
def shared():
    """Real test data, which is kept beside the checkout."""
    if not SHARED.is_dir():
        pytest.skip("needs ../shared/data")
    return SHARED


def pytest_configure(config):
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # or onnxruntime reports its use to its maker
    if sys.platform == "linux":
        os.environ.update(DISPLAY=start_virtual_screen(), QT_QPA_PLATFORM="xcb")
        for name in ("WAYLAND_DISPLAY", "QT_QPA_PLATFORMTHEME", "SESSION_MANAGER"):
            os.environ.pop(name, None)


def pytest_unconfigure(config):
    if application := leaks.qt_application():
        application.shutdown()  # Qt crashes if its server goes first
    for server in _SERVERS:
        with server:
            server.terminate()


def start_virtual_screen():
    """A real X server, since a drag never drops on Qt's offscreen platform."""
    for program in ("Xvfb", "setpriv"):
        if not shutil.which(program):
            raise pytest.UsageError(f"The tests need {program}. Run: python scripts/dev.py test")
    # So that it ends even if this process is killed.
    with_this_process = ["setpriv", "--pdeathsig", "TERM"]
    options = ["-displayfd", "1", "-screen", "0", "1600x1000x24", "-nolisten", "tcp", "-noreset"]
    server = subprocess.Popen(
        [*with_this_process, "Xvfb", *options],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        text=True,
    )
    number = server.stdout.readline().strip()
    if not number:
        raise pytest.UsageError(f"Xvfb did not start. To see why, run: Xvfb {' '.join(options)}")
    _SERVERS.append(server)
    return f":{number}"
