"""What is said of a network that has been quantised."""

from cnnstudio.core.network import Network

STALE = "The int8 calibration is stale, as the network has changed since."
IN_FLOATS = "These are the floats, which int8 rounds."

_MOST_NAMED = 5


def is_stale(network: Network) -> bool:
    return network.int8 is not None and not network.is_int8


def precision_note(network: Network) -> str:
    """Empty for a network that has no calibration."""
    if is_stale(network):
        return f"{STALE} It computes in floats until it is quantised again."
    if not network.is_int8:
        return ""
    names = [network.name_of(block_id) for block_id in network.int8_plan.floats]
    if len(names) == len(network.blocks):
        return "It has int8 scales, but no block can use them, so it computes in floats."
    more = f" and {len(names) - _MOST_NAMED:,} more" * (len(names) > _MOST_NAMED)
    floats = f", except for {', '.join(names[:_MOST_NAMED])}{more}" * bool(names)
    return f"It computes in int8{floats}."
