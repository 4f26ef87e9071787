"""The C code as an Arduino library, with a sketch that prints samples and one that classifies."""

import math
import zipfile
from collections.abc import Iterable
from importlib.resources import files
from string import Template
from typing import IO

from cnnstudio.core.arrays import shape_text
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.data.live.lines import fields_of
from cnnstudio.formats.c.files import SYSTEM_HEADERS, Files, prefix_of
from cnnstudio.formats.c.text import comment_text, string

_USUAL_RATE = 50  # Hz, for a signal that states none
_SLOW_RATE = 2  # Hz, where one line is a whole sample
_BAUD_RATES = (115_200, 230_400, 460_800, 921_600)
_BITS_A_VALUE = 110  # as text, with its comma
# A library's folder is searched first, so these would hide the header of that name.
_HEADERS = f"""{SYSTEM_HEADERS} arduino binary client config eeprom main malloc memory new
pins_arduino print printable reent sched server spi stream udp variant wire wiring_private"""


class Library:
    """The .zip that the Arduino IDE takes under Sketch, Include Library, Add .ZIP Library."""

    def __init__(self, network: Network, stem: str, mark: str) -> None:
        name = prefix_of(prefix_of(stem))  # which is then its own prefix
        self._name = name = f"{name}_net" if name in _HEADERS.split() else name
        self._files = Files(network, f"{name}.h", mark)
        spec, task = network.input, network.task
        is_signal = len(spec.shape) == 2
        values, moments = spec.shape if is_signal else (math.prod(spec.shape), 1)
        rate = (spec.sample_rate or _USUAL_RATE) if is_signal else _SLOW_RATE
        labels = _labels(spec)
        bits = rate * (values * _BITS_A_VALUE + 10 * len("".join(labels)))
        self._fields: dict[str, object] = {
            "mark": mark,
            "name": name,
            "NAME": name.upper(),
            "shape": shape_text(spec.shape).replace("×", "x"),
            "values": values,
            "moments": moments,
            "rate": f"{rate:g}",
            "period": min(max(round(1e6 / rate), 1), 2**31 - 1),
            "baud": next((baud for baud in _BAUD_RATES if baud >= bits), _BAUD_RATES[-1]),
            "what": _what_to_read(spec),
            "labels": _strings("LABELS", labels) if labels else "",
            "label": "    Serial.print(LABELS[i]);\n" if labels else "",
            "classes": _strings("CLASSES", task.classes) if task.classes else "",
            "threshold": "0.5f" if task.link == "sigmoid" else "0.0f",
        }
        answer = "best" if network.output_shape != (1,) else "yes_or_no"
        parts = {
            "sensor": "sensor",
            "gather": "gather_signal" if is_signal else "gather_whole",
            "answer": f"answer_{answer if task.classes else 'numbers'}",
        }
        self._fields |= {key: self._filled(part) for key, part in parts.items()}

    def write(self, file: IO[bytes]) -> None:
        members: dict[str, Iterable[str]] = {
            "library.properties": [self._filled("properties")],
            f"src/{self._name}.h": [self._files.header()],
            f"src/{self._name}.c": self._files.source(),
            "examples/PrintSamples/PrintSamples.ino": [self._filled("print_samples")],
            "examples/Classify/Classify.ino": [self._filled("classify")],
        }
        with zipfile.ZipFile(file, "w") as archive:
            for path, parts in members.items():
                entry = zipfile.ZipInfo(f"{self._name}/{path}")  # undated, so the bytes repeat
                entry.compress_type, entry.external_attr = zipfile.ZIP_DEFLATED, 0o100644 << 16
                with archive.open(entry, "w") as member:
                    member.writelines(part.encode() for part in parts)

    def _filled(self, template: str) -> str:
        text = (files(__package__) / f"{template}.txt").read_text(encoding="utf-8")
        return Template(text).substitute(self._fields)


def _labels(spec: InputSpec) -> list[str]:
    """None, unless the serial input would read them all back. It then goes by their order."""
    names = () if len(spec.shape) == 3 else spec.channel_names or spec.columns
    labels = [f"{name}:" for name in names]
    is_read = tuple(fields_of(",".join(f"{label}0" for label in labels))) == names
    is_plain = all(label.isprintable() for label in labels)
    is_one_a_value = len(names) == spec.shape[0]
    return labels if is_read and is_plain and is_one_a_value else []


def _what_to_read(spec: InputSpec) -> str:
    if len(spec.shape) == 3:
        return (
            f"one picture, channel after channel and row after row.\n * Black is {spec.black:g} "
            f"and white is {spec.white:g}"
        )
    names = comment_text(", ".join(spec.channel_names[:12])).replace("\\", " ")
    what = "one moment, a value for each channel" if len(spec.shape) == 2 else "one sample"
    return f"{what},\n * in the units that the network was trained on{f': {names}' * bool(names)}"


def _strings(name: str, texts: Iterable[str]) -> str:
    rows = "".join(f"  {string(text)},\n" for text in texts)
    return f"\nconst char *const {name}[] = {{\n{rows}}};\n"
