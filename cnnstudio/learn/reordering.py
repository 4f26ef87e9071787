"""Blocks that train more quickly in another order, with the same result."""

from collections import Counter
from dataclasses import replace

from cnnstudio.core.measuring import commute
from cnnstudio.core.network import Network


def pooling_first(network: Network) -> Network:
    """ReLU then MaxPool gives what MaxPool then ReLU does, where ReLU has far fewer cells to do."""
    steps = network.steps
    readers = Counter(source for step in steps.values() for source in step.sources)
    blocks = list(network.blocks)
    for place in range(len(blocks) - 1):
        first, second = blocks[place : place + 2]
        is_pair = steps[second.id].sources == (first.id,) and readers[first.id] == 1
        is_in_place = first is network.blocks[place]
        is_plain = not (first.weights or second.weights)
        shrinks = steps[second.id].values < steps[first.id].values
        may_swap = is_pair and is_in_place and is_plain and shrinks
        if may_swap and commute(first.layer, second.layer, steps[first.id].input_shape):
            blocks[place] = replace(first, layer=second.layer, name=second.name)
            blocks[place + 1] = replace(second, layer=first.layer, name=first.name)
    return replace(network, blocks=tuple(blocks))
