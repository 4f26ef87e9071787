"""Add CNN Studio to the desktop's menu, and open .cnn files with it."""

from argparse import ArgumentParser, Namespace

from cnnstudio.cli.printing import print_text


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("--remove", action="store_true", help="take it out again")


def execute(options: Namespace) -> None:
    from cnnstudio.gui.desktop import launcher, system

    if options.remove:
        was_there = system.place().exists()
        system.remove()
        print_text(f"Removed {system.place()}." if was_there else "It was not in the menu.")
        return
    advice = system.add(launcher())
    print_text(f"Added {system.place()}.")
    print_text(advice or "CNN Studio is now among your applications, and opens .cnn files.")
