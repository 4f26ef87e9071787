"""Write the figure, the table, the runs and the mistakes as one HTML page. Needs no display."""

import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path

from cnnstudio.cli.common import add_model, needing_qt, open_project
from cnnstudio.cli.printing import print_text
from cnnstudio.core.errors import StudioError


def configure(parser: ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("-o", "--output", metavar="OUT", type=Path, required=True, help=".html")


def execute(options: Namespace) -> None:
    if options.output.suffix.lower() not in (".html", ".htm"):
        raise StudioError(f"{options.output.name} must end in .html.")
    project = open_project(options.model, options.up_to)
    with needing_qt():
        from cnnstudio.gui.render import start_without_display
        from cnnstudio.gui.report.findings import findings_of
        from cnnstudio.gui.report.writing import write_report
    start_without_display()
    found = findings_of(project.document, project.name)
    write_report(found, options.output)
    if found.problem:
        print_text(f"{found.problem} The report shows no mistakes.", sys.stderr)
