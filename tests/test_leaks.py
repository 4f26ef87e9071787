import subprocess
import sys
import threading

from PySide6.QtWidgets import QLabel

from support import leaks


def test_a_widget_a_thread_and_a_process_are_each_noticed(qapp):
    before, done = leaks.alive(), threading.Event()
    widget = QLabel()
    threading.Thread(target=done.wait, name="sleeper").start()
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as child:
        left = leaks.left_since(before, patience=0)
        done.set()
        child.communicate(b"\n")
    widget.deleteLater()
    assert sorted(text.split()[1] for text in left) == ["process", "thread", "widget"]
    assert leaks.left_since(before) == []
