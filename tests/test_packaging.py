"""The wheel, installed in a clean environment and used outside the checkout."""

import json
import os
import shutil
import subprocess
import sys
import sysconfig
import venv
from importlib.metadata import distribution, distributions
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from cnnstudio.formats.models import EXAMPLES

ROOT = Path(__file__).parents[1]
WINDOW_ONLY = {"pyside6-essentials", "pyqtgraph"}


def copy_dependencies(site):
    """What the wheel declares, copied from this environment so that no network is needed.

    Qt is left out: it is large, and the commands must work without loading it.
    """
    for requirement in map(Requirement, distribution_in(site).requires):
        if requirement.marker or requirement.name in WINDOW_ONLY:
            continue
        for file in distribution(requirement.name).files:
            if ".." not in file.parts and file.locate().exists():
                (site / file).parent.mkdir(parents=True, exist_ok=True)
                shutil.copy2(file.locate(), site / file)


def distribution_in(site):
    return next(distributions(name="cnnstudio", path=[str(site)]))


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Runs a program of the new environment, in a folder far from the checkout."""
    folder = tmp_path_factory.mktemp("installed")
    build = [sys.executable, "-m", "hatchling", "build", "--target=wheel", f"--directory={folder}"]
    subprocess.run(build, cwd=ROOT, check=True)
    (wheel,) = folder.glob("*.whl")

    base = folder / "environment"
    venv.create(base, symlinks=os.name != "nt")
    paths = sysconfig.get_paths("venv", {"base": base, "platbase": base})
    pip = [sys.executable, "-m", "pip", "--python", base]
    subprocess.run([*pip, "install", "--no-index", "--no-deps", wheel], check=True)
    copy_dependencies(Path(paths["purelib"]))

    def run(program, *arguments, status=0):
        hidden = ("PYTHONPATH", "DISPLAY", "QT_QPA_PLATFORM")
        done = subprocess.run(
            [shutil.which(program, path=paths["scripts"]), *arguments],
            cwd=folder,
            env={name: value for name, value in os.environ.items() if name not in hidden},
            capture_output=True,
            text=True,
        )
        assert done.returncode == status, done.stderr
        return done

    return run


def test_the_installed_command_summarises_spikes(installed):
    summary = json.loads(installed("cnnstudio", "summary", "spikes", "--json").stdout)
    assert summary["parameters"] == 57
    assert summary["blocks"][0]["shape"] == [4, 14]


def test_the_wheel_holds_the_examples_the_digits_and_their_credit(installed):
    program = """
import sys
from importlib.resources import files
import cnnstudio
from cnnstudio.data.bundled import digits

for package in ("cnnstudio", "cnnstudio_layers", "cnnstudio_assets"):
    assert files(package).is_relative_to(sys.prefix), files(package)
    assert (files(package) / "py.typed").is_file(), package
for name in sys.argv[1:]:
    cnnstudio.load(name).check()
print(len(digits()[0]), (files("cnnstudio_assets") / "data" / "CREDITS").read_text())
"""
    printed = installed("python", "-c", program, *EXAMPLES).stdout
    assert printed.startswith("5000 ")
    assert "Attribution-ShareAlike" in printed


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_with_no_display_it_names_the_commands_that_work(installed):
    message = installed("cnnstudio", status=2).stderr
    assert "no display" in message
    assert "summary" in message
