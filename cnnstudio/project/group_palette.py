"""The groups that the palette offers: the plugins' templates, and those that the user saved."""

import secrets
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from cnnstudio.core.arrays import printable, shape_text
from cnnstudio.core.block import unused_name
from cnnstudio.core.captions import group_caption
from cnnstudio.core.chain import excerpt
from cnnstudio.core.errors import StudioError, explain
from cnnstudio.core.group_template import GroupTemplate, built_group
from cnnstudio.core.groups import Group, GroupPath, span_of, with_path
from cnnstudio.core.home import home
from cnnstudio.core.layer import summary_of
from cnnstudio.core.naming import identifier
from cnnstudio.core.network import Network
from cnnstudio.core.weights import Weights
from cnnstudio.formats.document import field_of, items_of, opened, read_document, read_manifest
from cnnstudio.formats.models import save
from cnnstudio.registry.catalogue import catalogue

_LONGEST_NAME = 60


@dataclass(frozen=True)
class Offer:
    name: str
    about: str
    file: Path | None = None  # a template has none

    @property
    def is_saved(self) -> bool:
        return self.file is not None


def offers() -> list[Offer]:
    """The templates, then the saved groups by name. No weights are read."""
    templates = catalogue().templates_of(GroupTemplate)
    saved = [_offer_in(file) for file in _folder().glob("*.cnn") if file.is_file()]
    return [
        *(Offer(name, summary_of(kind)) for name, kind in templates.items()),
        *sorted(saved, key=lambda offer: offer.name.casefold()),
    ]


def inserted(network: Network, gap: int, offer: Offer) -> Network:
    """With the offer's blocks as one new group after the first `gap` blocks."""
    part = _saved(offer.file, offer.name) if offer.file else _built(offer.name, network, gap)
    if part.groups and len(part.groups[0].ids) == len(part.blocks):
        part = part.ungroup(part.groups[0].path)
    if part.parameters and part.trained_on:
        network = replace(network, trained_on=network.trained_on | part.trained_on)
    blocks = [with_path(block, (offer.name, *block.group)) for block in part.blocks]
    # Random weights are drawn again in their new place, or each copy of a template would be alike.
    fresh = (replace(b, weights=Weights()) if b.weights.is_drawn else b for b in blocks)
    return network.insert(gap, *fresh)


def save_group(network: Network, path: GroupPath) -> Offer:
    """Keeps a group with its weights. If its name is on offer already, it gets a number."""
    start, stop = span_of(network.blocks, path)
    before, group = network.ids[start], Group(path, network.ids[start + 1 : stop + 1])
    _check_standing_alone(network, group, before)
    if (shape := network.steps[before].shape) is None:
        raise StudioError(f"{group.name} cannot be saved until the fault before it is mended.")
    wanted = " ".join(printable(group.name).split())[:_LONGEST_NAME].strip() or "Group"
    name = unused_name(wanted, _InAnyCase(offer.name for offer in offers()))
    own = (
        with_path(block, (name, *network.block(block.id).group[len(path) :]))
        for block in excerpt(network.blocks, {*group.ids})
    )
    about = f"{group_caption(network, group)}, saved for an input of {shape_text(shape)}."
    # The name is the user's own text, so it is kept in the file and the file's name only hints.
    file = _folder() / f"{identifier(name) or 'group'}-{secrets.token_hex(4)}.cnn"
    try:
        file.parent.mkdir(parents=True, exist_ok=True)
        save(Network(shape, own, note=about, trained_on=network.trained_on), file)
    except OSError as error:
        raise StudioError(f"{name} cannot be saved. {explain(error)}") from None
    return Offer(name, about, file)


def delete_group(offer: Offer) -> None:
    if offer.file is None:
        raise StudioError(f"{offer.name} comes with a plugin, and cannot be deleted.")
    try:
        offer.file.unlink(missing_ok=True)
    except OSError as error:
        raise StudioError(f"{offer.name} cannot be deleted. {explain(error)}") from None


def _folder() -> Path:
    return home() / "groups"


def _offer_in(file: Path) -> Offer:
    """A damaged file is listed too, so that it can be deleted."""
    try:
        with file.open("rb") as stream, opened(stream, file.name) as archive:
            manifest = read_manifest(archive)
            names = {
                items_of({"group": []} | entry, "group", str)[:1]
                for entry in items_of(manifest, "blocks", dict)
            }
            notes = [field_of(e, "note", str) for e in items_of(manifest, "inputs", dict)]
    except (StudioError, OSError) as error:
        return Offer(printable(file.stem), printable(explain(error)), file)
    name = "".join(names.pop()) if len(names) == 1 else ""
    return Offer(printable(name or file.stem), printable(" ".join(notes)), file)


def _saved(file: Path, name: str) -> Network:
    try:
        with file.open("rb") as stream:
            part = read_document(stream, f"The saved group {name}", catalogue().layers)
    except OSError as error:
        raise StudioError(f"The saved group {name} cannot be read. {explain(error)}") from None
    if not part.blocks:
        raise StudioError(f"The saved group {name} holds no blocks.")
    return part


def _built(name: str, network: Network, gap: int) -> Network:
    if (kind := catalogue().templates_of(GroupTemplate).get(name)) is None:
        raise StudioError(f"No plugin offers a group named {name} any more.")
    if (shape := network.steps[network.ids[: gap + 1][-1]].shape) is None:
        raise StudioError(f"{name} needs to know what arrives here. Mend the fault before it.")
    return built_group(kind(), shape)


def _check_standing_alone(network: Network, group: Group, before: int) -> None:
    inside = {before, *group.ids}
    for block_id in group.ids:
        for source in set(network.steps[block_id].sources) - inside:
            raise StudioError(
                f"{group.name} cannot be saved alone, since {network.name_of(block_id)} reads "
                f"{network.name_of(source)}, which is outside it."
            )


class _InAnyCase:
    def __init__(self, names: Iterable[str]) -> None:
        self._names = {name.casefold() for name in names}

    def __contains__(self, name: object) -> bool:
        return str(name).casefold() in self._names
