"""Where the user's plugins, settings and recovery files live."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    moved = os.environ.get("CNNSTUDIO_HOME")
    return Path(moved).absolute() if moved else platformdirs.user_data_path("cnnstudio", False)
