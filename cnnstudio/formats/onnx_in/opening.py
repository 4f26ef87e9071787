"""An ONNX file, or the graph that a reader makes of another kind of file, as a network."""

import logging
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import printable, shape_text
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import ShapeError, StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_nodes import SizeError
from cnnstudio.data.reading import Question, Unclear
from cnnstudio.formats.onnx_in.assembly import assemble
from cnnstudio.formats.onnx_in.conversion import NodeError, convert_graph
from cnnstudio.formats.onnx_in.folding import BatchError
from cnnstudio.formats.onnx_in.reading import (
    Entry,
    Graph,
    Source,
    parse,
    part_for,
    source_of,
    translate,
)
from cnnstudio.formats.onnx_out import own_network
from cnnstudio.registry.catalogue import catalogue

# Tried in turn where the file leaves the size open.
_SIGNAL_SIZES = (256, 128, 100, 500, 512, 1000, 1024, 4096, 16000)
_IMAGE_SIZES = (224, 32, 28, 64, 96, 128, 256, 48, 299, 227, 512)
_LONGEST_SIGNAL, _LONGEST_SIDE = 1_000_000, 2048
_MOST_TRIES = 2

_log = logging.getLogger("cnnstudio")


def import_model(
    path: Path, layers: Mapping[str, type[Layer]], up_to: str | None = None
) -> Network:
    try:
        reader = catalogue().readers.get(path.suffix.lower())
        model = parse(path) if reader is None else translate(path, reader)
        if up_to is None and (own := own_network(model, layers)) is not None:
            return own
        source = source_of(model, path.parent, up_to)
        del model  # it holds a second copy of the weights
        network = _whole_or_offer(source)
    except Unclear as unclear:
        [question] = unclear.questions
        text = printable(f"{path.name} cannot be opened whole. {question.text}")
        raise Unclear(replace(question, text=text)) from None
    except StudioError as error:
        raise StudioError(printable(f"{path.name} cannot be opened. {error}")) from None
    except (UnicodeError, TypeError, ValueError) as error:  # such as a name that is not text
        raise StudioError(f"{path.name} cannot be opened. It is damaged.") from error
    if noted := next((block for block in network.blocks if block.note), None):
        _log.warning("%s: %s: %s", printable(path.name), noted.name, noted.note)
    if None not in source.shape[1:]:
        return network
    note = (
        f"The file leaves the input's size open, so it is set to {shape_text(network.input.shape)}."
    )
    if network.input.fit == "own":
        note += " Each input keeps its own size."
    _log.warning("%s: %s", printable(path.name), note)
    return network.with_note(INPUT, note)


def _whole_or_offer(source: Source) -> Network:
    """If a node stops it, the part before that node is offered, once it is known to open."""
    try:
        return _for_any_batch(source)
    except NodeError as error:
        stop = error
    for name in _tensors_before(stop, source.graph):
        with suppress(StudioError):
            count = len(_for_any_batch(replace(source, graph=part_for(source.graph, name))).blocks)
            if count:
                break
    else:
        raise stop
    text = f"{stop} The part before it opens, as {count:,} block{'s' * (count > 1)}."
    raise Unclear(Question.about("up_to", text, [name]))


def _tensors_before(stop: NodeError, graph: Graph) -> list[str]:
    """What the node reads, latest first, from before any change of layout."""
    makers = {name: entry for entry in graph.entries for name in entry.outputs}
    names = set()
    for name in stop.entry.inputs if isinstance(stop.entry, Entry) else ():
        while name in makers and makers[name].op == "Transpose" and makers[name].inputs:
            name = makers[name].inputs[0]
        names.add(name)
    return [name for name in reversed(makers) if name in names][:_MOST_TRIES]


def _for_any_batch(source: Source) -> Network:
    """With two samples, whatever mixes them shows. Some graphs only ever ran with one."""
    if source.shape[0] is not None:
        return _for_any_size(source, source.shape[0])
    try:
        return _for_any_size(source, 2)
    except NodeError as error:
        if not isinstance(error.cause, BatchError):
            raise
    return _for_any_size(source, 1)


def _for_any_size(source: Source, batch: int) -> Network:
    sizes = list(source.shape[1:])
    if len(sizes) > 1 and not any(sizes):
        sizes[0] = _first_channels(source)

    def at(size: int) -> Network:
        shape = (batch, *(n or size for n in sizes))
        return assemble(convert_graph(source, shape, catalogue().hooks), source)

    if None not in sizes:
        return at(0)
    size, network = _working_size(at, is_image=sizes.count(None) > 1, is_grey=1 in sizes)
    with suppress(StudioError):
        if at(2 * size).blocks == network.blocks:
            with suppress(StudioError):
                if at(size + 1).blocks != network.blocks:
                    return network
            return network.with_input(fit="own")
    return network


def _first_channels(source: Source) -> int | None:
    for entry in source.graph.entries:
        if entry.op == "Conv" and entry.inputs[1:] and entry.inputs[1] in source.graph.constants:
            kernel = source.graph.constants[entry.inputs[1]]
            return int(np.prod(kernel.shape[1:2]) * entry.attributes["group"])
    return None


def _working_size(
    at: Callable[[int], Network], is_image: bool, is_grey: bool
) -> tuple[int, Network]:
    """A usual size if one works. The errors lead a search by halves, round sizes first."""
    usual = [*([28] if is_grey else []), *_IMAGE_SIZES] if is_image else list(_SIGNAL_SIZES)
    low, high = 1, _LONGEST_SIDE if is_image else _LONGEST_SIGNAL
    errors = []
    while low <= high:
        digits = ((low - 1) ^ high).bit_length() - 1
        size = next((n for n in usual if low <= n <= high), high >> digits << digits)
        try:
            return size, at(size)
        except NodeError as error:
            if not isinstance(error.cause, SizeError | ShapeError | BatchError):
                raise
            errors.append(error)
            if getattr(error.cause, "too_large", isinstance(error.cause, BatchError)):
                high = size - 1
            else:
                low = size + 1
    raise errors[0]
