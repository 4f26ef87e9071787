"""A model's JSON description as a tree of layers, alike for every version of Keras."""

from __future__ import annotations

import json
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from cnnstudio import StudioError


class Link(NamedTuple):
    """One output of one call of a layer."""

    layer: str
    call: int
    output: int


@dataclass(eq=False)
class SavedLayer:
    kind: str
    name: str
    options: dict[str, Any]
    calls: list[tuple[list[Any], dict[str, Any]]]  # arguments and keywords, with Links in them
    children: list[SavedLayer] | None  # of a model
    built_for: Any  # the input's shape, if it is noted
    weights: list[Any] = field(default_factory=list)  # HDF5 data sets, still unread

    def leaves(self) -> Iterator[SavedLayer]:
        if self.children is None:
            yield self
        for child in self.children or ():
            yield from child.leaves()


def parse(text: str | bytes) -> SavedLayer:
    model = layer_of(json.loads(text, object_hook=_untagged))
    if model.children is None:
        raise StudioError(
            f"Its model is a Python class, {model.kind}, whose code is not in the file. Export it "
            'with model.export("model.onnx", format="onnx").'
        )
    return model


def layer_of(entry: dict[str, Any]) -> SavedLayer:
    kind, options = entry["class_name"].rpartition(">")[2], entry["config"]
    if isinstance(options, list):  # a Sequential, before Keras 2.2.3
        options = {"layers": options}
    is_model = kind == "Sequential" or {"layers", "output_layers"} <= options.keys()
    shapes = (
        *map(options.get, ("batch_shape", "batch_input_shape", "build_input_shape")),
        (entry.get("build_config") or {}).get("input_shape"),
    )
    return SavedLayer(
        kind,
        str(entry.get("name") or options.get("name") or kind.lower()),
        options,
        [_call(node) for node in entry.get("inbound_nodes", ())],
        [layer_of(each) for each in options["layers"]] if is_model else None,
        next(filter(None, shapes), None),
    )


def linked(value: Any) -> Any:
    """With Links for Keras 2's lists of [layer, call, output]."""
    if isinstance(value, dict):
        return {key: linked(each) for key, each in value.items()}
    if not isinstance(value, list):
        return value
    if _is_link(value):
        return value[2] if value[0] == "_CONSTANT_VALUE" else Link(*value[:3])
    return [linked(each) for each in value]


def flattened(value: Any) -> list[Any]:
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    return [x for each in value for x in flattened(each)] if isinstance(value, list) else [value]


def _is_link(value: Any) -> bool:
    is_short = isinstance(value, list) and len(value) in (3, 4)
    return is_short and isinstance(value[0], str) and isinstance(value[1], int)


def _call(node: Any) -> tuple[list[Any], dict[str, Any]]:
    if isinstance(node, dict) and "args" in node:  # Keras 3
        return node["args"], node.get("kwargs", {})
    # Keras 2 notes the first argument alone, and repeats the keywords with each tensor in it.
    first = node
    while not _is_link(first):
        if isinstance(first, str):  # whose first letter is a string again, for ever
            raise TypeError("a layer's input is not a link")
        first = next(iter(first.values())) if isinstance(first, dict) else first[0]
    argument = linked(node[0] if node == [first] else node)
    return [argument], linked(first[3] or {}) if first[3:] else {}


def _untagged(value: dict[str, Any]) -> Any:
    """What JSON has no form for is written as an object with a tag."""
    inner: Any = value.get("config", value.get("items"))
    match value.get("class_name"):
        case "__tuple__" | "TensorShape":
            return inner
        case "__keras_tensor__":
            return Link(*inner["keras_history"])
        case "__numpy__" | "__tensor__":
            return inner["value"]
        case "__slice__":
            return slice(inner["start"], inner["stop"], inner["step"])
        case "__ellipsis__":
            return ...
    return value["value"] if value.get("type") == "ndarray" else value
