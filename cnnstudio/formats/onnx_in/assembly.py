"""The network that the drafts make: those that the output needs, in topological order."""

import json
from collections import defaultdict
from dataclasses import replace
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.block import INPUT, INPUT_NAME, PREVIOUS, Block, unused_name
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.limits import MAX_BLOCKS
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_nodes import Draft
from cnnstudio.core.recorder import PREPARATION
from cnnstudio.core.task import KINDS
from cnnstudio.core.weights import Weights
from cnnstudio.formats.onnx_in.grouping import with_groups
from cnnstudio.formats.onnx_in.naming import class_names
from cnnstudio.formats.onnx_in.reading import Source
from cnnstudio.formats.onnx_in.scales import pixel_range, with_calibration

# A model that takes off or divides by more than this was made for pixels from 0 to 255.
_LARGE = 20


def assemble(last: Draft, source: Source) -> Network:
    first, *drafts = _topological_order(last)
    if len(drafts) > MAX_BLOCKS:
        raise StudioError(f"{len(drafts):,} blocks are past the limit of {MAX_BLOCKS:,}.")
    ids, names, blocks = {first: INPUT}, {INPUT_NAME}, list[Block]()
    readers = [draft for draft in drafts if first in draft.sources]
    mean, deviation = _scaling(readers[0]) if len(readers) == 1 else (None, None)
    options: dict[str, Any] = {"shape": first.shape}
    if len(first.shape) == 3 and _scales_bytes(drafts):
        options["white"] = 255
    if mean is not None and deviation is not None and mean.ndim == 1:
        options |= {"mean": _plain(mean), "deviation": _plain(deviation)}
        ids[drafts.pop(0)] = INPUT
    if source.dtype == np.uint8:
        options["white"] = 255
    if first.grid and len(first.shape) == 3:
        options |= pixel_range(first.grid, takes_bytes=source.dtype == np.uint8)
    for draft in drafts:
        assert draft.layer is not None
        name = unused_name(draft.name or type(draft.layer).__name__, names)
        weights = Weights(draft.weights)
        if not all(np.isfinite(values).all() for values in weights.values()):
            raise StudioError(f"The weights of {name} are not all finite.")
        inputs = [ids[each] for each in draft.sources]
        if len(blocks) in inputs:
            inputs[inputs.index(len(blocks))] = PREVIOUS
        ids[draft] = len(blocks) + 1
        names.add(name)
        blocks.append(Block(ids[draft], name, draft.layer, weights, tuple(inputs)))
    spec = _with_preparation(InputSpec(**options), source.metadata.get("preparation", "{}"))
    classes = class_names(source.metadata, last.shape[0])
    # Other tools have a key of this name too, with values of their own.
    predicts = {json.dumps(kind): kind for kind in KINDS}.get(source.metadata.get("task", ""))
    network = Network(spec, blocks, classes=classes, predicts=predicts)
    network.check()
    network = with_calibration(network, ids)
    network = with_groups(network, [draft.name or "" for draft in drafts])
    origins = {ids[draft]: draft.origins for draft in drafts}
    return _with_copies_noted(network, origins)


def _with_copies_noted(network: Network, origins: dict[int, frozenset[str]]) -> Network:
    """Blocks cannot share a weight, so one that the file ties is untied."""
    owners = defaultdict[str, list[str]](list)
    learning = [block for block in network.blocks if network.steps[block.id].parameters]
    for block in learning:
        for origin in origins[block.id]:
            owners[origin].append(block.name)
    blocks = {block.id: block for block in network.blocks}
    for block in learning:
        sharers = (name for origin in sorted(origins[block.id]) for name in owners[origin])
        if others := [name for name in dict.fromkeys(sharers) if name != block.name]:
            more = f" and {len(others) - 1} more" if len(others) > 1 else ""
            note = (
                f"In the file it shares weights with {others[0]}{more}. They are now copies, which "
                "are counted and trained separately."
            )
            blocks[block.id] = replace(block, note=note)
    return replace(network, blocks=tuple(blocks.values()))


def _with_preparation(spec: InputSpec, text: str) -> InputSpec:
    """A file of ours that another tool rewrote still says how its samples are prepared."""
    try:
        noted = json.loads(text)
        if tuple(noted["shape"]) == spec.shape:
            return spec.with_options(**{key: noted[key] for key in PREPARATION if key in noted})
    except (ValueError, TypeError, KeyError, RecursionError):
        pass  # another tool's note of the same name
    return spec


def _topological_order(last: Draft) -> list[Draft]:
    """Depth first, so that each branch stays in one piece."""
    placed: dict[Draft, None] = {}
    waiting = [last]
    while waiting:
        if missing := [each for each in waiting[-1].sources if each not in placed]:
            waiting.append(missing[0])
        else:
            placed[waiting.pop()] = None
    return list(placed)


def _scales_bytes(drafts: list[Draft]) -> bool:
    """Whether its first arithmetic suits pixels up to 255. It may resize or swap colours first."""
    first = next((draft for draft in drafts if draft.affine is not None or draft.weights), None)
    mean, deviation = _scaling(first) if first else (None, None)
    if mean is None or deviation is None:
        return False
    return bool(max(abs(mean).max(), deviation.max()) > _LARGE)


def _scaling(draft: Draft) -> tuple[Array, Array] | tuple[None, None]:
    """The mean and deviation that do what a fixed scale and shift do."""
    if draft.affine is None:
        return None, None
    scale, shift = np.atleast_1d(*draft.affine)
    if not ((scale > 1e-12) & (scale < 1e12) & np.isfinite(shift)).all():
        return None, None
    return -shift / scale + 0.0, 1 / scale


def _plain(values: Array) -> float | tuple[float, ...]:
    numbers = tuple(float(f"{value:.7g}") for value in values)  # all that float32 holds
    return numbers[0] if len(set(numbers)) == 1 else numbers
