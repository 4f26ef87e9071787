"""Named runs of neighbouring blocks. A group is a label on the chain, and changes no arithmetic.

In a network each group is one unbroken run, and groups with the same parent differ in name.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Sequence, Set
from dataclasses import dataclass, replace
from itertools import groupby
from typing import TYPE_CHECKING

from cnnstudio.core.block import Block, unused_name
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_GROUP_DEPTH

if TYPE_CHECKING:
    from cnnstudio.core.network import Network

GroupPath = tuple[str, ...]  # a group's name, after those of the groups round it

DEFAULT_NAME = "Group"
_MOST_UNFOLDED = 16  # blocks
_FEWEST_COLUMNS, _MOST_COLUMNS = 5, 9


@dataclass(frozen=True)
class Group:
    path: GroupPath
    ids: tuple[int, ...]

    @property
    def name(self) -> str:
        return self.path[-1]


def groups_of(blocks: Sequence[Block], within: GroupPath = ()) -> list[Group]:
    """In the chain's order, each before the groups that it holds."""
    found = []
    for path, run in groupby(blocks, lambda block: block.group[: len(within) + 1]):
        if path != within:
            members = list(run)
            found += [Group(path, tuple(block.id for block in members)), *groups_of(members, path)]
    return found


def shared_path(one: GroupPath, other: GroupPath) -> GroupPath:
    """The innermost group that holds both."""
    for depth, (name, other_name) in enumerate(zip(one, other, strict=False)):
        if name != other_name:
            return one[:depth]
    return one[: len(other)]


def is_within(path: GroupPath, outer: GroupPath) -> bool:
    return path[: len(outer)] == outer


def holder_of_gap(blocks: Sequence[Block], gap: int) -> GroupPath:
    """The innermost group that holds the blocks on both sides."""
    before, after = blocks[:gap], blocks[gap:]
    return shared_path(before[-1].group, after[0].group) if before and after else ()


def names_within(blocks: Iterable[Block], parent: GroupPath) -> set[str]:
    paths, depth = {block.group for block in blocks}, len(parent)
    return {path[depth] for path in paths if len(path) > depth and is_within(path, parent)}


def with_path(block: Block, path: GroupPath) -> Block:
    return block if block.group == path else replace(block, group=path)


def cut_groups(blocks: Iterable[Block], ids: Set[int]) -> set[GroupPath]:
    """The groups that hold any other block than these, and so would not come with them whole."""
    paths = {block.group for block in blocks if block.id not in ids}
    return {path[:depth] for path in paths for depth in range(1, len(path) + 1)}


def rehomed(
    blocks: Iterable[Block], parent: GroupPath, taken: set[str], cut: Set[GroupPath] = frozenset()
) -> list[Block]:
    """Blocks inside `parent`, without their `cut` groups. The names used are added to `taken`."""
    names: dict[GroupPath, str] = {}
    moved = []
    for block in blocks:
        path = block.group
        depth = sum(path[: n + 1] in cut for n in range(len(path)))
        if depth == len(path):
            moved.append(with_path(block, parent))
            continue
        if (outermost := path[: depth + 1]) not in names:
            names[outermost] = unused_name(path[depth], taken)
            taken.add(names[outermost])
        moved.append(with_path(block, (*parent, names[outermost], *path[depth + 1 :])))
    return moved


def with_unbroken_groups(blocks: tuple[Block, ...]) -> tuple[Block, ...]:
    """A file or a program may use one name for two runs. The later run is given another."""
    paths = {block.group for block in blocks}
    if not any(paths):
        return blocks
    if max(map(len, paths)) > MAX_GROUP_DEPTH:
        raise StudioError(f"Groups cannot be nested past the limit of {MAX_GROUP_DEPTH}.")
    opened = set[GroupPath]()
    given: GroupPath = ()
    mended: GroupPath = ()
    result = []
    for block in blocks:
        if block.group != given:
            mended = mended[: len(shared_path(given, block.group))]
            given = block.group
            for name in given[len(mended) :]:
                if not name or (*mended, name) in opened:
                    siblings = {path[-1] for path in opened if path[:-1] == mended}
                    siblings |= names_within(blocks, given[: len(mended)])
                    name = unused_name(name or DEFAULT_NAME, siblings)
                mended = (*mended, name)
                opened.add(mended)
        result.append(with_path(block, mended))
    return tuple(result)


