"""An environment made by uv has no pip of its own, and an upgrade rebuilds it."""

import json
import os
import subprocess
import sys
from pathlib import Path

from uv import find_uv_bin

from support.plugins import wheel

ROOT = Path(__file__).parents[2]


def test_a_plugin_installs_from_a_uv_tool_and_survives_its_reinstall(tmp_path):
    places = {"UV_TOOL_DIR": str(tmp_path / "tools"), "UV_TOOL_BIN_DIR": str(tmp_path / "bin")}

    def run(*command):
        return subprocess.check_output(command, env=os.environ | places, cwd=tmp_path)

    install_app = find_uv_bin(), "tool", "install", "--force", "--python", sys.executable, ROOT
    app = tmp_path / "bin" / "cnnstudio"
    run(*install_app)
    run(app, "plugins", "install", wheel(tmp_path, needs=["cnnstudio", "numpy"]))
    run(*install_app, "--reinstall-package", "cnnstudio")
    plugin = json.loads(run(app, "plugins", "list", "--json"))["plugins"][-1]
    assert (plugin["name"], plugin["origin"], plugin["layers"]) == ("acme", "installed", ["Mine"])
