"""What the header tells a caller about the input and the output, in words."""

import textwrap
from collections.abc import Iterator

from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.network import Network
from cnnstudio.formats.c.text import comment_text

_FITS = {
    "fit": "Scale it to fit inside the input, in its own proportions.",
    "stretch": "Stretch it to the input's size.",
    "own": "Give it at the input's size.",
}
_INVERSIONS = {"yes": "Swap dark and light.", "auto": "Swap dark and light if its ground is light."}
_OUTPUTS = {
    "softmax": "The outputs come from a softmax, so they are probabilities.",
    "sigmoid": "The outputs come from a sigmoid, so each lies between 0 and 1.",
}


def usage(network: Network) -> str:
    """As lines inside a block comment."""
    paragraphs = (comment_text(" ".join(each)) for each in (_input(network.input), _work(network)))
    return "\n *\n".join(
        textwrap.fill(text, 100, initial_indent=" * ", subsequent_indent=" * ")
        for text in paragraphs
    )


def _input(spec: InputSpec) -> Iterator[str]:
    channels, *space = spec.shape
    if len(space) == 2:
        place = f"(channel * {space[0]} + row) * {space[1]} + column"
        yield f"Each value goes to buffer[{place}]."
    elif space:
        yield f"Each value goes to buffer[channel * {space[0]} + step]."
    else:
        yield f"A sample is {channels} value(s)."
    if space and channels > 1:
        yield "Values that come with their channels last, as in Keras, must be reordered."
    if spec.channel_names:
        yield f"The {'channels' if space else 'values'} are {', '.join(spec.channel_names)}."
    if spec.columns:
        yield f"The values are the columns {', '.join(spec.columns)}."
    if spec.sample_rate:
        yield f"The sample rate is {spec.sample_rate:.7g} Hz."
    if spec.may_be_picture:
        yield from _picture(spec)


def _picture(spec: InputSpec) -> Iterator[str]:
    yield f"In a picture, black is {spec.black:.7g} and white is {spec.white:.7g}."
    yield _FITS.get(spec.fit) or (
        f"Crop its middle to the input's proportions, keeping {spec.crop:.1%} of the shorter "
        f"side, and resize that ({spec.resampling})."
    )
    if spec.invert in _INVERSIONS:
        yield _INVERSIONS[spec.invert]
    if spec.centre:
        yield "Remove the paper, then size and centre the ink as in MNIST."


def _work(network: Network) -> Iterator[str]:
    yield "The code applies the network's mean, deviation and normalisation itself."
    if network.is_int8:
        yield "It also rounds to int8 and back, so the input and the output are floats."
    if network.task.link in _OUTPUTS:
        yield _OUTPUTS[network.task.link]
