"""The application's typeface, palette and style sheet, as the settings ask."""

from dataclasses import fields
from functools import cache
from importlib.resources import files
from pathlib import Path
from string import Template

from PySide6.QtCore import Qt
from PySide6.QtGui import QColor, QFont, QFontDatabase, QPalette
from PySide6.QtWidgets import QApplication

from cnnstudio.gui import theme
from cnnstudio.gui.widgets import settings

APPEARANCES = ("System", "Light", "Dark")
TEXT_SIZES = {"Normal": 1.0, "Large": 1.25, "Projector": 1.5}

_PIXELS = 13


@cache
def family() -> str:
    """Bundled, so that the window and its figures look the same everywhere."""
    for weight in ("Regular", "SemiBold"):
        data = (files("cnnstudio_assets") / "fonts" / f"Inter-{weight}.ttf").read_bytes()
        QFontDatabase.addApplicationFontFromData(data)
    return "Inter"


def text_scale() -> float:
    return max(QApplication.font().pixelSize() / _PIXELS, 1)


def follow_settings() -> None:
    stored = settings()
    font = QFont(family())
    font.setPixelSize(round(_PIXELS * TEXT_SIZES.get(str(stored.value("text size")), 1.0)))
    font.setHintingPreference(QFont.HintingPreference.PreferVerticalHinting)
    appearance = stored.value("appearance")
    system_is_dark = QApplication.styleHints().colorScheme() == Qt.ColorScheme.Dark
    is_dark = appearance == "Dark" or (appearance != "Light" and system_is_dark)
    theme.choose(colours := theme.DARK if is_dark else theme.LIGHT)
    QApplication.setFont(font)
    QApplication.setPalette(_palette(colours))


def _palette(colours: theme.Theme) -> QPalette:
    palette, role = QPalette(colours.card, colours.window), QPalette.ColorRole
    for colour, roles in (
        (colours.card, (role.Base, role.ToolTipBase)),
        (colours.window, (role.HighlightedText,)),
        (colours.canvas, (role.AlternateBase,)),
        (colours.ink, (role.Text, role.WindowText, role.ButtonText, role.ToolTipText)),
        (colours.faint, (role.PlaceholderText,)),
        (colours.accent, (role.Highlight, role.Accent, role.Link)),
        (colours.danger, (role.BrightText,)),
    ):
        for each in roles:
            palette.setColor(each, colour)
    for each in (role.Text, role.WindowText, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, colours.edge)
    return palette


def style_sheet() -> str:
    """Best set once a window is built: each widget that is added later has to be styled alone."""
    colours = theme.current()
    named = {field.name: getattr(colours, field.name) for field in fields(colours)}
    named["tint"] = theme.faded(colours.accent, 0.14)
    argb = QColor.NameFormat.HexArgb
    values = {name: each.name(argb) for name, each in named.items() if isinstance(each, QColor)}
    values["marks"] = Path(str(files("cnnstudio_assets") / "marks")).as_posix()
    values["title"] = str(round(19 * text_scale()))
    return Template((files("cnnstudio.gui") / "style.qss").read_text("utf-8")).substitute(values)
