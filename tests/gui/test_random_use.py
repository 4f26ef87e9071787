"""For the long run: CNNSTUDIO_ACTIONS=10000 pytest -rP tests/gui/test_random_use.py"""

import ctypes
import gc
import os
import platform

import psutil
import pytest
from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QApplication

from cnnstudio.cli import main
from support.monkey import PLUGIN, Monkey

ACTIONS = int(os.environ.get("CNNSTUDIO_ACTIONS", 150))
SEED = int(os.environ.get("CNNSTUDIO_SEED", 0))


class MallocInfo(ctypes.Structure):
    _fields_ = (("counts", ctypes.c_size_t * 10),)


def megabytes():
    """Freed memory that the allocator keeps is no leak, so glibc is asked what is in use."""
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    gc.collect()
    if platform.libc_ver()[0] != "glibc":
        return psutil.Process().memory_info().rss / 1e6
    ask = ctypes.CDLL(None).mallinfo2
    ask.restype = MallocInfo
    counts = ask().counts
    return (counts[4] + counts[7]) / 1e6  # hblkhd and uordblks


@pytest.mark.usefixtures("server")
@pytest.mark.qt_log_ignore("(?i)ffmpeg|hw decoder|pipewire|vdpau|vaapi")  # what hardware Qt lacks
def test_random_use_keeps_the_maps_right_and_can_be_undone(forget_plugins, studio, tmp_path):
    (plugin := tmp_path / "monkey_times.py").write_text(PLUGIN.format(factor=2))
    assert main(["plugins", "install", "--editable", str(plugin)]) == 0
    (folder := tmp_path / "files").mkdir()
    app = studio("spikes")
    app.window.plugins.reload()
    monkey, memory = Monkey(app, folder, plugin, SEED), []
    try:
        for action in filter(monkey.actions.get, monkey.actions):
            monkey.act(action)
        for _ in range(10):
            monkey.run(ACTIONS // 10)
            monkey.act(monkey.undo_everything)
            monkey.act(monkey.start_again)  # so that like is compared with like
            memory.append(round(megabytes()))
    finally:
        monkey.close()
        print(f"resident: {psutil.Process().memory_info().rss / 1e6:.0f} MB")
        print(f"\nactions: {dict(monkey.done)}\nMB after each tenth: {memory}")
    assert memory[-1] < memory[4] + 60
