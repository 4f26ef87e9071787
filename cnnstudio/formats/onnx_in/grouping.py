"""Groups for an imported network: from its author's names or, failing those, its structure."""

import re
from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from cnnstudio.core.grouping import HEAD, STEM, Outline, enclose, paths_by_structure, with_paths
from cnnstudio.core.groups import GroupPath, shared_path
from cnnstudio.core.network import Network

_MOST_UNGROUPED = 16  # blocks
_MOST_SIDE_BY_SIDE = 9  # groups, before they are gathered into stages
_SMALLEST_INNER = 4  # blocks
_DEEPEST = 4
_MOST_LEADING = 3  # loose blocks that join the group after them, such as an upsampling and a Concat
# A scope ends at a dot, or after a numbered word: block1_conv2, but not conv2d_1.
_SCOPE_END = re.compile(r"\.|(?:(?<=\d)|(?<=\d[a-z]))_(?![\d_]*$)|$")


def with_groups(network: Network, names: Sequence[str]) -> Network:
    """`names` are the file's own for each block, and empty where it has none."""
    if len(network.blocks) <= _MOST_UNGROUPED:
        return network
    outline = Outline(network)
    return with_paths(network, _paths_by_names(outline, names) or paths_by_structure(outline))


def _paths_by_names(outline: Outline, names: Sequence[str]) -> list[GroupPath]:
    scopes = _scopes(outline, names)
    found = list(_runs(scopes, range(outline.length), 0, smallest=3))
    if len(found) < 2 or 2 * sum(len(run) for run, _ in found) < outline.length:
        return []
    paths: list[GroupPath] = [()] * outline.length
    runs = _widened([run for run, _ in found], {unit.start for unit in outline.units})
    for wide, (run, depth) in zip(runs, found, strict=True):
        _enclose_inner(paths, scopes, run, depth + 1, _DEEPEST - 1)
        enclose(paths, wide, scopes[run.start][depth])
    if len(body := [run for run in runs if run.start < outline.head]) > _MOST_SIDE_BY_SIDE:
        for name, members in outline.stages(body).items():
            if len(members) > 1:
                enclose(paths, range(members[0].start, members[-1].stop), name)
    enclose(paths, range(runs[0].start), STEM)
    enclose(paths, range(runs[-1].stop, outline.length), HEAD)
    return paths


def _scopes(outline: Outline, names: Sequence[str]) -> list[GroupPath]:
    """Such as (layer1, layer1.0, layer1.0.conv1). A block without a name takes a neighbour's."""
    unit_starts = {unit.start for unit in outline.units}
    scopes, waiting = list[GroupPath](), 0
    for place, name in enumerate(names):
        if name:
            own = tuple(name[: end.start()] for end in _SCOPE_END.finditer(name) if end.start())
            scopes += [own] * (waiting + 1)
            waiting = 0
        elif waiting or place in unit_starts:
            waiting += 1
        else:
            start = outline.span_starts[place]
            is_join = start < place and outline.span_starts[place + 1 : place + 2] != [start]
            # A join belongs to what holds all of its branches, and not to the last of them.
            scopes.append(shared_path(scopes[start], scopes[-1]) if is_join else scopes[-1])
    return scopes + [()] * waiting


def _runs(
    scopes: list[GroupPath], parent: range, depth: int, smallest: int
) -> Iterator[tuple[range, int]]:
    """The outermost runs that share a scope, each with that scope's depth."""
    for scope, members in groupby(parent, lambda place: scopes[place][depth : depth + 1]):
        places = list(members)
        run = range(places[0], places[-1] + 1)
        if not scope or len(run) < smallest or len({scopes[place] for place in run}) < 2:
            continue
        if 4 * len(run) > 3 * len(parent):  # a wrapper, such as `features`, divides nothing
            yield from _runs(scopes, run, depth + 1, smallest)
        else:
            yield run, depth


def _enclose_inner(
    paths: list[GroupPath], scopes: list[GroupPath], parent: range, depth: int, levels: int
) -> None:
    for run, own in _runs(scopes, parent, depth, _SMALLEST_INNER) if levels else ():
        _enclose_inner(paths, scopes, run, own + 1, levels - 1)
        enclose(paths, run, scopes[run.start][own])


def _widened(runs: list[range], unit_starts: set[int]) -> list[range]:
    """A few loose blocks between two groups, such as a U-Net's pools, join one or the other."""
    wide = runs[:1]
    for before, after in pairwise(runs):
        border = next((p for p in range(before.stop, after.start) if p in unit_starts), after.start)
        wide[-1] = range(wide[-1].start, border)
        is_short = after.start - border <= _MOST_LEADING
        wide.append(range(border if is_short else after.start, after.stop))
    return wide
