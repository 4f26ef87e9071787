"""A shortcut in the Start menu, and a file type in the user's part of the registry."""

import ctypes
import sys
import winreg
from contextlib import suppress
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.core.home import home
from cnnstudio.gui.desktop.common import APP_ID, DOCUMENT, NAME, PURPOSE, write_icon

assert sys.platform == "win32"  # for mypy

CLASSES = r"Software\Classes"
_TYPE = "CNNStudio.Project"
_FORMER = "FormerType"  # whatever opened .cnn files before, which gets them back
_ICON = "cnnstudio.ico"
_USER = winreg.HKEY_CURRENT_USER


def place() -> Path:
    from win32com.shell import shell, shellcon

    return Path(shell.SHGetFolderPath(0, shellcon.CSIDL_PROGRAMS, None, 0)) / f"{NAME}.lnk"


def add(launcher: Path) -> str:
    """What remains for the user to do, if anything."""
    write_icon(icon := home() / _ICON)
    _write_shortcut(launcher, icon)
    if (former := _read(".cnn")) != _TYPE:
        _write(_TYPE, former, _FORMER)
    _write(_TYPE, DOCUMENT)
    _write(_TYPE, APP_ID, "AppUserModelID")
    _write(rf"{_TYPE}\DefaultIcon", str(icon))
    _write(rf"{_TYPE}\shell\open", NAME, "FriendlyAppName")
    _write(rf"{_TYPE}\shell\open\command", f'"{launcher}" "%1"')
    _write(".cnn", _TYPE)
    _announce()
    return ""


def remove() -> None:
    if _read(".cnn") == _TYPE:
        _write(".cnn", _read(_TYPE, _FORMER))  # the key stays, as others may have entries in it
    _delete(_TYPE)
    for path in (place(), home() / _ICON):
        path.unlink(missing_ok=True)
    _announce()


def identify_windows() -> None:
    """Or the taskbar would take them for Python's, and show its icon."""
    ctypes.windll.shell32.SetCurrentProcessExplicitAppUserModelID(APP_ID)


def _write_shortcut(launcher: Path, icon: Path) -> None:
    import pythoncom
    from win32com.propsys import propsys, pscon
    from win32com.shell import shell

    place().parent.mkdir(parents=True, exist_ok=True)
    try:
        link = pythoncom.CoCreateInstance(
            shell.CLSID_ShellLink, None, pythoncom.CLSCTX_INPROC_SERVER, shell.IID_IShellLink
        )
        link.SetPath(str(launcher))
        link.SetDescription(PURPOSE)
        link.SetIconLocation(str(icon), 0)
        link.SetWorkingDirectory(str(Path.home()))
        # With the windows' id, pinning one of them to the taskbar pins this shortcut.
        properties = link.QueryInterface(propsys.IID_IPropertyStore)
        properties.SetValue(pscon.PKEY_AppUserModel_ID, propsys.PROPVARIANTType(APP_ID))
        properties.Commit()
        link.QueryInterface(pythoncom.IID_IPersistFile).Save(str(place()), 0)
    except pythoncom.com_error as error:
        raise StudioError(f"{place()} cannot be written: {error.strerror}") from error


def _read(key: str, name: str = "") -> str:
    with suppress(FileNotFoundError), winreg.OpenKey(_USER, rf"{CLASSES}\{key}") as opened:
        return str(winreg.QueryValueEx(opened, name)[0])
    return ""


def _write(key: str, value: str, name: str = "") -> None:
    with winreg.CreateKey(_USER, rf"{CLASSES}\{key}") as opened:
        winreg.SetValueEx(opened, name, 0, winreg.REG_SZ, value)


def _delete(key: str) -> None:
    """With all its subkeys, which winreg leaves to the caller."""
    with suppress(FileNotFoundError), winreg.OpenKey(_USER, rf"{CLASSES}\{key}") as opened:
        while winreg.QueryInfoKey(opened)[0]:
            _delete(rf"{key}\{winreg.EnumKey(opened, 0)}")
        winreg.DeleteKey(_USER, rf"{CLASSES}\{key}")


def _announce() -> None:
    from win32com.shell import shell, shellcon

    shell.SHChangeNotify(shellcon.SHCNE_ASSOCCHANGED, shellcon.SHCNF_IDLIST, None, None)
