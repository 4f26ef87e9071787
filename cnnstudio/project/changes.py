"""What sets one run apart from another, in a few plain words."""

from collections.abc import Iterator
from typing import Any

from cnnstudio.core.block import INPUT, Block
from cnnstudio.core.network import Network
from cnnstudio.core.option_text import value_text
from cnnstudio.core.options import Options
from cnnstudio.learn.settings import Settings
from cnnstudio.project.runs import RunLog

_MOST_BLOCKS = 5  # that may come or go before it counts as another network
_MOST_LETTERS = 20  # of a value
_ONE_OFF = {"reset": False, "fine_tune": False}  # they say how a run began, and do not carry over


def changes(before: RunLog | None, run: RunLog) -> list[str]:
    """Of the architecture, the settings and the data. A first run is compared with the defaults."""
    found = list(_network_changes(before.network, run.network)) if before else []
    settings = (before.settings if before else Settings()).with_options(**_ONE_OFF)
    found += [
        option_words(name, new)
        for name, _, new in _differences(settings, run.settings.with_options(reset=False))
    ]
    if before and before.data_name != run.data_name:
        found.append(f"on {run.data_name}")
    elif before:
        found += [words for words in run.reading if words not in before.reading]
        names = {words.split()[0] for words in run.reading}
        found += [f"without {words}" for words in before.reading if words.split()[0] not in names]
    if run.is_continued:
        found.append("trained further")
    return found or ["the same, from new weights"] * bool(before)


def option_words(name: str, value: Any) -> str:
    """Such as 'learning rate 0.01', 'flip' or 'no bias'."""
    words = name.replace("_", " ")
    if isinstance(value, bool):
        return words if value else f"no {words}"
    return f"{words} {_short(value)}"


def _network_changes(before: Network, after: Network) -> Iterator[str]:
    pairs = _paired(before, after)
    kept = {old.id for old in pairs.values()}
    added = [block for block in after.blocks if block.id not in pairs]
    removed = [block for block in before.blocks if block.id not in kept]
    if added and removed and len(added + removed) > max(_MOST_BLOCKS, len(pairs)):
        yield f"another network, of {len(after.blocks)} blocks"
        return
    # Scaling is measured on the data, so it differs without anyone having changed it.
    yield from _option_changes("Input", before.input, after.input, "mean", "deviation")
    same = [(pairs[block.id], block) for block in after.blocks if block.id in pairs]
    earlier_ids = {INPUT: INPUT} | {new.id: old.id for old, new in same}
    for old, new in same:
        yield from _option_changes(new.name, old.layer, new.layer)
        if old.inputs != tuple(earlier_ids.get(source, source) for source in new.inputs):
            yield f"{new.name} rewired"
    yield from (f"+ {names}" for names in _named(added))
    yield from (f"− {names}" for names in _named(removed))
    if (places := [before.ids.index(old.id) for old, _ in same]) != sorted(places):
        yield "blocks moved"
    for state, word in ((True, "frozen"), (False, "unfrozen")):
        turned = [new for old, new in same if old.frozen != new.frozen == state]
        yield from (f"{names} {word}" for names in _named(turned))


def _paired(before: Network, after: Network) -> dict[int, Block]:
    """For each later block's id, the block that it was: of its kind, and with its id or name."""
    pairs: dict[int, Block] = {}
    free = {block.id: block for block in before.blocks}
    for key in ("id", "name"):
        known = {(getattr(block, key), block.layer.id): block for block in free.values()}
        for block in after.blocks:
            if block.id not in pairs and (old := known.get((getattr(block, key), block.layer.id))):
                pairs[block.id] = free.pop(old.id)
    return pairs


def _option_changes(owner: str, before: Options, after: Options, *ignored: str) -> Iterator[str]:
    for name, old, new in _differences(before, after):
        if name not in ignored:
            is_plain = isinstance(new, bool)
            change = f"{name.replace('_', ' ')} {_short(old)} → {_short(new)}"
            yield f"{owner} {option_words(name, new) if is_plain else change}"


def _differences(before: Options, after: Options) -> Iterator[tuple[str, Any, Any]]:
    earlier = before.option_values()
    for name, value in after.option_values().items():
        if earlier.get(name) != value:
            yield name, earlier.get(name), value


def _named(blocks: list[Block]) -> list[str]:
    if len(blocks) > _MOST_BLOCKS:
        return [f"{len(blocks)} blocks"]
    return [", ".join(block.name for block in blocks)] if blocks else []


def _short(value: Any) -> str:
    is_shape = isinstance(value, tuple) and all(type(item) is int for item in value)
    text = value_text(value).replace(", ", "×") if is_shape else value_text(value) or "none"
    return text if len(text) <= _MOST_LETTERS else f"{text[:_MOST_LETTERS]}…"
