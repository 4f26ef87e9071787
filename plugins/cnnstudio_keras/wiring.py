"""Follows a model's layers from its inputs to its outputs, through inner and shared ones."""

from collections import defaultdict
from graphlib import TopologicalSorter
from typing import Any

import onnx

from cnnstudio import ModelReader, StudioError
from cnnstudio_keras.config import Link, SavedLayer, flattened, linked
from cnnstudio_keras.files import SavedModel
from cnnstudio_keras.graph import Call, Graph, Value
from cnnstudio_keras.layers import LAYERS, MERGING
from cnnstudio_keras.operations import operation

_LAMBDA = (
    "A Lambda layer is Python code, which is never run here. In Keras, replace it with built-in "
    "layers such as Rescaling, or export the model as ONNX."
)


def translate(saved: SavedModel) -> onnx.ModelProto:
    graph = Graph(saved)
    inputs = [
        graph.input(layer.name, layer.built_for, layer.options.get("dtype") == "uint8")
        for layer in _input_layers(saved.model)
    ]
    outputs = _Wiring(graph).outputs(saved.model, inputs, "")
    graph.proto.output.extend(onnx.ValueInfoProto(name=y.name) for y in outputs)
    return graph.model


def _input_layers(model: SavedLayer) -> list[SavedLayer]:
    """A Sequential may leave it to its first layer to say what it takes."""
    if model.children and model.kind != "Sequential":
        layers = {layer.name: layer for layer in model.children}
        return [layers[link.layer] for link in _ends(model, "input_layers")]
    first = model.children[0] if model.children else model
    if first.children and not (first.built_for or model.built_for):
        return _input_layers(first)
    if shape := first.built_for or model.built_for:
        return [SavedLayer("InputLayer", "input", first.options, [], None, shape)]
    raise StudioError("It was saved before it was built. In Keras, start it with an Input.")


def _ends(model: SavedLayer, key: str) -> list[Link]:
    return flattened(linked(model.options[key]))


class _Wiring:
    def __init__(self, graph: Graph) -> None:
        self.graph, self.calls_left = graph, ModelReader.max_nodes
        self.owners: dict[str, SavedLayer] = {}

    def outputs(self, model: SavedLayer, inputs: list[Value], scope: str) -> list[Value]:
        if model.kind != "Sequential":
            return self._functional(model, inputs, scope)
        for layer in model.children or ():
            if layer.kind != "InputLayer":
                inputs = self._call(layer, [inputs if inputs[1:] else inputs[0]], {}, scope)
        return inputs

    def _functional(self, model: SavedLayer, inputs: list[Value], scope: str) -> list[Value]:
        layers = {layer.name: layer for layer in model.children or ()}
        starts, ends = _ends(model, "input_layers"), _ends(model, "output_layers")
        reads = {
            (name, index): [x for x in flattened(list(call)) if isinstance(x, Link)]
            for name, layer in layers.items()
            for index, call in enumerate(layer.calls)
        }
        # Versions differ on whether an inner model's calls count from 0 or from 1.
        numbers = defaultdict[str, set[int]](set)
        for link in (*starts, *ends, *(link for links in reads.values() for link in links)):
            numbers[link.layer].add(link.call)
        firsts = {name: min(used) for name, used in numbers.items()}

        def key(link: Link) -> tuple[str, int]:
            return link.layer, link.call - firsts[link.layer]

        def filled(value: Any) -> Any:
            if isinstance(value, Link):
                ys = results[key(value)]
                return ys[value.output if ys[0].ndim else 0]
            if isinstance(value, dict):
                return {name: filled(each) for name, each in value.items()}
            return [filled(each) for each in value] if isinstance(value, list) else value

        results = {key(link): [x] for link, x in zip(starts, inputs, strict=True)}
        needs = {call: map(key, links) for call, links in reads.items()}
        for name, index in TopologicalSorter(needs).static_order():
            if (name, index) not in results:
                arguments, keywords = map(filled, layers[name].calls[index])
                results[name, index] = self._call(layers[name], arguments, keywords, scope)
        return [filled(link) for link in ends]

    def _call(
        self, layer: SavedLayer, arguments: list[Any], keywords: dict[str, Any], scope: str
    ) -> list[Value]:
        self.calls_left -= 1
        if self.calls_left < 0:
            raise StudioError(f"It unfolds past the limit of {ModelReader.max_nodes:,} layers.")
        xs = [x for x in flattened([arguments, keywords]) if isinstance(x, Value)]
        if layer.children is not None:
            return self.outputs(layer, xs, f"{scope}{layer.name}.")
        is_own = self.owners.setdefault(layer.name, layer) is layer
        label, count = layer.name if is_own else scope + layer.name, len(self.graph.proto.node)
        try:
            if not all(x.ndim for x in xs):
                raise StudioError("The shape of its input is not known.")
            y = _converted(Call(self.graph, layer, label, arguments, layer.options | keywords), xs)
        except StudioError as error:
            return [self.graph.refusal(label, layer.kind, xs, str(error))]
        except (TypeError, ValueError, LookupError, AttributeError):
            reason = "Its settings are not those of Keras's own layer of this name."
            return [self.graph.refusal(label, layer.kind, xs, reason)]
        if isinstance(y, list):
            return y
        is_newest = any(node.output[0] == y.name for node in self.graph.proto.node[count:][-1:])
        return [self.graph.named(y, label) if is_newest else y]


def _converted(call: Call, xs: list[Value]) -> Value | list[Value]:
    kind = call.layer.kind
    if kind == "Lambda":
        raise StudioError(_LAMBDA)
    # keras.ops has classes of the same names, which take two arguments and not a list.
    if kind in MERGING and len(call.arguments) == 1 and xs == flattened(call.arguments):
        return MERGING[kind](call, xs)
    if kind in LAYERS:
        return LAYERS[kind](call, xs[0])
    return operation(call)
