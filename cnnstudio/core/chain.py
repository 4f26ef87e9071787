"""Edits to the order of blocks that keep ids, names, arcs and groups consistent."""

from collections.abc import Iterable, Sequence, Set
from dataclasses import replace
from itertools import pairwise
from numbers import Integral

from cnnstudio.core.block import INPUT, INPUT_NAME, PREVIOUS, Block, unused_name
from cnnstudio.core.errors import StudioError
from cnnstudio.core.groups import (
    cut_groups,
    groups_of,
    holder_of_gap,
    names_within,
    rehomed,
    with_unbroken_groups,
)
from cnnstudio.core.layer import Layer
from cnnstudio.core.limits import MAX_BLOCKS
from cnnstudio.core.weights import Weights

Chain = tuple[Block, ...]


def assemble(items: Iterable[Layer | Block]) -> Chain:
    """Blocks as they are and layers as new blocks, checked as a whole."""
    items = list(items)
    _check_length(len(items))
    blocks = tuple([item for item in items if isinstance(item, Block)])
    if len(blocks) < len(items):
        layers = [item for item in items if not isinstance(item, Block)]
        new = iter(_new_blocks(blocks, layers, {}))
        blocks = tuple(item if isinstance(item, Block) else next(new) for item in items)
    ids, names = {INPUT, PREVIOUS}, {INPUT_NAME}
    for block in blocks:
        if not block.name:
            raise StudioError("A block needs a name.")
        if block.name in names:
            raise StudioError(f"Another block is already named {block.name!r}.")
        if block.id in ids or block.id < 0:
            raise StudioError(f"{block.name} cannot have the id {block.id}.")
        if not block.inputs or not ids.issuperset(block.inputs):
            raise StudioError(f"{block.name} can read only blocks that come before it.")
        ids.add(block.id)
        names.add(block.name)
    return with_unbroken_groups(blocks)


def inserted(blocks: Chain, index: int, items: Sequence[Layer | Block]) -> Chain:
    """Copied blocks are an excerpt: their arcs from the input start at the block before the gap."""
    before = blocks[:index]
    new = _new_blocks(blocks, items, {INPUT: before[-1].id if before else INPUT})
    parent = holder_of_gap(blocks, index)
    grown = (*before, *rehomed(new, parent, names_within(blocks, parent)), *blocks[index:])
    return _reattached(blocks, grown)


def repeated(blocks: Chain, start: int, stop: int, times: int) -> Chain:
    """Untrained copies of a run. Each reads the one before it, and what the run reads from afar."""
    if not isinstance(times, Integral) or times < 1:
        raise StudioError(f"The number of copies must be a whole number from 1, not {times!r}.")
    run, chain = blocks[start:stop], list(blocks[:stop])
    _check_length(len(blocks) + times * len(run))
    cut = cut_groups(blocks, {block.id for block in run})
    last = run[-1].group
    parent = tuple(name for depth, name in enumerate(last) if last[: depth + 1] in cut)
    taken = names_within(blocks, parent)
    fresh = [replace(block, weights=Weights(), frozen=False, note="") for block in run]
    earlier = [INPUT, *(block.id for block in blocks[:start])]
    for _ in range(times):
        sources = {each: each for each in earlier} | {earlier[-1]: chain[-1].id}
        chain += rehomed(_new_blocks([*chain, *blocks[stop:]], fresh, sources), parent, taken, cut)
    return _reattached(blocks, (*chain, *blocks[stop:]))


def removed(blocks: Chain, ids: Set[int]) -> Chain:
    """Whatever read a removed block reads that block's own source."""
    heirs: dict[int, int] = {}
    kept: list[Block] = []
    previous = INPUT
    for block in blocks:
        sources = [heirs.get(source, source) for source in block.sources(previous)]
        previous = block.id
        if block.id in ids:
            heirs[block.id] = sources[0]
            continue
        neighbour = kept[-1].id if kept else INPUT
        inputs = tuple(
            PREVIOUS if given == PREVIOUS and source == neighbour else source
            for given, source in zip(block.inputs, sources, strict=True)
        )
        kept.append(replace(block, inputs=inputs))
    return tuple(kept)


