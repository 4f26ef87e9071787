"""Which parts of an input made a network decide as it did.

Each function takes the trace of one sample and explains one output's score before a final
Softmax, LogSoftmax or Sigmoid. Where the outputs are maps, the score is that channel's mean.
A single output that says yes or no counts as two: class 1 has its score, class 0 the negative.
An int8 network is explained by its floats, since a rounded score moves only in steps.
"""

import itertools
import math

import numpy as np

from cnnstudio.core.arrays import Array, Shape, sealed
from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.trace import Trace
from cnnstudio.core.window import axes_of
from cnnstudio.learn.backward import calls_of, walk_back
from cnnstudio.learn.evaluation import affordable, parts, resting_values, score_id

_OCCLUSION_WORK = 400_000_000
_FEWEST_PATCHES, _MOST_PATCHES = 16, 169


def explainable(network: Network) -> tuple[str, ...]:
    """A name for each `output` that can be asked for; empty where the outputs are maps."""
    if _says_yes_or_no(network):
        return network.with_task("classes").task.classes
    return network.class_names


def answer_of(trace: Trace) -> int:
    """The `output` that stands for the network's own answer; 0 if it gives none."""
    network = trace.network
    if (scores := trace.outputs.get(network.ids[-1])) is None:
        return 0
    if _says_yes_or_no(network):
        task = network.with_task("classes").task
        return int(task.predicted(trace.outputs[task.source].reshape(-1, 1))[0])
    return int(scores[0].reshape(scores.shape[1], -1).mean(1).argmax())


def output_count(network: Network) -> int:
    return 2 if _says_yes_or_no(network) else (network.output_shape or (0,))[0]


def class_gradients(trace: Trace, output: int) -> dict[int, Array]:
    """The score's gradient for each block that feeds it, and for the input, by id."""
    return _gradients(trace.as_float(), output, INPUT)


def saliency(trace: Trace, output: int) -> Array:
    """The size of the score's gradient at each input position, in the channel where it is most."""
    sizes = np.abs(class_gradients(trace, output)[INPUT][0])
    return np.asarray(sizes.max(0) if sizes.ndim > 1 else sizes)


def grad_cam(trace: Trace, output: int, block_id: int | None = None) -> Array:
    """A block's maps weighted by their mean gradients and added, laid over the input.

    Only evidence for the class is kept (Selvaraju et al., "Grad-CAM", 2017).
    """
    network = (trace := trace.as_float()).network
    block_id = cam_block(network, block_id)
    gradient = _gradients(trace, output, block_id).get(block_id)
    space = network.input.shape[1:]
    if gradient is None:  # a side branch that the score does not read
        return np.zeros(space, np.float32)
    weights = gradient[0].reshape(gradient.shape[1], -1).mean(1)
    heat = np.maximum(np.tensordot(weights, trace.outputs[block_id][0], 1), 0)
    if picture := _picture_of_time(network, block_id):  # only its columns lie over the input
        first, jump = _centres(network, block_id, picture)[-1]
        seconds = np.arange(space[0]) / (network.input.sample_rate or 1)
        moments = network.steps[picture].axes[-1].values
        columns = np.interp(seconds, moments, np.arange(len(moments)))
        return np.asarray(_enlarged(heat.mean(0), 0, (columns - first) / jump), np.float32)
    for axis, (first, jump) in enumerate(_centres(network, block_id)):
        heat = _enlarged(heat, axis, (np.arange(space[axis]) - first) / jump)
    return np.asarray(heat, np.float32)


def cam_block(network: Network, block_id: int | None = None) -> int:
    """This block if it has positions, or else the last one that has them and feeds the score."""
    shape = network.input.shape
    if len(shape) == 1:
        raise StudioError("Grad-CAM needs a signal or an image, but the input is a flat list.")

    def has_positions(each: int) -> bool:
        own = network.steps[each].shape or ()
        is_placed = len(own) == len(shape) or _picture_of_time(network, each) is not None
        return is_placed and math.prod(own[1:]) > 1

    last = score_id(network)
    if block_id in network.ids[: network.ids.index(last) + 1] and has_positions(block_id):
        return block_id
    return next(filter(has_positions, _feeding(network, last)), INPUT)


def occlusion(trace: Trace, output: int) -> Array:
    """How far the score drops when a patch is covered, averaged over the patches on each position.

    A patch takes an image's background, or a signal's median. Costlier networks get fewer and
    larger patches.
    """
    trace = trace.as_float()
    last, channel, sign = _score(trace, output)
    # Covered after standardising, or a sample scaled by its own values would change everywhere.
    network = trace.network.cut_after(last).with_input(normalise="no", mean=0.0, deviation=1.0)
    x = trace.outputs[INPUT]
    space = axes_of(network.input.shape)
    count = min(_MOST_PATCHES, max(_FEWEST_PATCHES, affordable(network, _OCCLUSION_WORK)))
    patches = _patches(space, count)
    fill = resting_values(x)[0].reshape(-1, *[1] * (x.ndim - 2))
    drops, covers = np.zeros(space), np.zeros(space)
    for part in parts(network, np.arange(len(patches))):
        covered = np.repeat(x, len(part) + 1, 0)
        for sample, index in zip(covered[1:], part, strict=True):
            sample[..., *patches[index]] = fill
        scores = sign * network(covered)[:, channel].reshape(len(covered), -1).mean(1)
        for sample, index, score in zip(covered[1:], part, scores[1:], strict=True):
            # Rounding differs along a batch, and must not pass for evidence.
            if not np.array_equal(sample, covered[0]):
                drops[patches[index]] += scores[0] - score
            covers[patches[index]] += 1
    return np.asarray(drops / covers, np.float32)


