import subprocess
import sys

from cnnstudio.core.child import child_python

# It presses Ctrl+C in its own console or process group, and says whether the child still answers.
PRESS_CTRL_C = """
import ctypes, os, signal, subprocess, sys
from cnnstudio.core.child import detached

if sys.platform == "win32":
    ctypes.windll.kernel32.SetConsoleCtrlHandler(None, False)  # it may have inherited deafness
signal.signal(signal.SIGINT, lambda *_: None)
code = "import signal as s; s.signal(s.SIGINT, s.SIG_DFL); print(flush=True); print(input())"
pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
plain, apart = (
    subprocess.Popen([sys.executable, "-S", "-c", code], **pipes, **options)
    for options in ({}, detached())
)
plain.stdout.readline(), apart.stdout.readline()
if sys.platform == "win32":
    ctypes.windll.kernel32.GenerateConsoleCtrlEvent(signal.CTRL_C_EVENT, 0)
else:
    os.killpg(0, signal.SIGINT)
plain.wait(30)
print(apart.communicate("alive")[0])
"""


def test_ctrl_c_ends_a_plain_child_but_not_a_detached_one():
    if sys.platform == "win32":
        own_console = {"creationflags": subprocess.CREATE_NO_WINDOW}
    else:
        own_console = {"start_new_session": True}
    said = subprocess.check_output([sys.executable, "-c", PRESS_CTRL_C], timeout=90, **own_console)
    assert said.split() == [b"alive"]


def test_the_window_of_windows_starts_its_children_with_a_console_python(tmp_path, monkeypatch):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "pythonw.exe"))
    assert child_python() == sys.executable
    (tmp_path / "python.exe").touch()
    assert child_python() == str(tmp_path / "python.exe")
