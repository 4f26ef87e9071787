"""Run or test CNN Studio from a checkout. Both commands do their own set-up first.

python scripts/dev.py run [ARGUMENTS]     open the window; the arguments go to cnnstudio
python scripts/dev.py test [ARGUMENTS]    run the tests; the arguments go to pytest
"""

# Lets an older Python get as far as the version check.
from __future__ import annotations

import ctypes
import hashlib
import importlib.util
import os
import shlex
import shutil
import subprocess
import sys
import venv
from pathlib import Path

OLDEST_PYTHON = (3, 11)
ROOT = Path(__file__).resolve().parents[1]
VENV = ROOT / ".venv"
PYTHON = VENV / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
FONTS = Path("/usr/share/fonts")

# What Qt loads on Linux, and the Debian package that holds it.
LIBRARIES = {
    "libEGL.so.1": "libegl1",
    "libGL.so.1": "libgl1",
    "libX11.so.6": "libx11-6",
    "libX11-xcb.so.1": "libx11-xcb1",
    "libdbus-1.so.3": "libdbus-1-3",
    "libfontconfig.so.1": "libfontconfig1",
    "libfreetype.so.6": "libfreetype6",
    "libglib-2.0.so.0": "libglib2.0-0",
    "libxcb-cursor.so.0": "libxcb-cursor0",
    "libxcb-icccm.so.4": "libxcb-icccm4",
    "libxcb-image.so.0": "libxcb-image0",
    "libxcb-keysyms.so.1": "libxcb-keysyms1",
    "libxcb-randr.so.0": "libxcb-randr0",
    "libxcb-render-util.so.0": "libxcb-render-util0",
    "libxcb-render.so.0": "libxcb-render0",
    "libxcb-shape.so.0": "libxcb-shape0",
    "libxcb-shm.so.0": "libxcb-shm0",
    "libxcb-sync.so.1": "libxcb-sync1",
    "libxcb-util.so.1": "libxcb-util1",
    "libxcb-xfixes.so.0": "libxcb-xfixes0",
    "libxcb-xkb.so.1": "libxcb-xkb1",
    "libxkbcommon.so.0": "libxkbcommon0",
    "libxkbcommon-x11.so.0": "libxkbcommon-x11-0",
    # For live input.
    "libXext.so.6": "libxext6",
    "libXrandr.so.2": "libxrandr2",
    "libbrotlidec.so.1": "libbrotli1",
    "libdrm.so.2": "libdrm2",
    "libgssapi_krb5.so.2": "libgssapi-krb5-2",
    "libpulse.so.0": "libpulse0",
}
TEST_PROGRAMS = {
    "Xvfb": "xvfb",
    "setpriv": "util-linux",
    "pulseaudio": "pulseaudio",
    "paplay": "pulseaudio-utils",
}


def say(message: str) -> None:
    """Set-up talks on stderr, which leaves stdout to the command."""
    print(message, file=sys.stderr, flush=True)


def step(*command: str | Path) -> None:
    words = list(map(str, command))
    if subprocess.call(words, stdout=sys.stderr):
        sys.exit(f"Set-up stopped, because this failed: {shlex.join(words)}")


def can_load(library: str) -> bool:
    try:
        ctypes.CDLL(library)
    except OSError:
        return False
    return True


def missing_packages(testing: bool) -> dict[str, str]:
    """What this Linux system lacks, each with its Debian package."""
    missing = {name: package for name, package in LIBRARIES.items() if not can_load(name)}
    if testing:
        missing |= {name: deb for name, deb in TEST_PROGRAMS.items() if not shutil.which(name)}
    if not any(FONTS.rglob("*.[ot]t[fc]")):
        missing["a font"] = "fonts-dejavu-core"
    if not importlib.util.find_spec("ensurepip"):
        missing["Python's venv"] = f"python3.{sys.version_info.minor}-venv"
    return missing


def agrees(question: str) -> bool:
    if not sys.stdin.isatty():
        return False
    say(f"{question} [y/N]")
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def install_system_packages(missing: dict[str, str]) -> None:
    """If they stay missing, set-up goes on: the commands without a window need none of them."""
    say(f"This system lacks: {', '.join(missing)}.")
    if not shutil.which("apt-get"):
        say("Install them with your system's package manager.")
        return
    is_root = sys.platform != "win32" and os.geteuid() == 0
    apt = ["apt-get"] if is_root else ["sudo", "apt-get"]
    install = [*apt, "install", "--yes", "--no-install-recommends", *missing.values()]
    if is_root or (shutil.which("sudo") and agrees(f"Run `{shlex.join(install)}`?")):
        # One unreachable source fails the update, though the others may hold all that is needed.
        subprocess.call([*apt, "update"], stdout=sys.stderr)
        step(*install)
    else:
        say(f"To install them, run: {shlex.join(install)}")


def install_project(testing: bool) -> None:
    """Install into .venv, unless this pyproject.toml was installed there from this folder."""
    wanted = hashlib.sha256(bytes(ROOT) + (ROOT / "pyproject.toml").read_bytes()).hexdigest()
    record = VENV / "installed.txt"
    if not PYTHON.exists():
        say(f"Making a virtual environment in {VENV}")
        venv.create(VENV, clear=True, symlinks=os.name != "nt")
    enough = [f"{wanted} test"] if testing else [f"{wanted} run", f"{wanted} test"]
    if record.exists() and record.read_text() in enough:
        return
    say("Installing CNN Studio and what it needs")
    record.unlink(missing_ok=True)
    step(PYTHON, "-m", "ensurepip", "--default-pip")
    step(PYTHON, "-m", "pip", "install", "--editable", f"{ROOT}[test]" if testing else ROOT)
    record.write_text(enough[0])


def main(arguments: list[str]) -> int:
    if sys.version_info < OLDEST_PYTHON:
        needed = ".".join(map(str, OLDEST_PYTHON))
        say(f"CNN Studio needs Python {needed} or later. This is {sys.version.split()[0]}.")
        return 2
    command, *rest = arguments or [""]
    if command not in ("run", "test"):
        say(__doc__)
        return 0 if command in ("-h", "--help") else 2
    testing = command == "test"
    if sys.platform == "linux" and (missing := missing_packages(testing)):
        install_system_packages(missing)
    install_project(testing)
    if testing:
        os.chdir(ROOT)
    # -P: a stray numpy.py in the user's folder must not be imported.
    words = [str(PYTHON), "-P", "-m", "pytest" if testing else "cnnstudio", *rest]
    if os.name == "posix":
        os.execv(PYTHON, words)  # so that Ctrl+C and other signals reach the command itself
    return subprocess.call(words)


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1:]))
    except KeyboardInterrupt:
        sys.exit(130)
    except OSError as error:
        sys.exit(f"Set-up stopped: {error}")
