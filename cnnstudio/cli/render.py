"""Draw the chain and its maps as PNG or SVG. Needs no display."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

from cnnstudio.cli.common import add_model, needing_qt
from cnnstudio.core.errors import StudioError
from cnnstudio.data.bundled import samples_for
from cnnstudio.data.inputs import read_many
from cnnstudio.data.prepare import prepare, sized_for
from cnnstudio.formats.models import load


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument(
        "input", metavar="INPUT", nargs="?", type=Path, help="else a bundled sample"
    )
    parser.add_argument(
        "-o", "--output", metavar="OUT", type=Path, required=True, help=".png or .svg"
    )
    parser.add_argument("--no-maps", action="store_true", help="draw the blocks alone")


def execute(options: Namespace) -> None:
    network, given = load(options.model), options.input
    if given and options.output.resolve() == given.resolve():
        raise StudioError(f"The picture would replace its own input, {given.name}.")
    sample = (read_many([given], network.input) if given else samples_for(network))[0]
    network = sized_for(network, sample)
    with needing_qt():
        from cnnstudio.gui.render import save_picture, start_without_display
    start_without_display()
    save_picture(network.trace(prepare(sample, network.input)), options.output, not options.no_maps)
