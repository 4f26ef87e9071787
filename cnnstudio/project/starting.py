"""A starting network that fits the user's device."""

from functools import partial

from cnnstudio.core.arrays import bytes_text, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.sizes import parse_size
from cnnstudio.core.template import Template
from cnnstudio.data.sets import DataSet
from cnnstudio.data.sets.settling import Changed
from cnnstudio.learn.starting import largest_start

_PARTS = {"flash": "weight_bytes", "RAM": "ram_bytes"}


def starting_network(
    data: DataSet, template: str | Template | None = None, *, flash: str = "", ram: str = ""
) -> Network:
    """A small untrained network for a data set. Its C fits the budgets, such as "64 KiB"."""
    return start_within(data, template, flash, ram)[0]


def start_within(data: DataSet, template: str | Template | None, flash: str, ram: str) -> Changed:
    """It fits as it is, in float. Only if none does, it is one that will fit as int8."""
    given = zip(_PARTS, map(str, (flash, ram)), strict=True)
    budgets = {part: parse_size(text) for part, text in given if text.strip()}
    tried: list[tuple[Network, dict[str, int]]] = []

    def fits(as_int8: bool, network: Network) -> bool:
        if not budgets:
            return True
        from cnnstudio.formats.c import footprint  # slow to import

        found = footprint(network, int8=True) if as_int8 else footprint(network)
        tried.append((network, {part: getattr(found, _PARTS[part]) for part in budgets}))
        return all(tried[-1][1][part] <= budget for part, budget in budgets.items())

    for is_int8 in (False, True):
        if network := largest_start(data, template, partial(fits, is_int8)):
            break
    else:
        least = min((needs for _, needs in tried), key=lambda needs: sum(needs.values()))
        raise StudioError(
            f"No starting network for {data.name} fits in {_listed(budgets)}. Even as int8, the "
            f"smallest needs {_listed(least)}. Raise the budget, or clear it."
        )
    if not budgets:
        return network, []
    usual, notes = tried[0][0], [f"It needs {_listed(tried[-1][1])}, within the budget."]
    if is_int8:
        notes.append("That is as int8, so quantize it after training.")
    if network.parameters < usual.parameters:
        notes.append(f"It has {network.parameters:,} parameters in place of {usual.parameters:,}.")
    if network.input.shape != usual.input.shape:
        notes.append(f"Its input is reduced to {shape_text(network.input.shape)}.")
    return network, notes


def _listed(sizes: dict[str, int]) -> str:
    return " and ".join(f"{bytes_text(size)} of {part}" for part, size in sizes.items())
