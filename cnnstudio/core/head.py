"""A network's head: the last block that learns and sets how many outputs there are."""

from dataclasses import replace

from cnnstudio.core.block import Block
from cnnstudio.core.errors import StudioError
from cnnstudio.core.layer import Layer
from cnnstudio.core.measuring import output_option
from cnnstudio.core.network import Network


def head_of(network: Network) -> Block | None:
    for block in reversed(network.blocks):
        step = network.steps[block.id]
        if step.parameters and step.shape:
            channels = (network.steps[step.sources[0]].shape or ())[:1]
            if step.shape[:1] != channels or output_option(block.layer, step):
                return block
    return None


def with_outputs(network: Network, head: Block, count: int) -> Layer:
    """The head's layer, made to give this many outputs."""
    if (option := output_option(head.layer, network.steps[head.id])) is None:
        raise StudioError(f"{head.name} has no option that would give it {count} output(s).")
    return head.layer.with_options(**{option: count})


def frozen_before_head(network: Network) -> Network:
    """For transfer learning: only the head, and whatever follows it, is left to train."""
    network.check()
    if (head := head_of(network)) is None:
        raise StudioError("Fine-tuning needs a last block with weights to train, such as a Dense.")
    place = network.ids.index(head.id) - 1
    blocks = (replace(block, frozen=i < place) for i, block in enumerate(network.blocks))
    return replace(network, blocks=tuple(blocks))


def is_pretrained(network: Network) -> bool:
    return any(block.frozen and block.weights for block in network.blocks)
