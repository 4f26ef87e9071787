"""The menu's entry is judged by the desktop's own programs, where this system has them."""

import os
import plistlib
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from cnnstudio import StudioError, load, save
from cnnstudio.cli import main, windowed
from cnnstudio.gui import desktop
from cnnstudio.gui.desktop import macos
from support.learning import wait_until

posix = pytest.mark.skipif(os.name != "posix", reason="the stand-ins are shell scripts")
AWKWARD = 'Zoë\'s $HOME `a` \\ "b" & c'


def only_on(platform):
    return pytest.mark.skipif(sys.platform != platform, reason=f"needs the desktop of {platform}")


@pytest.fixture
def user(tmp_path, monkeypatch):
    (folder := tmp_path / "user").mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("XDG_DATA_HOME", str(folder / "share"))
    monkeypatch.setenv("XDG_CONFIG_HOME", str(folder / "config"))
    return folder


@pytest.fixture
def stand_in(tmp_path, monkeypatch):
    """For the launcher. It writes down the file that it is given."""
    (folder := tmp_path / AWKWARD).mkdir()
    (program := folder / "window").write_text(f'#!/bin/sh\nprintf %s "$1" > {tmp_path}/given\n')
    program.chmod(0o755)
    monkeypatch.setattr(desktop, "launcher", lambda: program)
    return program


def given(tmp_path):
    wait_until(lambda: (tmp_path / "given").exists() and (tmp_path / "given").read_text(), 20)
    return Path((tmp_path / "given").read_text())


def said(*command):
    return subprocess.check_output(command, text=True, stderr=subprocess.STDOUT)


@only_on("linux")
def test_linux_opens_a_project_with_the_launcher_until_it_is_removed(user, stand_in, tmp_path):
    for program in ("gio", "desktop-file-validate", "update-mime-database"):
        if not shutil.which(program):
            pytest.skip(f"needs {program}")
    save(load("spikes"), project := tmp_path / "my net.cnn")
    assert main(["desktop"]) == main(["desktop"]) == 0
    entry = desktop.system.place()
    assert not said("desktop-file-validate", entry)
    assert "application/x-cnnstudio" in said("gio", "info", project)
    assert entry.name in said("gio", "mime", "application/x-cnnstudio").splitlines()[0]
    said("gio", "launch", entry, project)
    assert given(tmp_path) == project

    assert main(["desktop", "--remove"]) == main(["desktop", "--remove"]) == 0
    assert "x-cnnstudio" not in said("gio", "info", project)
    assert not [p for p in user.rglob("*") if p.is_file() and b"cnnstudio" in p.read_bytes()]


@only_on("linux")
def test_linux_names_the_programs_that_it_lacks(user, monkeypatch, capsys):
    monkeypatch.setenv("PATH", "")
    assert main(["desktop"]) == 0
    assert "install update-mime-database" in capsys.readouterr().out
    assert f'Exec="{Path(sys.prefix).resolve()}' in desktop.system.place().read_text()


@only_on("win32")
def test_windows_gets_a_shortcut_and_a_file_type_and_gives_the_type_back(tmp_path, monkeypatch):
    import winreg

    from PySide6.QtCore import QFileInfo

    def value(key):
        return winreg.QueryValue(winreg.HKEY_CURRENT_USER, rf"{classes}\{key}")

    system, classes = desktop.system, rf"Software\cnnstudio-test-{os.getpid()}"
    (program := tmp_path / "Zoë & co.exe").touch()
    monkeypatch.setattr(system, "CLASSES", classes)
    monkeypatch.setattr(system, "place", lambda: tmp_path / "menu" / "CNN Studio.lnk")
    monkeypatch.setattr(desktop, "launcher", lambda: program)
    winreg.SetValue(winreg.HKEY_CURRENT_USER, rf"{classes}\.cnn", winreg.REG_SZ, "Other")
    try:
        assert main(["desktop"]) == main(["desktop"]) == 0
        assert program.samefile(QFileInfo(str(system.place())).symLinkTarget())
        assert value(rf"{value('.cnn')}\shell\open\command") == f'"{program}" "%1"'
        with Image.open(value(rf"{value('.cnn')}\DefaultIcon")) as icon:
            assert {(16, 16), (256, 256)} <= icon.info["sizes"]
    finally:
        assert main(["desktop", "--remove"]) == 0
        former = value(".cnn")
        for key in (rf"{classes}\.cnn", classes):  # which fails if anything else is left
            winreg.DeleteKey(winreg.HKEY_CURRENT_USER, key)
    assert former == "Other" and not system.place().exists()


@only_on("darwin")
def test_macos_hands_a_project_to_the_launcher(user, stand_in, tmp_path):
    save(load("spikes"), project := tmp_path / "my net.cnn")
    assert main(["desktop"]) == 0
    try:
        said("open", "-a", macos.place(), project)
        assert given(tmp_path).samefile(project)
    finally:
        assert main(["desktop", "--remove"]) == 0


@posix
def test_the_applet_claims_the_file_type_and_quotes_its_launcher(
    user, stand_in, tmp_path, monkeypatch
):
    def call(program, *arguments):
        if program == "osacompile":
            (contents := arguments[1] / "Contents").mkdir(parents=True)
            (contents / "Info.plist").write_bytes(plistlib.dumps({"CFBundleExecutable": "droplet"}))
            (contents / "script").write_text(arguments[3])

    monkeypatch.setattr(macos, "call", call)
    for _ in range(2):
        macos.add(stand_in)
    contents = macos.place() / "Contents"
    info = plistlib.loads((contents / "Info.plist").read_bytes())
    (kind,) = info["UTExportedTypeDeclarations"]
    assert kind["UTTypeTagSpecification"]["public.filename-extension"] == ["cnn"]
    assert info["CFBundleDocumentTypes"][0]["LSItemContentTypes"] == [kind["UTTypeIdentifier"]]
    assert info["CFBundleExecutable"] == "droplet"
    with Image.open(contents / "Resources" / info["CFBundleIconFile"]) as icon:
        assert icon.convert("RGBA").getpixel((icon.width // 2, 20)) == (0x0B, 0x3F, 0x86, 255)
    literals = re.findall(r'"((?:[^"\\]|\\.)*)"', (contents / "script").read_text())
    before, after = (re.sub(r"\\(.)", r"\1", literal) for literal in literals[1:])
    said("sh", "-c", f"{before}/a.cnn{after} wait")
    assert given(tmp_path) == Path("/a.cnn")
    macos.remove()
    assert not list(macos.place().parent.iterdir())


@posix
def test_someone_elses_app_of_the_same_name_is_left_alone(user, stand_in):
    macos.place().mkdir(parents=True)
    for change in (macos.remove, lambda: macos.add(stand_in)):
        with pytest.raises(StudioError, match="did not make"):
            change()
    assert macos.place().exists()


def test_without_a_terminal_a_file_that_does_not_open_is_told_in_a_box(qapp, tmp_path, monkeypatch):
    def read_and_close():
        told.append(QApplication.activeModalWidget().text())
        QApplication.activeModalWidget().close()

    (path := tmp_path / "cut.cnn").write_bytes(b"PK")
    monkeypatch.setattr(sys, "argv", ["cnnstudio-window", "summary", str(path)])
    told = []
    QTimer.singleShot(0, read_and_close)
    assert windowed.main() == 2
    assert len(told) == 1 and "cut.cnn" in told[0]
