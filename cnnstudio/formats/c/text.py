"""Pieces of C: numbers, comments, strings, loops and indices."""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, printable

Lines = list[str]

MOST_UNROLLED = 64  # turns of a loop that are written out; more would only cost flash

_LINES_AT_ONCE = 10_000
# How a number is written, and how many go on a line. Nine digits give back every float exactly.
_FORMS = {"f4": ("% .8ef,", 5), "i4": ("%d,", 7), "i1": ("%4d,", 16)}


def number(value: Any) -> str:
    with np.errstate(over="ignore"):
        return _named(f"{np.float32(value)!s}f")


def numbers(array: Array) -> Iterator[str]:
    """An array's initialiser, in parts."""
    (form, a_line), values = _FORMS[array.dtype.str[1:]], array.ravel()
    for start in range(0, len(values), _LINES_AT_ONCE * a_line):
        part = values[start : start + _LINES_AT_ONCE * a_line].tolist()
        whole, rest = divmod(len(part), a_line)
        rows = [f"   {f' {form}' * count}\n" for count in (a_line, rest)]
        yield _named((rows[0] * whole + rows[1] * bool(rest)) % tuple(part))


def _named(text: str) -> str:
    return text.replace("inff", "INFINITY").replace("nanf", "NAN")


def comment_text(text: str) -> str:
    """Text that cannot end a comment, start another, or form a trigraph."""
    return re.sub(r"\*(?=/)|/(?=\*)|\?(?=\?)", r"\g<0> ", printable(text))


def string(text: str) -> str:
    """A literal of UTF-8 bytes, in ASCII."""
    codes = text.encode(errors="replace")
    return (
        '"'
        + "".join(chr(c) if 32 <= c < 127 and c not in b'"\\?' else f"\\{c:03o}" for c in codes)
        + '"'
    )


def indented(lines: Iterable[str]) -> Lines:
    return [f"    {line}" for line in lines]


def loops(names: Sequence[str], sizes: Sequence[int], body: Lines) -> Lines:
    """One loop inside the other. The name '0' stands for an axis that needs none."""
    for name, size in reversed(list(zip(names, sizes, strict=True))):
        if name != "0":
            body = [f"for (long {name} = 0; {name} < {size}; {name}++) {{", *indented(body), "}"]
    return body


def unrolled(
    names: Sequence[str], sizes: Sequence[int], body: Lines, most: int = MOST_UNROLLED
) -> Lines:
    """As `loops`, but the compiler is asked to write out up to `most` turns of each."""
    for name, size in reversed(list(zip(names, sizes, strict=True))):
        body = loops([name], [size], body)
        if name != "0" and min(size, most) > 1:
            body = [f"UNROLL({min(size, most)}) {body[0]}", *body[1:]]
    return body


def run_length(count: int) -> int:
    """How many of `count` results to keep in registers at once, so that few are made twice."""
    return min(count, min((4, 5, 3), key=lambda length: -(-count // length) * (length + 1)))


def in_runs(name: str, count: int, length: int, body: Lines) -> Lines:
    """A loop that takes `length` at a time. The last run moves back, to end where it must."""
    last = count - length
    if count % length:
        body = [f"if ({name} > {last}) {name} = {last}; /* the last run overlaps */", *body]
    return [f"for (long {name} = 0; {name} < {count}; {name} += {length}) {{", *indented(body), "}"]


def counters(shape: Shape) -> list[str]:
    """A loop's name for each axis that is longer than one cell."""
    names = (f"i{n}" if n >= 5 else "ijklm"[n] for n in range(len(shape)))
    return [next(names) if size > 1 else "0" for size in shape]


def flat(indices: Sequence[str], shape: Sequence[int]) -> str:
    """The position in memory of one cell, such as (c * 28 + row) * 28 + column."""
    text = "0"
    for index, size in zip(indices, shape, strict=True):
        text = plus(times(text, max(size, 1)), index)
    return text


def broadcast(indices: Sequence[str], shape: Shape) -> str:
    """As `flat`, for an array that is repeated along its missing axes and those of size 1."""
    own = zip(indices[len(indices) - len(shape) :], shape, strict=True)
    return flat([index if size > 1 else "0" for index, size in own], shape)


def grouped(term: str) -> str:
    return f"({term})" if " " in term else term


def times(term: str, factor: int) -> str:
    if term == "0" or factor == 0:
        return "0"
    return term if factor == 1 else f"{grouped(term)} * {factor}"


def plus(*terms: str | int) -> str:
    return " + ".join(str(term) for term in terms if str(term) != "0").replace("+ -", "- ") or "0"


def merged(shape: Shape, roles: Sequence[Any]) -> tuple[Shape, list[Any]]:
    """Neighbouring axes that have the same role as one, so that one loop serves them."""
    axes = [(role, size) for role, size in zip(roles, shape, strict=True) if size > 1]
    runs = [(role, math.prod(n for _, n in run)) for role, run in groupby(axes, lambda a: a[0])]
    return tuple(size for _, size in runs), [role for role, _ in runs]
