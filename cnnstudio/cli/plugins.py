"""List, install, remove, write and check plugins."""

import sys
from argparse import ArgumentParser, Namespace
from dataclasses import asdict
from functools import partial

from cnnstudio.cli import authoring
from cnnstudio.cli.common import add_json
from cnnstudio.cli.printing import print_json, print_table, print_text
from cnnstudio.registry import store
from cnnstudio.registry.catalogue import Plugin, catalogue, is_builtins_only, reload_plugins


def configure(parser: ArgumentParser) -> None:
    commands = parser.add_subparsers(metavar="COMMAND")
    parser.set_defaults(json=False)
    listing = commands.add_parser("list", help="show each plugin with what it offers, or its error")
    add_json(listing)
    adding = commands.add_parser(
        "install",
        help="install or upgrade a plugin",
        description="A plugin is code that runs with your rights. Install only those you trust.",
    )
    adding.add_argument(
        "target", metavar="TARGET", help="a package name, wheel, folder, git URL or .py file"
    )
    adding.add_argument(
        "-e", "--editable", action="store_true", help="use the source in place; reload on save"
    )
    adding.set_defaults(execute=_install)
    for name, action, purpose in (
        ("remove", _remove, "delete an installed plugin"),
        ("enable", partial(_switch, True), "switch a plugin on"),
        ("disable", partial(_switch, False), "switch a plugin off, and keep it"),
    ):
        command = commands.add_parser(name, help=purpose)
        command.add_argument("name", metavar="NAME")
        command.set_defaults(execute=action)
    authoring.add_commands(commands)


def execute(options: Namespace) -> None:
    plugins = catalogue().plugins
    if options.json:
        print_json({"plugins": [asdict(plugin) for plugin in plugins]})
    else:
        rows = [(each.name, each.version, each.origin, _offers(each)) for each in plugins]
        print_table([("Plugin", "Version", "From", "Offers"), *rows], left=4)


def _offers(plugin: Plugin) -> str:
    if not plugin.enabled:
        return "disabled"
    if plugin.origin != "built-in" and is_builtins_only():
        return "not loaded (--no-plugins)"
    return f"error: {plugin.error}" if plugin.error else plugin.offers


def _install(options: Namespace) -> None:
    from cnnstudio.registry.install import install

    # A log or a pipe gets the outcome alone, so that a failure is one message.
    shown = partial(print_text, stream=sys.stderr) if sys.stderr.isatty() else lambda line: None
    name = install(options.target, editable=options.editable, progress=shown)
    plugin = next(each for each in reversed(reload_plugins().plugins) if each.name == name)
    installed = f"Installed {name} {plugin.version}".strip()
    print_text(f"{installed}: {_offers(plugin)}".removesuffix(": "))


def _remove(options: Namespace) -> None:
    store.remove(options.name)
    print_text(f"Removed {options.name}.")


def _switch(enabled: bool, options: Namespace) -> None:
    store.set_enabled(options.name, enabled)
    print_text(f"{'Enabled' if enabled else 'Disabled'} {options.name}.")
