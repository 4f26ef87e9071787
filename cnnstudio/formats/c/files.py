"""The text of the .c and the .h file."""

import re
import zlib
from collections.abc import Generator, Iterator
from importlib.resources import files
from string import Template

import numpy as np

from cnnstudio.core.arrays import BYTES_PER_VALUE, Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.naming import Names, identifier, role_of
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.recorder import cannot_write, preparation
from cnnstudio.formats.c.elementwise import FORMULAS, elementwise
from cnnstudio.formats.c.kernels import KERNELS
from cnnstudio.formats.c.memory import lay_out
from cnnstudio.formats.c.program import VIEWS, Call, Program, size_of
from cnnstudio.formats.c.text import comment_text, indented, number, numbers, string, times

_PUBLIC = ("run", "self_test", "classes")
_CHECKED_OUTPUTS = 64
_TOLERANCE = 1e-3  # of the largest output


def prefix_of(stem: str) -> str:
    prefix = identifier(stem)
    if not stem.isascii() or not prefix:  # or two names in another script would be the same
        prefix = f"{prefix}_{zlib.crc32(ascii(stem).encode()):08x}".lstrip("_")
    return prefix if prefix[0].isalpha() else f"net_{prefix}"


class Files:
    def __init__(self, network: Network, header_name: str, mark: str) -> None:
        self._network, self._header_name = network, header_name
        self._program = program = Program(network)
        self._layout = lay_out(program)
        prefix = prefix_of(header_name.removesuffix(".h"))
        self._names = Names(f"{prefix}_{name}" for name in _PUBLIC)
        self._arrays: dict[Value, str] = {}
        self._classes = network.classes if network.classes == network.class_names else ()
        self._class_list = f"const char *const {prefix}_classes[{prefix.upper()}_OUTPUT_SIZE]"
        self._fields = {
            "mark": mark,
            "prefix": prefix,
            "PREFIX": prefix.upper(),
            "input_shape": _shape(program.input),
            "output_shape": _shape(program.output),
            "input_size": size_of(program.input),
            "output_size": size_of(program.output),
            "buffer_size": self._layout.size,
            "ram_bytes": self._layout.size * BYTES_PER_VALUE,
            "weight_bytes": program.weight_count * BYTES_PER_VALUE,
            **self._known_answer(),
        }

    def header(self) -> str:
        settings = preparation(self._network).items()
        lines = (
            f" *     {name}: {comment_text(repr(value))}"
            for name, value in settings
            if value not in (None, ())
        )
        classes = f"\n/* One name an output, in UTF-8. */\nextern {self._class_list};\n"
        return self._filled(
            "header", preparation="\n".join(lines), classes=classes if self._classes else ""
        )

    def source(self) -> Iterator[str]:
        """In parts, since the weights of a large network make hundreds of megabytes."""
        yield f"/* {self._fields['mark']}. The header says how to use it. */\n\n"
        # C has no escapes for a header's name. Where it needs them, its text stands here instead.
        is_plain = re.fullmatch(r"[\w .,+=@()-]+", self._header_name)
        yield f'#include "{self._header_name}"\n' if is_plain else self.header()
        yield "\n#include <math.h>\n#include <stdint.h>\n"
        calls = []
        for call in self._program.calls:
            if call.nodes[0].kind not in VIEWS:
                calls.append((yield from self._function(call)))
        if self._classes:
            yield f"\n{self._class_list} = {{\n"
            yield "".join(f"    {string(name)},\n" for name in self._classes) + "};\n"
        body = "".join(f"    {line}\n" for line in calls)
        yield self._filled("ending", calls=body, output=self._place(self._program.output))

    def _function(self, call: Call) -> Generator[str, None, str]:
        """Yields one function with its constants, and returns the line that calls it."""
        node, block = call.nodes[0], call.output.block
        title = self._network.name_of(block)
        if self._program.folded.get(block, block) != block:
            block = self._program.folded[block]
            title = f"{self._network.name_of(block)}, with {title} folded in"
        stem = f"block{self._network.ids.index(block)}_{identifier(self._network.name_of(block))}"
        stem = "scale_input" if block == INPUT else stem.rstrip("_")
        sources = [value for value in call.reads if not value.fixed]
        kinds = ", ".join(dict.fromkeys(each.kind for each in call.nodes))
        shapes = " and ".join(map(_shape, sources))
        yield f"\n/* {comment_text(title)}\n * {kinds}: {shapes} -> {_shape(call.output)} */\n"
        for value, reader in call.reads.items():
            if value.fixed and value not in self._arrays:
                self._arrays[value] = name = self._names.new(f"{stem}_{role_of(value, reader)}")
                array = self._program.array_of(value)
                kind = "int32_t" if value.dtype.kind == "i" else "float"
                yield f"static const {kind} {name}[{array.size}] = {{ /* {_shape(value)} */\n"
                yield from numbers(array)
                yield "};\n"
        inputs = {value: f"x{i}" if len(sources) > 1 else "x" for i, value in enumerate(sources, 1)}
        arrays = {value: inputs.get(value) or self._arrays[value] for value in call.reads}
        if node.kind in FORMULAS:
            body = elementwise(call.nodes, arrays)
        else:
            body = KERNELS[node.kind](node, *(arrays[value] for value in node.operands))
        name = self._names.new(stem)
        parameters = "".join(f"const float *{x}, " for x in inputs.values())
        yield "\n".join([f"static void {name}({parameters}float *y)", "{", *indented(body), "}\n"])
        return f"{name}({', '.join(map(self._place, [*sources, call.output]))});"

    def _place(self, value: Value) -> str:
        return f"buffer + {start}" if (start := self._layout.starts[value]) else "buffer"

    def _known_answer(self) -> dict[str, str]:
        """An input that C can make without storing it, and what the blocks give for it."""
        network, spec = self._network, self._network.input
        low, high = spec.black, spec.white
        if len(spec.shape) < 3:
            low, high = (
                float(np.mean(spec.mean) + side * np.mean(spec.deviation)) for side in (-1, 1)
            )
        x = np.float32(low) + np.float32(high - low) * _noise(size_of(self._program.input))
        trace = network.trace(x.reshape(spec.shape))
        recorded = self._program.recording.outputs
        for block_id in recorded.keys() & trace.faults:
            raise cannot_write(network, block_id, "C", trace.faults[block_id].message)
        outputs = trace.outputs[network.ids[-1]].ravel()
        if not np.isfinite(outputs).all():
            first = next(i for i in recorded if not np.isfinite(trace.outputs[i]).all())
            reason = "It gives NaN or infinity on a test input. Check its weights."
            raise cannot_write(network, first, "C", reason)
        step = -(-len(outputs) // _CHECKED_OUTPUTS)
        return {
            "low": number(low),
            "range": number(high - low),
            "expected": "".join(
                f"    {line}\n" for line in "".join(numbers(outputs[::step])).splitlines()
            ),
            "count": str(len(outputs[::step])),
            "checked": times("i", step),
            "tolerance": number(f"{_TOLERANCE * max(np.abs(outputs).max(), 0.01):.1e}"),
        }

    def _filled(self, template: str, **more: str) -> str:
        text = (files(__package__) / f"{template}.txt").read_text(encoding="utf-8")
        return Template(text).substitute(self._fields, **more)


def _noise(count: int) -> Array:
    """From 0 to 1, as the self-test makes it."""
    states = np.cumprod(np.full(count, 69069, np.uint32), dtype=np.uint32)
    return (states >> 8).astype(np.float32) / np.float32(2**24)


def _shape(value: Value) -> str:
    return " x ".join(str(n) for n in value.shape if n) or "1"
