"""What dragging an arc from one block to a later one does."""

from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network


def with_arc(network: Network, source: int, target: int) -> Network:
    """A joining block gains the source, any other reads it instead. Doing it again undoes it."""
    if network.ids.index(source) >= network.ids.index(target):
        raise StudioError("An arc runs from a block to a later one.")
    sources = network.steps[target].sources
    if source in sources:
        return network.wire(target, *(each for each in sources if each != source))
    kept = sources if network.block(target).layer.many else ()
    return network.wire(target, *kept, source)


def with_join(network: Network, source: int, gap: int, join: Layer) -> Network:
    """A new block in the gap, which joins the chain with an arc from `source`."""
    grown = network.insert(gap, join)
    return grown.wire(grown.blocks[gap].id, grown.ids[gap], source)
