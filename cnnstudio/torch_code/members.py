"""What the module's `__init__` makes: layers, parameters and buffers, and their saved state."""

import keyword
import math
from collections import Counter
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT
from cnnstudio.core.naming import Names, identifier, role_of
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import Node
from cnnstudio.core.recorder import Recording
from cnnstudio.core.weights import Weight

# What nn.Module has, and what `forward` and np.savez mean by a name.
_RESERVED = (
    "add_module apply bfloat16 buffers call_super_init children compile cpu cuda double "
    "dump_patches eval extra_repr float forward get_buffer get_extra_state get_parameter "
    "get_submodule half ipu load_state_dict modules mtia named_buffers named_children "
    "named_modules named_parameters parameters requires_grad set_extra_state set_submodule "
    "share_memory smart_apply state_dict to to_empty train training type xpu zero_grad "
    "allow_pickle file logits nn self torch x"
)


def number(value: Any) -> str:
    """As short as float32 allows."""
    with np.errstate(over="ignore"):
        text = str(np.float32(value))
    return text.replace("inf", "torch.inf").replace("nan", "torch.nan")


def call(function: str, *arguments: Any, **settings: tuple[Any, Any]) -> str:
    """Each setting is (value, default), and is left out where the two are the same."""
    given = [
        f"{name}={_text(value)}"
        for name, (value, default) in settings.items()
        if _text(value) != _text(default)
    ]
    return f"{function}({', '.join([*map(_text, arguments), *given])})"


def _text(value: Any) -> str:
    if isinstance(value, tuple) and len(set(value)) == 1:  # the same along each axis
        return str(value[0])
    return number(value) if isinstance(value, float) else str(value)


class Members:
    def __init__(self, recording: Recording) -> None:
        self.recording, self.network = recording, recording.network
        self.lines: list[str] = []
        self.state: dict[str, Array] = {}
        self.places: dict[str, tuple[int, str]] = {}  # of the state's weights: a block and a name
        self.modal: dict[str, int] = {}  # the layers that notice training, each with its block
        self.readers = Counter(value for node in recording.nodes for value in node.operands)
        self._names = Names([*keyword.kwlist, *_RESERVED.split()])
        self._tensors: dict[Value, str] = {}

    def stem(self, block_id: int) -> str:
        stem = identifier(self.network.name_of(block_id))
        # nn.Module has many methods that start with register_.
        is_plain = stem[:1].isalpha() and not stem.startswith("register")
        return stem if is_plain else f"block_{stem or self.network.ids.index(block_id)}"

    def can_hold(self, *values: Value | None, trainable: bool = True) -> bool:
        """Whether a stock layer can own these: weights that nothing else reads."""
        return all(
            v.weight and self.readers[v] == 1 and self._spec(v).trainable == trainable
            for v in values
            if v is not None
        )

    def layer(self, node: Node, maker: str, **state: Value | Array | None) -> str:
        block = node.output.block
        name = self._names.new(self.stem(block))
        self.lines.append(f"self.{name} = {maker}")
        for key, value in state.items():
            if value is not None:
                self._store(f"{name}.{key}", value)
        if self._is_frozen(block) and state:
            self.lines.append(f"self.{name}.requires_grad_(False)")
        if node.kind in ("BatchNormalization", "Dropout"):
            self.modal[name] = block
        return f"self.{name}"

    def tensor(self, value: Value, reader: Node) -> str:
        """A weight or a constant as a member of its own."""
        if value not in self._tensors:
            name = self._names.new(f"{self.stem(value.block)}_{role_of(value, reader)}")
            self._store(name, value)
            self._tensors[value] = f"self.{name}"
            self.lines.append(self._made(name, value))
        return self._tensors[value]

    def _store(self, key: str, value: Value | Array) -> None:
        self.state[key] = self.recording.array_of(value) if isinstance(value, Value) else value
        if isinstance(value, Value) and value.weight:
            self.places[key] = value.block, value.weight

    def _made(self, name: str, value: Value) -> str:
        if value.array is not None:
            if value.array.size <= 8 and np.isfinite(value.array).all():
                values = np.array2string(value.array, 1000, separator=", ", floatmode="unique")
                return f'self.register_buffer("{name}", torch.tensor({" ".join(values.split())}))'
            dtype = "" if value.dtype.kind == "f" else f", dtype=torch.{value.dtype}"
            return f'self.register_buffer("{name}", torch.zeros({value.shape}{dtype}))'
        spec = self._spec(value)
        if isinstance(spec.init, str):
            deviation = 1 if spec.init == "normal" else math.prod(spec.shape[1:]) ** -0.5
            first = f"torch.randn({spec.shape}) * {deviation:.2g}"
        else:
            first = f"torch.full({spec.shape}, {number(spec.init)})"
        if not spec.trainable:
            return f'self.register_buffer("{name}", {first})'
        learns = not self._is_frozen(value.block)
        return f"self.{name} = {call('nn.Parameter', first, requires_grad=(learns, True))}"

    def _spec(self, value: Value) -> Weight:
        return self.network.steps[value.block].specs[value.weight]

    def _is_frozen(self, block_id: int) -> bool:
        return block_id != INPUT and self.network.block(block_id).frozen
