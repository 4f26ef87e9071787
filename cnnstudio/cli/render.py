"""Draw the chain and its maps as PNG or SVG. Needs no display."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cnnstudio.cli.common import add_model, needing_qt, open_project
from cnnstudio.core.errors import StudioError
from cnnstudio.data.inputs import read_many
from cnnstudio.project.state import Computed, Source, State


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "input", metavar="INPUT", nargs="?", type=Path, help="else the one that was on show"
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", type=Path, required=True, help=".png or .svg"
    )
    parser.add_argument("--no-maps", action="store_true", help="draw the blocks alone")
    parser.add_argument("--unfold", action="store_true", help="draw every block of every group")


def execute(options: Namespace) -> None:
    project = open_project(options.model, options.up_to)
    state, given = project.state, options.input
    if given and options.output.resolve() == given.resolve():
        raise StudioError(f"The picture would replace its own input, {given.name}.")
    if given:
        samples = read_many([given], state.network.input)
        state = State.of(state.network).with_sample(samples[0], Source(samples), 0)
    with needing_qt():
        from cnnstudio.gui.canvas.showing import Showing
        from cnnstudio.gui.render import save_picture, start_without_display
    start_without_display()
    showing = Showing(() if options.unfold else project.preferences.folded or ())
    save_picture(Computed.of(state, None).trace, options.output, showing, not options.no_maps)
