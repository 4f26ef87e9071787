"""Named runs of neighbouring blocks. A group is a label on the chain, and changes no arithmetic."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby

from cnnstudio.core.block import Block

GroupPath = tuple[str, ...]  # a group's name, after those of the groups round it


@dataclass(frozen=True)
class Group:
    path: GroupPath
    ids: tuple[int, ...]


def groups_of(blocks: Sequence[Block], within: GroupPath = ()) -> list[Group]:
    """In the chain's order, each before the groups that it holds."""
    found = []
    for path, run in groupby(blocks, lambda block: block.group[: len(within) + 1]):
        if path != within:
            members = list(run)
            found += [Group(path, tuple(block.id for block in members)), *groups_of(members, path)]
    return found
