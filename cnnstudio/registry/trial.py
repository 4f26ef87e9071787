"""Loads a plugin that is about to be installed, in a process that it is free to crash."""

import json
import os
import sys
from pathlib import Path

from cnnstudio.core.child import crash_quietly
from cnnstudio.registry.catalogue import discover
from cnnstudio.registry.store import Stored


def _main(folder: str, record: str, verdict: str) -> None:
    candidate = Stored(Path(folder), **json.loads(record))
    plugin = discover([candidate], lambda name: name == candidate.name).plugins[-1]
    print(plugin.details, flush=True)
    Path(verdict).write_text(plugin.error, "utf-8")
    os._exit(0)  # without waiting for any thread that the plugin started


if __name__ == "__main__":
    crash_quietly()
    _main(*sys.argv[1:])
