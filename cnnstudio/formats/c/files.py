"""The text of the .c and the .h file."""

import re
import zlib
from collections.abc import Iterator
from importlib.resources import files
from string import Template

from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.naming import Names, identifier
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_operators import Value
from cnnstudio.formats.c.call import INT8, Call, bytes_of, size_of, type_of
from cnnstudio.formats.c.helpers import helpers_for
from cnnstudio.formats.c.memory import WORD, lay_out
from cnnstudio.formats.c.program import Program
from cnnstudio.formats.c.self_test import checksum, known_answer
from cnnstudio.formats.c.text import comment_text, indented, numbers, string
from cnnstudio.formats.c.usage import usage

_PUBLIC = ("run", "self_test", "classes")
_DTYPES = {"int8_t": "i1", "int32_t": "i4", "float": "f4"}
# C's own, and those that its usual libraries include without a folder.
SYSTEM_HEADERS = """
    assert complex ctype errno fenv float inttypes iso646 limits locale math setjmp signal stdalign
    stdarg stdatomic stdbit stdbool stdckdint stddef stdint stdio stdlib stdnoreturn string tgmath
    threads time uchar wchar wctype alloca endian features ieeefp newlib strings unistd _ansi
"""


def prefix_of(stem: str) -> str:
    prefix = identifier(stem)
    if not stem.isascii() or not prefix:  # or two names in another script would be the same
        prefix = f"{prefix}_{zlib.crc32(ascii(stem).encode()):08x}".lstrip("_")
    return prefix if prefix[0].isalpha() else f"net_{prefix}"


class Files:
    def __init__(self, network: Network, header_name: str, mark: str) -> None:
        stem = header_name.removesuffix(".h")
        if stem.lower() in SYSTEM_HEADERS.split():
            raise StudioError(
                f"{header_name} would hide the C library's header of that name. "
                f"Choose another name, such as {stem}_net."
            )
        self._network, self._header_name = network, header_name
        self._program = program = Program(network, network.int8_plan if network.is_int8 else None)
        self._layout = lay_out(program)
        self._prefix = prefix = prefix_of(stem)
        self._classes = network.classes if network.classes == network.class_names else ()
        self._class_list = f"const char *const {prefix}_classes[{prefix.upper()}_OUTPUT_SIZE]"
        self._fields = {
            "mark": mark,
            "prefix": prefix,
            "PREFIX": prefix.upper(),
            "arithmetic": "an int8 network" if network.is_int8 else "a float network",
            "input_shape": _shape(program.input),
            "output_shape": _shape(program.output),
            "input_size": size_of(program.input),
            "output_size": size_of(program.output),
            "buffer_size": self._layout.size,
            "ram_bytes": self._layout.size * WORD,
            "weight_bytes": sum(map(bytes_of, program.constants)),
            **known_answer(program.recording),
        }

    def header(self) -> str:
        classes = f"\n/* One name an output, in UTF-8. */\nextern {self._class_list};\n"
        return self._filled(
            "header", usage=usage(self._network), classes=classes if self._classes else ""
        )

    def source(self) -> Iterator[str]:
        """In parts, since the weights of a large network make hundreds of megabytes."""
        program, names = self._program, Names(f"{self._prefix}_{name}" for name in _PUBLIC)
        arrays: dict[Value, str] = {}
        functions, lines, checks = [], [], []
        for index, call in enumerate(program.calls):
            if call.body:
                name = names.new(self._stem(call))
                new = [value for value in call.reads if value.fixed and value not in arrays]
                arrays |= {value: names.new(f"{name}_{call.reads[value]}") for value in new}
                functions.append((call, new, self._function(call, name, arrays)))
                lines.append(f"    {name}({', '.join(self._arguments(index, call))});\n")
        yield f"/* {self._fields['mark']}. The header says how to use it. */\n\n"
        # C has no escapes for a header's name. Where it needs them, its text stands here instead.
        is_plain = re.fullmatch(r"[\w .,+=@()-]+", self._header_name)
        yield f'#include "{self._header_name}"\n' if is_plain else self.header()
        yield "\n#include <math.h>\n#include <stdint.h>\n"
        yield helpers_for("".join(text for *_, text in functions) + "sum_of_bytes" * bool(arrays))
        for call, constants, text in functions:
            yield self._comment(call)
            for value in constants:
                name, kind = arrays[value], type_of(value)
                array = program.array_of(value).astype(_DTYPES[kind], copy=False)
                yield f"static const {kind} {name}[{array.size}] = {{ /* {_shape(value)} */\n"
                yield from numbers(array)
                yield "};\n"
                total = f"sum_of_bytes({name}, sizeof {name})"
                checks.append(f"    wrong += {total} != {checksum(array)}u;\n")
            yield text
        if self._classes:
            yield f"\n{self._class_list} = {{\n"
            yield "".join(f"    {string(name)},\n" for name in self._classes) + "};\n"
        output = self._place(program.output)
        yield self._filled("ending", calls="".join(lines), checks="".join(checks), output=output)

    def _stem(self, call: Call) -> str:
        network, block = self._network, call.blocks[0]
        name = identifier(network.name_of(block))
        stem = "input" if block == INPUT else f"block{network.ids.index(block)}_{name}".rstrip("_")
        if call.operators in ("Quantise", "Dequantise"):
            return f"{call.operators.lower()}_{stem}"
        return "scale_input" if block == INPUT else stem

    def _comment(self, call: Call) -> str:
        title = comment_text(", ".join(map(self._network.name_of, call.blocks)))
        shapes = " and ".join(_shape(value) for value in call.reads if not value.fixed)
        return f"\n/* {title}\n * {call.operators}: {shapes} -> {_shape(call.output)} */\n"

    def _function(self, call: Call, name: str, arrays: dict[Value, str]) -> str:
        assert call.body
        sources = [value for value in call.reads if not value.fixed]
        inputs = {value: f"x{i}" if len(sources) > 1 else "x" for i, value in enumerate(sources, 1)}
        parameters = [
            *(f"const {type_of(value)} *{x}" for value, x in inputs.items()),
            f"{type_of(call.output)} *y",
            *(["float *scratch"] if call.scratch_bytes else []),
        ]
        body = call.body({value: inputs.get(value) or arrays[value] for value in call.reads})
        head = f"SEPARATE void {name}({', '.join(parameters)})"
        return "\n".join([head, "{", *indented(body), "}\n"])

    def _arguments(self, index: int, call: Call) -> Iterator[str]:
        yield from (self._place(value) for value in (*call.reads, call.output) if not value.fixed)
        if call.scratch_bytes:
            yield _at(self._layout.scratch[index])

    def _place(self, value: Value) -> str:
        place = _at(self._layout.starts[value])
        return f"(int8_t *)({place})" if value.dtype == INT8 else place

    def _filled(self, template: str, **more: str) -> str:
        text = (files(__package__) / f"{template}.txt").read_text(encoding="utf-8")
        return Template(text).substitute(self._fields, **more)


def _at(start: int) -> str:
    return f"buffer + {start}" if start else "buffer"


def _shape(value: Value) -> str:
    shape = " x ".join(str(n) for n in value.shape if n) or "1"
    return f"{shape} int8" if value.dtype == INT8 and not value.fixed else shape
