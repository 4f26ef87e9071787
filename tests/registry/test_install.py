"""Real pip installs of packages that the tests write."""

import os
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from cnnstudio import StudioError
from cnnstudio.registry.catalogue import reload_plugins
from cnnstudio.registry.install import Cancelled, install
from cnnstudio.registry.packages import _cause
from cnnstudio.registry.store import remove
from support.learning import is_running
from support.plugins import files_in, project, source, wheel

SLOW_BUILD = "import os, time; Path('pid').write_text(str(os.getpid())); time.sleep(120)"


def factor():
    return reload_plugins().layers["acme.mine"]().forward(1)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def building(folder):
    wait_until(lambda: (folder / "pid").exists() and (folder / "pid").read_text())
    return int((folder / "pid").read_text())


def test_a_name_installs_with_its_libraries_upgrades_and_is_removed(index, studio_home):
    code, lines = source("return x * K", top="from helper import K"), []
    for version in (1, 2):
        wheel(index, "helper", f"{version}.0", f"K = {version * 10}", is_plugin=False)
        wheel(index, "acme", f"{version}.0", code, ["cnnstudio", "numpy>=2", "helper"])
        imported = sys.modules.get("acme")
        assert install("acme", progress=lines.append) == "acme"
        assert sys.modules.get("acme") is imported
        assert factor() == version * 10
    assert any("helper" in line for line in lines)
    names = [path.name for path in files_in(studio_home)]
    assert "numpy" not in names and names.count("helper") == 1
    remove("ACME")
    assert not files_in(studio_home) and len(reload_plugins().plugins) == 1


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_a_git_url_installs(index, tmp_path):
    folder = project(tmp_path / "acme.git")
    who = "-c", "user.name=Test", "-c", "user.email=test@example.org", "-c", "commit.gpgsign=false"
    for command in ("init", "-q"), ("add", "-f", "."), (*who, "commit", "-qm", "Start"):
        subprocess.run(["git", *command], cwd=folder, check=True)
    assert install(folder.as_uri()) == "acme" and factor() == 2


def test_a_file_is_copied_whatever_it_is_called(index, tmp_path):
    file = tmp_path / "my läyer.v2.py"
    file.write_text(source())
    name = install(str(file))
    file.unlink()
    assert factor() == 2
    remove(name)
    assert "acme.mine" not in reload_plugins().layers


REFUSED = {
    rf"needs numpy<2, but CNN Studio runs with numpy {np.__version__}": {"needs": ["numpy<2"]},
    "needs PySide6.Essentials<6, but CNN Studio": {"needs": ["PySide6_Essentials<6"]},
    "needs PyQt5, a Qt other than": {"needs": ["PyQt5"]},
    "No matching distribution found for absent": {"needs": ["absent"]},
    "no entry point": {"is_plugin": False},
    "does not load. SystemExit: no licence": {"code": "raise SystemExit('no licence')"},
    "ends Python": {"code": "import os; os._exit(0)"},
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refused_upgrade_gives_the_reason_and_keeps_the_old_version(index, studio_home, cause):
    (index / "acme.py").write_text(source())
    install(str(index / "acme.py"))
    before = files_in(studio_home)
    with pytest.raises(StudioError, match=f"(?i){cause}"):
        install(str(wheel(index, version="2.0", **REFUSED[cause])))
    assert files_in(studio_home) == before and factor() == 2


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("--help", "not a package name"),
        ("", "not a package name"),
        ("absent.py", "no such file"),
        ("numpy", "already in CNN Studio's own environment"),
    ],
)
def test_what_is_no_plugin_is_refused(index, studio_home, target, cause):
    with pytest.raises(StudioError, match=cause):
        install(target)
    assert not files_in(studio_home)


def test_a_failed_build_gives_its_own_error(index, tmp_path):
    with pytest.raises(StudioError, match="RuntimeError: no compiler"):
        install(str(project(tmp_path / "p", "raise RuntimeError('no compiler')")))


@pytest.mark.parametrize(
    "said",
    [
        "x.c:1:10: fatal error: fast.h: No such file or directory\nerror: command 'gcc' failed",
        "x.c(1): fatal error C1083: Cannot open include file\nerror: command 'cl.exe' failed",
        "error: Microsoft Visual C++ 14.0 or greater is required.",
    ],
)
def test_a_failed_compilation_gives_the_compilers_words_and_not_pips_code(said):
    lines = [
        "  error: subprocess-exited-with-error",
        *(f"      {line}" for line in said.splitlines()),
        "  ERROR: Failed building wheel for acme",
        "error: failed-wheel-build-for-install",
    ]
    assert _cause(lines) == said.splitlines()[0].removeprefix("error: ")


def test_plugins_agree_on_a_library_that_they_share(index):
    for version in "12":
        wheel(index, "helper", version, "", is_plugin=False)
    install(str(wheel(index, needs=["helper<2"])))
    with pytest.raises(StudioError, match="another plugin uses helper 1"):
        install(str(wheel(index, "other", code=source(id="other.mine"), needs=["helper>=2"])))


def test_the_older_plugin_keeps_a_contested_id_through_its_upgrade(index):
    for name, kernel in ("old", "return x"), ("new", "return x * 9"), ("old", "return x * 3"):
        (index / f"{name}.py").write_text(source(kernel))
        install(str(index / f"{name}.py"))
    assert factor() == 3 and "already used by old" in reload_plugins().plugins[-1].error


def test_a_cancelled_install_leaves_no_file_and_no_process(index, tmp_path, studio_home):
    folder, cancel = project(tmp_path / "p", SLOW_BUILD), threading.Event()
    with ThreadPoolExecutor() as pool:
        job = pool.submit(install, str(folder), cancel=cancel)
        build = building(folder)
        cancel.set()
        assert isinstance(job.exception(), Cancelled)
    assert not files_in(studio_home)
    wait_until(lambda: not is_running(build))


def test_a_killed_install_leaves_no_file_and_no_process(index, tmp_path, studio_home):
    (index / "acme.py").write_text(source())
    install(str(index / "acme.py"))
    before, folder = files_in(studio_home), project(tmp_path / "p", SLOW_BUILD)
    (temporary := tmp_path / "temporary").mkdir()
    command = [sys.executable, "-m", "cnnstudio", "plugins", "install", folder]
    with subprocess.Popen(command, env=os.environ | {"TMPDIR": str(temporary)}) as app:
        build = building(folder)
        app.kill()
    wait_until(lambda: not is_running(build) and len([*studio_home.glob("plugins/*")]) == 1)
    assert files_in(studio_home) == before and not any(temporary.iterdir()) and factor() == 2
