"""The C functions and macros that the generated ones share. A file gets those that it uses."""

import re
from importlib.resources import files


def helpers_for(code: str) -> str:
    """In helpers.txt, a line `== NAMES` starts each one, after all that it needs."""
    text = (files(__package__) / "helpers.txt").read_text(encoding="utf-8")
    _, *parts = re.split(r"^== (.*)\n", text, flags=re.MULTILINE)
    lengths = sorted({int(terms) for terms in re.findall(r"\bmultiply_int8_(\d+)\(", code)})
    ending = "\n" * bool(lengths) + "".join(f"MULTIPLY_INT8({terms})\n" for terms in lengths)
    used, chosen = _words(code + ending), []
    for names, definition in reversed(list(zip(parts[::2], parts[1::2], strict=True))):
        if used.intersection(names.split()):
            chosen.append(f"\n{definition}")
            used |= _words(definition)
    return "".join(reversed(chosen)) + ending


def _words(code: str) -> set[str]:
    return set(re.findall(r"\w+", re.sub(r"/\*.*?\*/", "", code, flags=re.DOTALL)))
