"""The `cnnstudio` command: argument parsing and printing only."""

import argparse
import os
import sys
from collections.abc import Callable, Sequence
from importlib import import_module
from types import ModuleType

from cnnstudio.cli.printing import print_text, writing_out
from cnnstudio.core.errors import StudioError, describe, explain
from cnnstudio.data.reading import Unclear, as_flags
from cnnstudio.registry.catalogue import use_builtins_only

_COMMANDS = (
    "summary",
    "run",
    "data",
    "train",
    "quantize",
    "convert",
    "render",
    "report",
    "plugins",
    "desktop",
)
_NO_PLUGINS = "--no-plugins"
_DEBUG = "CNNSTUDIO_DEBUG"


def tell_on_stderr(message: str) -> None:
    print_text(f"cnnstudio: {message}", sys.stderr)


def main(
    arguments: Sequence[str] | None = None, tell: Callable[[str], None] = tell_on_stderr
) -> int:
    try:
        options = _parse(list(sys.argv[1:] if arguments is None else arguments))
        status: int | None = options.execute(options)
        with writing_out():
            sys.stdout.flush()
    except BrokenPipeError:  # the reader, such as `head`, has seen enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except Unclear as unclear:
        questions = (question.worded(as_flags) for question in unclear.questions)
        tell(" ".join(questions))
        return 2
    except (StudioError, OSError, MemoryError) as error:
        tell(explain(error))
        return 2
    except Exception as error:
        if os.environ.get(_DEBUG):
            raise
        advice = f"For the details, run it again with {_DEBUG}=1 in the environment."
        tell(f"Unexpected {describe(error).rstrip('.')}. {advice}")
        return 1
    except KeyboardInterrupt:
        return 130
    return status or 0


def _parse(arguments: list[str]) -> argparse.Namespace:
    if _NO_PLUGINS in arguments:  # taken out here, so that it may stand before or after a command
        use_builtins_only()
        arguments = [argument for argument in arguments if argument != _NO_PLUGINS]
    name = arguments.pop(0) if arguments and arguments[0] in _COMMANDS else ""
    if not name and len(arguments) > 1 and not any(a.startswith("-") for a in arguments[:2]):
        known = ", ".join(_COMMANDS)
        raise StudioError(f"There is no command {arguments[0]!r}. The commands are: {known}.")
    command, wants_help = _module(name or "window"), {"-h", "--help"} & {*arguments}
    listing = "\n".join(f"  {key:<10}{_module(key).__doc__}" for key in _COMMANDS if wants_help)
    parser = argparse.ArgumentParser(
        prog=f"cnnstudio {name}".strip(),
        description=command.__doc__,
        epilog=None if name else f"commands (each has --help):\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
        allow_abbrev=False,
    )
    command.configure(parser)
    parser.add_argument(_NO_PLUGINS, action="store_true", help="load only the built-in blocks")
    parser.set_defaults(execute=command.execute, commands=list(_COMMANDS))
    if name == "plugins":  # argparse cannot intermix where there are subcommands
        return parser.parse_args(arguments)
    return parser.parse_intermixed_args(arguments)


def _module(command: str) -> ModuleType:
    """Only when it is needed, so that no command waits for the others to load."""
    return import_module(f"{__name__}.{command}")
