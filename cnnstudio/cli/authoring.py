"""The commands for plugin authors: `plugins new` and `plugins check`."""

import shlex
from argparse import Namespace
from pathlib import Path
from typing import Any

from cnnstudio.cli.printing import print_text
from cnnstudio.core.errors import PLUGIN_FAILURES, StudioError

_KINDS = {2: "1D", 3: "2D", 1: "vectors"}


def add_commands(subparsers: Any) -> None:
    new = subparsers.add_parser("new", help="write a small working plugin with a test")
    new.add_argument("name", metavar="NAME", type=Path, help="the folder to make")
    new.set_defaults(execute=_new)
    check = subparsers.add_parser("check", help="check that a plugin's layers keep the contract")
    check.add_argument("target", metavar="TARGET", help="a plugin's name, a folder or a .py file")
    check.set_defaults(execute=_check)


def _new(options: Namespace) -> None:
    from cnnstudio.testing.scaffold import write_package

    write_package(options.name)
    folder = shlex.quote(str(options.name))
    print_text(f"Wrote {options.name}. Next:")
    print_text(f"  cnnstudio plugins check {folder}")
    print_text(f"  cnnstudio plugins install --editable {folder}")


def _check(options: Namespace) -> int:
    from cnnstudio.registry.loading import gallery_of, in_one_line
    from cnnstudio.registry.targets import offers_of
    from cnnstudio.testing import check_template, examine

    hooks, layers, templates, readers = offers_of(options.target)
    try:
        gallery = gallery_of(hooks)
    except PLUGIN_FAILURES as error:
        raise StudioError(f"{options.target}: {in_one_line(error)}") from error
    untried = [f"{suffix} (reader; it loads, but no file is tried)" for suffix in readers]
    untried += [f"{each.name} (gallery; it is listed, but not built)" for each in gallery]
    if hooks.cnnstudio_onnx.get_hookimpls():
        untried.append("cnnstudio_onnx (hook; it loads, but no node is tried)")
    if not (layers or templates or untried):
        raise StudioError(f"{options.target} offers nothing: its hooks return empty lists.")
    failed = False
    for layer in layers:
        report = examine(layer)
        ranks = set(map(len, report.tried))
        kinds = ", ".join(kind for rank, kind in _KINDS.items() if rank in ranks) or "no shape"
        print_text(f"{'FAILED' if report.failures else 'ok':<7}{layer.__name__} ({kinds})")
        for line in report.lines():
            print_text(f"       {line}")
        failed |= bool(report.failures)
    for template in templates:
        try:
            check_template(template)
            print_text(f"{'ok':<7}{template.name} (template)")
        except AssertionError as error:
            print_text(f"FAILED {template.name} (template)")
            print_text(f"       {error}")
            failed = True
    for line in untried:
        print_text(f"{'ok':<7}{line}")
    return int(failed)
