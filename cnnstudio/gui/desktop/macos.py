"""An AppleScript applet in the user's Applications folder.

The Finder hands over a file as an Apple event, which a shell script would not receive.
"""

import plistlib
import shlex
import shutil
import tempfile
from contextlib import suppress
from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.gui.desktop.common import APP_ID, DOCUMENT, MEDIA_TYPE, NAME, call, write_icon

LSREGISTER = (
    "/System/Library/Frameworks/CoreServices.framework/Frameworks/LaunchServices.framework"
    "/Support/lsregister"
)
_INFO = "Contents/Info.plist"
_ICON = "cnnstudio.icns"
_TYPE = f"{APP_ID}.project"
_SCRIPT = """\
on run
    do shell script "cd; {command} >/dev/null 2>&1 &"
end run

on open theFiles
    repeat with aFile in theFiles
        set thePath to quoted form of POSIX path of aFile
        do shell script "cd; {command} " & thePath & " >/dev/null 2>&1 &"
    end repeat
end open
"""
_KEYS = {
    "CFBundleIdentifier": APP_ID,
    "CFBundleIconFile": _ICON,
    "CFBundleDocumentTypes": [
        {
            "CFBundleTypeName": DOCUMENT,
            "CFBundleTypeRole": "Editor",
            "LSHandlerRank": "Owner",
            "LSItemContentTypes": [_TYPE],
        }
    ],
    "UTExportedTypeDeclarations": [
        {
            "UTTypeIdentifier": _TYPE,
            "UTTypeDescription": DOCUMENT,
            "UTTypeConformsTo": ["public.data"],
            "UTTypeTagSpecification": {
                "public.filename-extension": ["cnn"],
                "public.mime-type": [MEDIA_TYPE],
            },
        }
    ],
    # macOS ends a program that opens a device unless the app that started it gives a reason.
    "NSCameraUsageDescription": "The camera's picture is the network's input.",
    "NSMicrophoneUsageDescription": "The microphone's sound is the network's input.",
}


def place() -> Path:
    return Path.home() / "Applications" / f"{NAME}.app"


def add(launcher: Path) -> str:
    """What remains for the user to do, if anything."""
    _refuse_foreign()
    command = shlex.quote(str(launcher)).replace("\\", "\\\\").replace('"', '\\"')
    place().parent.mkdir(exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=place().parent) as folder:
        app = Path(folder) / place().name
        call("osacompile", "-o", app, "-e", _SCRIPT.format(command=command))
        write_icon(app / "Contents" / "Resources" / _ICON)
        info = plistlib.loads((app / _INFO).read_bytes()) | _KEYS
        info.pop("CFBundleIconName", None)  # the applet's own icon, which would win
        (app / _INFO).write_bytes(plistlib.dumps(info))
        call("codesign", "--force", "--sign", "-", app)  # the changes broke its signature
        remove()
        app.rename(place())
    call(LSREGISTER, "-f", place())
    return ""


def remove() -> None:
    _refuse_foreign()
    if place().exists():
        with suppress(StudioError):  # it was never registered
            call(LSREGISTER, "-u", place())
        shutil.rmtree(place())


def identify_windows() -> None:
    """The Dock shows the icon that Qt gives it."""


def _refuse_foreign() -> None:
    with suppress(OSError):
        if APP_ID.encode() in (place() / _INFO).read_bytes():
            return
    if place().exists():
        raise StudioError(f"CNN Studio did not make {place()}, and leaves it alone.")
