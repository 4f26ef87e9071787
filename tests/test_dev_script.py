"""scripts/dev.py, with stand-ins for apt-get, sudo and the environment's Python."""

import io
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

SCRIPT = Path(__file__).parents[1] / "scripts" / "dev.py"

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="the stand-ins are shell scripts")


def stand_in(path, log, status=0):
    """A program that only notes how it was called."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\necho "{path.name} $*" >> "{log}"\necho noise\nexit {status}\n')
    path.chmod(0o755)


@pytest.fixture
def checkout(tmp_path):
    root, log = tmp_path / "my checkout", tmp_path / "log"
    (root / "scripts").mkdir(parents=True)
    shutil.copy(SCRIPT, root / "scripts")
    (root / "pyproject.toml").write_text("# first")
    python = root / ".venv" / "bin" / "python"

    def dev(*arguments, status=0):
        stand_in(python, log, status)
        log.write_text("")
        # With an empty PATH there is no package manager to find.
        done = subprocess.run(
            [sys.executable, root / "scripts" / "dev.py", *arguments],
            env={**os.environ, "PATH": str(tmp_path / "nothing")},
            capture_output=True,
            text=True,
        )
        done.calls = log.read_text().splitlines()
        done.installed = [call for call in done.calls if "pip install" in call]
        return done

    return SimpleNamespace(root=root, dev=dev)


def test_arguments_are_passed_on_and_set_up_stays_off_stdout(checkout):
    done = checkout.dev("run", "summary", "spikes", "--json")
    assert done.calls[-1] == "python -P -m cnnstudio summary spikes --json"
    assert done.stdout == "noise\n"
    assert checkout.dev("test", "-k", "pool").calls[-1] == "python -P -m pytest -k pool"


def test_the_commands_exit_status_comes_back(checkout):
    checkout.dev("test")
    assert checkout.dev("test", status=5).returncode == 5


def test_it_installs_again_only_when_more_is_needed_or_pyproject_changes(checkout):
    install = f"python -m pip install --editable {checkout.root}"
    assert checkout.dev("run").installed == [install]
    assert not checkout.dev("run").installed
    assert checkout.dev("test").installed == [f"{install}[test]"]
    assert not checkout.dev("test").installed
    assert not checkout.dev("run").installed
    (checkout.root / "pyproject.toml").write_text("# second")
    assert checkout.dev("run").installed == [install]


def test_a_failed_set_up_stops_and_is_tried_again(checkout):
    done = checkout.dev("run", status=1)
    assert done.returncode == 1
    assert "Set-up stopped" in done.stderr
    assert not any("cnnstudio" in call.split() for call in done.calls)
    assert checkout.dev("run").installed


@pytest.mark.parametrize(("arguments", "status"), [((), 2), (("tset",), 2), (("--help",), 0)])
def test_anything_else_prints_the_usage_and_installs_nothing(checkout, arguments, status):
    done = checkout.dev(*arguments)
    assert (done.returncode, done.calls) == (status, [])
    assert "dev.py run" in done.stderr


def test_without_apt_it_names_what_is_missing(checkout):
    assert "Xvfb" in checkout.dev("test").stderr
    assert "Xvfb" not in checkout.dev("run").stderr


def test_a_library_that_does_not_load_is_missing():
    dev = runpy.run_path(SCRIPT)
    dev["LIBRARIES"].update({"libabsent.so.9": "libabsent9", "libm.so.6": "libc6"})
    missing = dev["missing_packages"](testing=False)
    assert missing["libabsent.so.9"] == "libabsent9"
    assert "libm.so.6" not in missing


@pytest.mark.parametrize(
    ("user", "terminal", "answer", "through"),
    [
        (0, False, "", "apt-get"),
        (1000, True, "y\n", "sudo apt-get"),
        (1000, True, "\n", None),
        (1000, False, "y\n", None),
    ],
    ids=["root", "agreed", "declined", "nobody to ask"],
)
def test_system_packages_need_root_or_a_yes(
    tmp_path, monkeypatch, capfd, user, terminal, answer, through
):
    log = tmp_path / "log"
    log.touch()
    for program in ("apt-get", "sudo"):
        stand_in(tmp_path / program, log)
    keyboard = io.StringIO(answer)
    keyboard.isatty = lambda: terminal
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr(os, "geteuid", lambda: user)
    monkeypatch.setattr(sys, "stdin", keyboard)

    runpy.run_path(SCRIPT)["install_system_packages"]({"Xvfb": "xvfb"})

    install = "install --yes --no-install-recommends xvfb"
    if through:
        assert log.read_text().splitlines() == [f"{through} update", f"{through} {install}"]
    else:
        assert not log.read_text()
        assert f"run: sudo apt-get {install}" in capfd.readouterr().err
