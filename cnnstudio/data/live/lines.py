"""Lines of numbers, as an Arduino prints them: `1,2,3`, `1 2 3` or `x:1 y:2 z:3`."""

import re

import numpy as np

from cnnstudio.core.arrays import Array

_FIELD = re.compile(
    r"(?:([^\W\d][^:=,;\t]{0,39}?) *[:=]\s*)?([-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?)"
    r"(?:[\s,;]+|$)"
)
_LONGEST_LINE = 4096  # bytes
_LINES_TO_AGREE = 3
_LARGEST = float(np.finfo(np.float32).max)


def fields_of(line: str) -> dict[str, float]:
    """Those without a label are ch1, ch2 and so on. A line that holds anything else gives none."""
    line, at = line.strip(), 0
    fields: dict[str, float] = {}
    while at < len(line):
        found = _FIELD.match(line, at)
        if found is None or abs(float(found[2])) > _LARGEST:
            return {}
        name = found[1] if found[1] and found[1] not in fields else f"ch{len(fields) + 1}"
        fields[name], at = float(found[2]), found.end()
    return fields


class Lines:
    """Takes bytes as they come. Greetings and damaged lines are passed over."""

    def __init__(self) -> None:
        self.names: tuple[str, ...] = ()
        self._rest = b""
        self._is_partial = True  # a port is opened in the middle of a line
        self._run: list[dict[str, float]] = []  # lines that agree, but not with `names`

    def read(self, data: bytes) -> Array:
        """The lines that these bytes complete, as (channels, lines)."""
        *lines, self._rest = re.split(rb"[\r\n]+", self._rest + data)
        if lines and self._is_partial:
            lines, self._is_partial = lines[1:], False
        if len(self._rest) > _LONGEST_LINE:
            self._rest, self._is_partial = b"", True
        rows: list[dict[str, float]] = []
        for line in lines:
            fields = fields_of(line[:_LONGEST_LINE].decode(errors="replace"))
            if fields and tuple(fields) == self.names:
                rows.append(fields)
                self._run = []
            elif fields:
                self._run = [*(each for each in self._run if list(each) == list(fields)), fields]
                if len(self._run) == _LINES_TO_AGREE:
                    self.names, rows, self._run = tuple(fields), self._run, []
        values = np.array([list(row.values()) for row in rows], np.float32)
        return values.reshape(len(rows), len(self.names)).T