def grouped(blocks: Sequence[Block], start: int, stop: int, name: str) -> tuple[Block, ...]:
    """A new group round these places in the chain, widened so that it cuts no other."""
    parent = shared_path(blocks[start].group, blocks[stop - 1].group)
    depth = len(parent)
    while start and len(holder_of_gap(blocks, start)) > depth:
        start -= 1
    while len(holder_of_gap(blocks, stop)) > depth:
        stop += 1
    taken = names_within([*blocks[:start], *blocks[stop:]], parent)
    name = name.strip() or unused_name(DEFAULT_NAME, names_within(blocks, parent))
    path = (*parent, _free(name, taken))
    inside = (with_path(block, path + block.group[depth:]) for block in blocks[start:stop])
    return (*blocks[:start], *inside, *blocks[stop:])


def ungrouped(blocks: Sequence[Block], path: GroupPath) -> tuple[Block, ...]:
    start, stop = span_of(blocks, path)
    taken = names_within([*blocks[:start], *blocks[stop:]], path[:-1])
    cut = {path[: depth + 1] for depth in range(len(path))}
    return (*blocks[:start], *rehomed(blocks[start:stop], path[:-1], taken, cut), *blocks[stop:])


def renamed(blocks: Sequence[Block], path: GroupPath, name: str) -> tuple[Block, ...]:
    start, stop = span_of(blocks, path)
    if not (name := name.strip()):
        raise StudioError("A group needs a name.")
    new = (*path[:-1], _free(name, names_within(blocks, path[:-1]) - {path[-1]}))
    inside = (with_path(block, new + block.group[len(path) :]) for block in blocks[start:stop])
    return (*blocks[:start], *inside, *blocks[stop:])


def span_of(blocks: Sequence[Block], path: GroupPath) -> tuple[int, int]:
    """Where a group starts and stops in the chain."""
    places = [i for i, block in enumerate(blocks) if path and is_within(block.group, path)]
    if not places:
        raise StudioError(f"There is no group {' / '.join(path)!r}.")
    return places[0], places[-1] + 1


def _free(name: str, taken: Set[str]) -> str:
    if name in taken:
        raise StudioError(f"Another group here is already named {name!r}.")
    return name


def folded_at_first(network: Network) -> tuple[GroupPath, ...]:
    """The groups to fold so that a large network opens as a few columns."""
    if len(network.blocks) <= _MOST_UNFOLDED:
        return ()
    sizes = {group.path: len(group.ids) for group in network.groups if len(group.ids) > 1}
    inner = defaultdict[GroupPath, list[GroupPath]](list)
    for path in sizes:
        inner[path[:-1]].append(path)

    def gained(path: GroupPath) -> int:
        """The columns that unfolding adds. The whole network's come beside the input's."""
        return sizes.get(path, len(network.blocks)) - 1 - sum(sizes[p] - 1 for p in inner[path])

    columns, in_sight, unfolded = 2 + gained(()), list(inner[()]), set[GroupPath]()
    while columns < _FEWEST_COLUMNS:
        # Somewhat too many columns still say more than one box round everything.
        room = (_MOST_COLUMNS if columns > 3 else _MOST_UNFOLDED) - columns
        if not (fitting := [path for path in in_sight if gained(path) <= room]):
            break
        largest = max(fitting, key=sizes.__getitem__)
        columns += gained(largest)
        in_sight = [*(path for path in in_sight if path != largest), *inner[largest]]
        unfolded.add(largest)
    return tuple(path for path in sizes if path not in unfolded)
