"""The report as a file, for the command line and the window alike."""

from pathlib import Path

from cnnstudio.core.errors import StudioError
from cnnstudio.gui import theme
from cnnstudio.gui.canvas.showing import Showing
from cnnstudio.gui.learning.curves import colour_of
from cnnstudio.gui.render import chain_picture, write
from cnnstudio.gui.report.findings import Findings
from cnnstudio.gui.report.page import page_of
from cnnstudio.gui.worker import in_background


def write_report(found: Findings, path: Path) -> None:
    """On the window's thread, which goes on painting."""
    figure: bytes | str
    try:
        figure = chain_picture(
            found.trace, ".png", Showing(found.document.preferences.folded or ())
        )
    except StudioError as error:
        figure = str(error)
    with theme.forced(theme.LIGHT):
        colours = {run.number: colour_of(run).name() for run in found.document.runs}
    in_background(lambda: write(path, page_of(found, figure, colours)))