def _says_yes_or_no(network: Network) -> bool:
    task = network.task
    is_probability = task.link == "sigmoid" and network.predicts is None
    return network.output_shape == (1,) and (task.kind == "classes" or is_probability)


def _score(trace: Trace, output: int) -> tuple[int, int, int]:
    """The block and the channel that hold the score, and its sign."""
    trace.check()
    if len(trace.batch) != 1:
        raise StudioError(f"One sample is explained at a time, not {len(trace.batch):,}.")
    last, count = score_id(trace.network), output_count(trace.network)
    if not 0 <= output < count:
        raise StudioError(f"There is no output {output}. They run from 0 to {count - 1}.")
    channel, sign = (0, 2 * output - 1) if _says_yes_or_no(trace.network) else (output, 1)
    if not np.isfinite(trace.outputs[last][0, channel]).all():
        raise StudioError("The score is not a finite number, so it cannot be explained.")
    return last, channel, sign


def _feeding(network: Network, last: int) -> list[int]:
    """`last` and the blocks that it depends on, latest first."""
    needed = {last}
    for block_id in reversed(network.ids):
        if block_id in needed:
            needed.update(network.steps[block_id].sources)
    return [block_id for block_id in reversed(network.ids) if block_id in needed]


def _gradients(trace: Trace, output: int, first: int) -> dict[int, Array]:
    """The gradient at `first`, and at each block between it and the score."""
    network, (last, channel, sign), wanted = trace.network, _score(trace, output), {first}
    for block in network.blocks:
        if wanted.intersection(network.steps[block.id].sources):
            wanted.add(block.id)
    dy = np.zeros_like(trace.outputs[last])
    dy[0, channel] = sign / dy[0, channel].size
    found, waiting = {}, {last: sealed(dy)}
    with np.errstate(all="ignore"):
        for call, gradient, stops in walk_back(calls_of(network), trace.outputs, waiting, wanted):
            if stops:  # even beside a skip arc, where the rest would pass for the whole
                raise StudioError(
                    f"No gradient passes back through {call.name}, whose layer has no backward. "
                    "Occlusion needs none."
                )
            found[call.id] = gradient
    return found | waiting


def _picture_of_time(network: Network, block_id: int) -> int | None:
    """The block, such as a spectrogram, that made a signal into these maps with time across."""
    if len(network.input.shape) != 2 or not network.input.sample_rate:
        return None
    while len((step := network.steps[block_id]).shape or ()) == 3:
        if step.axes and step.axes[-1].unit == "s":
            return block_id
        block_id = step.sources[0]
    return None


def _centres(network: Network, block_id: int, base: int = INPUT) -> list[tuple[float, float]]:
    """For each axis: the place in `base` under the block's first cell, and the step to the next."""
    shape = network.steps[block_id].shape or ()
    first, jump = np.zeros(len(shape) - 1), np.ones(len(shape) - 1)
    while block_id not in (base, INPUT):
        step = network.steps[block_id]
        maps = {
            each: own[1:]
            for each in step.sources
            if len(own := network.steps[each].shape or ()) == len(shape)
        } or {base: (network.steps[base].shape or ())[1:]}
        source = max(maps, key=lambda each: math.prod(maps[each]))
        if (window := step.window) and source in step.sources:
            scale = np.divide(window.stride, window.repeat)
            middle = np.subtract(window.span, 1) / 2 - window.before
            start = middle + (scale - window.stride) / 2
        elif (window := step.transposed_window) and source in step.sources:
            scale = np.divide(1, window.stride)
            start = (window.before - np.subtract(window.span, 1) / 2) * scale
        else:  # the layer does not say where it reads, so its cells are spread evenly
            scale = np.divide(maps[source], (step.shape or ())[1:])
            start = (scale - 1) / 2
        first, jump, block_id = start + first * scale, jump * scale, source
    return list(zip(first.tolist(), jump.tolist(), strict=True))


def _enlarged(heat: Array, axis: int, at: Array) -> Array:
    """`heat` read between its cells. Past half a cell from its ends, it fades to zero."""
    inside = np.clip(at, 0, heat.shape[axis] - 1)
    below, above = np.floor(inside).astype(int), np.ceil(inside).astype(int)
    along = (-1, *[1] * (heat.ndim - axis - 1))
    share = (inside - below).reshape(along)
    fade = np.clip(2 - 2 * np.abs(at - inside), 0, 1).reshape(along)
    return np.asarray(
        (heat.take(below, axis) * (1 - share) + heat.take(above, axis) * share) * fade
    )


def _patches(space: Shape, count: int) -> list[tuple[slice, ...]]:
    """At most `count` patches that overlap by about half and cover every position."""
    stops = min(63, math.isqrt(count) if len(space) == 2 else count)
    along = []
    for n in space:
        size = 1 if n <= stops else math.ceil(2 * n / (stops + 1))
        starts = np.unique(np.linspace(0, n - size, stops).round().astype(int))
        along.append([slice(start, start + size) for start in starts.tolist()])
    return list(itertools.product(*along))