def moved(blocks: Chain, ids: Set[int], index: int) -> Chain:
    before = [block for block in blocks[:index] if block.id not in ids]
    after = [block for block in blocks[index:] if block.id not in ids]
    moving, staying = [block for block in blocks if block.id in ids], before + after
    if [block.id for block in before + moving + after] == [block.id for block in blocks]:
        return blocks
    parent = holder_of_gap(staying, len(before))
    moving = rehomed(moving, parent, names_within(staying, parent), cut_groups(blocks, ids))
    return _without_backward_arcs(_reattached(blocks, (*before, *moving, *after)))


def excerpt(blocks: Chain, ids: Set[int]) -> Chain:
    """Some blocks as a chain of their own, whose input stands for the block before the first."""
    chosen = [block for block in blocks if block.id in ids]
    if not chosen:
        return ()
    start = blocks.index(chosen[0])
    renamed = {block_id: block_id for block_id in (PREVIOUS, *ids)}
    renamed[blocks[start - 1].id if start else INPUT] = INPUT
    chosen = rehomed(chosen, (), set(), cut_groups(blocks, ids))
    return tuple(_rewired(block, renamed) for block in chosen)


def _check_length(count: int) -> None:
    if count > MAX_BLOCKS:
        raise StudioError(f"{count:,} blocks are past the limit of {MAX_BLOCKS:,}.")


def _new_blocks(
    existing: Sequence[Block], items: Sequence[Layer | Block], sources: dict[int, int]
) -> list[Block]:
    """Fresh ids and unused names. Arcs between copies are copied; `sources` maps any others."""
    names = {INPUT_NAME, *(block.name for block in existing)}
    first_id = max((block.id for block in existing), default=INPUT) + 1
    renamed = {PREVIOUS: PREVIOUS} | sources
    blocks = []
    for block_id, item in enumerate(items, first_id):
        if isinstance(item, Block):
            block = replace(
                _rewired(item, renamed), id=block_id, name=unused_name(item.name, names)
            )
            renamed[item.id] = block_id
        elif isinstance(item, Layer):
            block = Block(block_id, unused_name(type(item).__name__, names), item)
        else:
            raise StudioError(f"A network is made of layers, such as ReLU(); not {item!r:.60}.")
        names.add(block.name)
        blocks.append(block)
    return blocks


def _rewired(block: Block, renamed: dict[int, int]) -> Block:
    inputs = tuple(renamed[source] for source in block.inputs if source in renamed) or (PREVIOUS,)
    return block if inputs == block.inputs else replace(block, inputs=inputs)


def _reattached(old: Chain, new: Chain) -> Chain:
    """A group reads whatever now stands before it, along its skip arcs too."""
    was, now = _predecessors(old), _predecessors(new)
    kept, by_id = {group.ids for group in groups_of(old)}, {block.id: block for block in new}
    for ids in {group.ids for group in groups_of(new)} & kept:
        if (earlier := was[ids[0]]) != now[ids[0]] and PREVIOUS in by_id[ids[0]].inputs:
            for block in (by_id[i] for i in ids if earlier in by_id[i].inputs):
                inputs = tuple(now[ids[0]] if i == earlier else i for i in block.inputs)
                by_id[block.id] = replace(block, inputs=inputs)
    return tuple(by_id.values())


def _predecessors(blocks: Chain) -> dict[int, int]:
    return {after: before for before, after in pairwise([INPUT, *(block.id for block in blocks)])}


def _without_backward_arcs(blocks: Chain) -> Chain:
    earlier = {PREVIOUS: PREVIOUS, INPUT: INPUT}
    kept = []
    for block in blocks:
        kept.append(_rewired(block, earlier))
        earlier[block.id] = block.id
    return tuple(kept)
