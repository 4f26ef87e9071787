"""`cnnstudio plugins`, as a user types it."""

import json
import subprocess
import sys

from support.plugins import index, source, wheel

__all__ = ["index"]


def cnnstudio(*arguments):
    command = [sys.executable, "-m", "cnnstudio", *arguments]
    return subprocess.run(command, capture_output=True, text=True)


def last_listed(*before):
    return json.loads(cnnstudio(*before, "plugins", "list", "--json").stdout)["plugins"][-1]


def test_a_plugin_is_installed_switched_and_removed(index, tmp_path):
    loaded = tmp_path / "loaded"
    code = source(top=f"print('hello'); open({str(loaded)!r}, 'w').close()")
    result = cnnstudio("plugins", "install", wheel(index, code=code))
    assert result.stdout == "Installed acme 1.0: Mine\n"
    assert last_listed()["layers"] == ["Mine"] and loaded.exists()
    loaded.unlink()
    assert last_listed("--no-plugins")["layers"] == []
    assert cnnstudio("summary", "lenet", "--no-plugins").returncode == 0
    cnnstudio("plugins", "disable", "acme")
    assert cnnstudio("plugins").stdout.split()[-4:] == ["acme", "1.0", "installed", "disabled"]
    cnnstudio("plugins", "enable", "acme")
    assert last_listed("--no-plugins")["enabled"]
    cnnstudio("plugins", "remove", "acme")
    assert last_listed()["origin"] == "built-in" and not loaded.exists()


def test_a_mistake_is_one_line(index):
    for command in "install", "remove", "disable":
        result = cnnstudio("plugins", command, "absent")
        [line] = result.stderr.splitlines()
        assert result.returncode == 2 and "absent" in line and not result.stdout
