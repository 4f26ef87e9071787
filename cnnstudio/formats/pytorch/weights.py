"""The weights that an exported script has trained, brought back into their blocks."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.seen import UNKNOWN
from cnnstudio.core.weights import Weights
from cnnstudio.data.arrays import archive_of, read_member
from cnnstudio.data.names import listed
from cnnstudio.torch_code.members import Members
from cnnstudio.torch_code.module import ModuleCode

_WRAPPERS = re.compile(r"^((module|_orig_mod)\.)+(?=.*\.)")  # of DDP and of torch.compile
_SAVE = "np.savez(path, **{k: v.cpu().numpy() for k, v in model.state_dict().items()})"
_SAME = "Open the network that the script was exported from."


def load_weights(network: Network, path: str | os.PathLike[str]) -> Network:
    """The network with the weights in a .npz file that its exported PyTorch script wrote."""
    path, members = Path(path), ModuleCode(network).members
    arrays = _read(path)
    keys = _matched(members, {key: values.shape for key, values in arrays.items()}, path.name)
    loaded: defaultdict[int, dict[str, Array]] = defaultdict(dict)
    for key, (block_id, name) in members.places.items():
        with np.errstate(over="ignore"):
            loaded[block_id][name] = values = arrays[keys[key]].astype(np.float32, copy=False)
        if not np.isfinite(values).all():
            raise StudioError(
                f"In {path.name}, the {name} of {network.name_of(block_id)} is not finite. The "
                "training may have diverged: try it with a lower --lr."
            )
    blocks = tuple(
        block if weights == block.weights else replace(block, weights=weights)
        for block in network.blocks
        for weights in [Weights(block.weights.arrays | loaded[block.id])]
    )
    if blocks == network.blocks:
        return network
    return replace(network, blocks=blocks, trained_on=network.trained_on | UNKNOWN)


def _read(path: Path) -> dict[str, Array]:
    if path.suffix.lower() in (".pt", ".pth", ".ckpt", ".safetensors"):
        raise StudioError(f"{path.name} is not a .npz file. In PyTorch, write one with {_SAVE}.")
    with archive_of(path) as (archive, members):
        if "data.pkl" in (Path(key).name for key in members):
            raise StudioError(f"{path.name} is a PyTorch checkpoint. Write it with {_SAVE}.")
        return {key: read_member(archive, member, path) for key, member in members.items()}


def _matched(members: Members, found: dict[str, Shape], file: str) -> dict[str, str]:
    """For each key of the module's state, the file's. Renamed blocks are matched by their order."""
    wanted = {key: values.shape for key, values in members.state.items()}
    given = {_WRAPPERS.sub("", key): key for key in found}
    given = {key: key for key in found} if found.keys() & wanted.keys() else given
    if given.keys() != wanted.keys():
        ours, theirs = _by_kind(wanted), _by_kind(found)
        if {kind: len(keys) for kind, keys in ours.items()} == {
            kind: len(keys) for kind, keys in theirs.items()
        }:
            return {a: b for kind in ours for a, b in zip(ours[kind], theirs[kind], strict=True)}
    if not members.places:
        raise StudioError("The network has no weights.")
    if given.keys().isdisjoint(members.places):
        raise StudioError(
            f"{file} holds {listed(list(found)) or 'no arrays'}, which are not this network's "
            f"weights. Give the file that its exported script wrote with -o."
        )
    for key, (block_id, name) in members.places.items():
        block = members.network.name_of(block_id)
        if key not in given:
            raise StudioError(f"{file} lacks {key}, the {name} of {block}. {_SAME}")
        if (shape := found[given[key]]) != wanted[key]:
            raise StudioError(
                f"In {file}, the {name} of {block} is {shape_text(shape) or 'one number'}, but "
                f"{shape_text(wanted[key])} is needed. {_SAME}"
            )
    if extra := [key for key in given if key not in wanted]:
        raise StudioError(f"{file} holds {listed(extra)}, which no block here has. {_SAME}")
    return given


def _by_kind(shapes: Mapping[str, Shape]) -> dict[tuple[str, Shape], list[str]]:
    """The keys of each role and shape, such as a 'bias' of 8, in order."""
    kinds = defaultdict(list)
    for key, shape in shapes.items():
        kinds[re.split("[._]", key)[-1], shape].append(key)
    return kinds
