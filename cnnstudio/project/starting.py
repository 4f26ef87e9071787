"""A starting network that fits the user's device."""

from functools import partial
from itertools import product

from cnnstudio.core.arrays import bytes_text, shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.sizes import parse_size
from cnnstudio.core.template import Template
from cnnstudio.data.sets import DataSet
from cnnstudio.data.sets.settling import Changed
from cnnstudio.learn.starting import largest_start


def starting_network(
    data: DataSet, template: str | Template | None = None, *, flash: str = "", ram: str = ""
) -> Network:
    """A small untrained network for a data set. Its C fits the budgets, such as "64 KiB"."""
    return start_within(data, template, flash, ram)[0]


def start_within(data: DataSet, template: str | Template | None, flash: str, ram: str) -> Changed:
    """It fits in float if any does, and else as int8. If it can, it leaves flash for the code."""
    given = {"flash": str(flash), "RAM": str(ram)}
    budgets = {part: parse_size(text) for part, text in given.items() if text.strip()}
    tried: list[tuple[Network, dict[str, int]]] = []

    def fits(as_int8: bool, with_code: bool, network: Network) -> bool:
        if not budgets:
            return True
        from cnnstudio.formats.c import footprint  # slow to import

        found = footprint(network, as_int8)
        needs = {"flash": found.weight_bytes + found.code_bytes * with_code, "RAM": found.ram_bytes}
        tried.append((network, {part: needs[part] for part in budgets}))
        return all(needs[part] <= budget for part, budget in budgets.items())

    for is_int8, has_code in product((False, True), (True, False)[: 1 + ("flash" in budgets)]):
        if network := largest_start(data, template, partial(fits, is_int8, has_code)):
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
    if not has_code:
        notes.append("That counts the weights alone, and may leave too little for the code.")
    if network.parameters < usual.parameters:
        notes.append(f"It has {network.parameters:,} parameters in place of {usual.parameters:,}.")
    if network.input.shape != usual.input.shape:
        notes.append(f"Its input is reduced to {shape_text(network.input.shape)}.")
    return network, notes


def _listed(sizes: dict[str, int]) -> str:
    return " and ".join(f"{bytes_text(size)} of {part}" for part, size in sizes.items())
