"""For the long run: CNNSTUDIO_ACTIONS=10000 pytest -rP tests/gui/test_random_use.py"""

import ctypes
import gc
import os
import platform

import psutil
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from cnnstudio.cli import main
from support.monkey import PLUGIN, Monkey

ACTIONS = int(os.environ.get("CNNSTUDIO_ACTIONS", 150))
SEED = int(os.environ.get("CNNSTUDIO_SEED", 0))


def megabytes():
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    if platform.libc_ver()[0] == "glibc":
        ctypes.CDLL(None).malloc_trim(0)  # freed memory is no leak
    return psutil.Process().memory_info().rss / 1e6


def test_random_use_keeps_the_maps_right_and_can_be_undone(forget_plugins, studio, tmp_path):
    (plugin := tmp_path / "monkey_times.py").write_text(PLUGIN.format(factor=2))
    assert main(["plugins", "install", "--editable", str(plugin)]) == 0
    (folder := tmp_path / "files").mkdir()
    app = studio("spikes")
    app.window.plugins.reload()
    monkey, memory = Monkey(app, folder, plugin, SEED), []
    try:
        for action in monkey.actions:
            monkey.act(action)
        for _ in range(10):
            monkey.run(ACTIONS // 10)
            monkey.act(monkey.undo_everything)
            monkey.act(monkey.start_again)  # so that like is compared with like
            memory.append(round(megabytes()))
    finally:
        monkey.close()
        print(f"\nactions: {dict(monkey.done)}\nMB after each tenth: {memory}")
    assert memory[-1] < memory[4] + 60
