"""Advice for networks that run but are wrong. Blocks are judged by what they do, not their ids."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

import numpy as np

from cnnstudio.core.arrays import Array, compact, sealed
from cnnstudio.core.block import INPUT, Block, unused_name
from cnnstudio.core.errors import PLUGIN_FAILURES, Fix, StudioError
from cnnstudio.core.head import head_of, with_outputs
from cnnstudio.core.layer import Layer, defines
from cnnstudio.core.measuring import behaviour_of, is_affine
from cnnstudio.core.network import Network
from cnnstudio.core.plan import plan_layer
from cnnstudio.core.wiring import with_arc
from cnnstudio.registry.catalogue import catalogue

if TYPE_CHECKING:
    from cnnstudio.data.sets import DataSet

_HEAVY_SHARE, _HEAVY_COUNT = 0.9, 100_000
_PROBES, _FEWEST_PROBES, _PROBE_WORK = 64, 16, 600_000_000
# By whether real samples were tried, since much stays silent for mere noise. Many dead units are
# usual in a trained network.
_DEAD_MAPS, _DEAD_UNITS = {True: 1 / 8, False: 1 / 3}, {True: 2 / 3, False: 0.9}


@dataclass(frozen=True)
class Advice:
    block: int
    text: str  # one sentence, which names the block
    label: str = ""  # of the fix, if there is one
    fix: Callable[[Network], Network] | None = None


def advice_for(network: Network, data: "DataSet | None" = None) -> list[Advice]:
    """In the chain's order, but training comes last. A network with a fault gets none."""
    if not network.blocks or any(step.shape is None for step in network.steps.values()):
        return []
    found = [*_softmaxes(network), *_linear_pairs(network), *_heavy(network), *_unread(network)]
    found += [*_outputs(network, data), *_dead(network, data), *_without_rate(network)]
    found.sort(key=lambda each: network.ids.index(each.block))
    return [*found, *_untrained(network, data)]


def _softmaxes(network: Network) -> Iterator[Advice]:
    softmaxes = [
        block
        for block in network.blocks
        if behaviour_of(block.layer, network.steps[block.id]) in ("softmax", "log_softmax")
    ]
    last = network.task.link_block
    for block in softmaxes:
        readers = [each for each in network.blocks if block.id in network.steps[each.id].sources]
        remove = f"Remove {block.name}", partial(_without, block.id)
        if block.id == last and network.output_shape == (1,):
            yield Advice(
                block.id, f"{block.name} gets one number, so it always answers 1.", *remove
            )
        if block.id == last or not readers or any(reader.layer.many for reader in readers):
            continue  # it is the answer, or it weighs another branch
        if readers[0] in softmaxes:
            text = f"{block.name} is followed by another softmax, which flattens the probabilities."
            yield Advice(block.id, text, *remove)
            continue
        text = f"{block.name} comes before the end, so later blocks get shares in place of scores."
        if last is None and network.task.classes:
            yield Advice(block.id, text, "Move it to the end", partial(_last, block.id))
        else:
            yield Advice(block.id, text, *remove)


def _without_rate(network: Network) -> Iterator[Advice]:
    for block in () if network.input.sample_rate else network.blocks:
        if defines(block.layer, "at_sample_rate"):
            text = (
                f"{block.name} is set in ms and Hz, but the Input block has no sample rate, so a "
                "sound of any other rate than the block's is misread."
            )
            yield Advice(block.id, text)


def _linear_pairs(network: Network) -> Iterator[Advice]:
    for block in filter(partial(_is_dense, network), network.blocks):
        source = network.steps[block.id].sources[0]
        while source != INPUT and not _is_dense(network, before := network.block(source)):
            if len(network.steps[source].shape or ()) > 1 or not _is_affine(network, before):
                break
            source = network.steps[source].sources[0]
        if source != INPUT and _is_dense(network, before) and _is_affine(network, before):
            text = (
                f"{block.name} follows {before.name} with no activation between, so the two can do "
                "no more than one."
            )
            yield _inserting(block, text, _first_layer(_bends))


def _heavy(network: Network) -> Iterator[Advice]:
    for block in filter(partial(_is_dense, network), network.blocks):
        step = network.steps[block.id]
        share = step.parameters / network.parameters
        if step.parameters < _HEAVY_COUNT or share < _HEAVY_SHARE:
            continue
        flatten = step.sources[0]
        while (
            flatten != INPUT
            and len(network.steps[network.steps[flatten].sources[0]].shape or ()) == 1
        ):
            flatten = network.steps[flatten].sources[0]
        if not any(network.steps[i].parameters for i in network.ids[: network.ids.index(flatten)]):
            continue  # an MLP is meant to be so
        text = (
            f"{block.name} holds {share:.0%} of the weights ({compact(step.parameters)}), as it "
            f"reads {step.input_shape[0]:,} values: pool more before it."
        )
        pool = _first_layer(_pools_globally)
        if pool and behaviour_of(network.block(flatten).layer, network.steps[flatten]) == "reshape":
            label = f"Use {type(pool).__name__} for {network.name_of(flatten)}"
            yield Advice(block.id, text, label, partial(_swapped, flatten, pool))
        else:
            yield Advice(block.id, text)


def _unread(network: Network) -> Iterator[Advice]:
    read = {source for step in network.steps.values() for source in step.sources}
    for block, following in pairwise(network.blocks):
        if block.id not in read:
            text = f"Nothing reads {block.name}, so it has no effect on the output."
            yield Advice(
                block.id,
                text,
                f"Let {following.name} read it",
                partial(_fed, following.id, block.id),
            )


def _outputs(network: Network, data: "DataSet | None") -> Iterator[Advice]:
    if data is not None:
        from cnnstudio.data.sets.matching import input_fault, shaped_for  # slow to load

        if input_fault(network.input, shaped_for(network, data)):
            data = None  # other outputs would not help, and would cost the trained ones
    classes, shape = data.classes if data else network.classes, network.output_shape or ()
    if len(classes) < 2 or len(shape) > 1 or shape == (len(classes),):
        return
    is_subset = len(network.classes) == shape[0] and {*classes} <= {
        *network.labels,
        *network.classes,
    }
    if (shape == (1,) and len(classes) == 2) or is_subset or network.predicts == "maps":
        return
    head = head_of(network)
    name = head.name if head else network.blocks[-1].name
    outputs = f"{shape[0]:,} output{'s' * (shape[0] != 1)}"
    text = f"{name} leads to {outputs}, but there are {len(classes):,} classes."
    with suppress(StudioError):
        if head and network.steps[head.id].shape == shape:
            fix = partial(_with_layer, head.id, with_outputs(network, head, len(classes)), classes)
            yield Advice(head.id, text, f"Give it {len(classes):,}", fix)
            return
    yield Advice(head.id if head else network.ids[-1], text)


def _dead(network: Network, data: "DataSet | None") -> Iterator[Advice]:
    work = sum(step.work for step in network.steps.values())
    if (count := min(_PROBES, _PROBE_WORK // work)) < _FEWEST_PROBES:
        return
    probes, are_real = _probes(network, data, count)
    alive: dict[int, Array] = {}
    for trace in network.as_float().traces(probes):
        for block_id, values in trace.outputs.items():
            lit = np.asarray(values.any((0, *range(2, values.ndim))))
            alive[block_id] = alive.get(block_id, lit) | lit
    for block in network.blocks:
        step = network.steps[block.id]
        if block.id not in alive or not all(alive[source].all() for source in step.sources):
            continue  # they died earlier, and are named there
        dead, is_map = int((~alive[block.id]).sum()), len(step.shape or ()) > 1
        if not is_map and len(network.steps[step.sources[0]].shape or ()) > 1:
            continue  # a corner of a map that is always blank
        total, least = len(alive[block.id]), (_DEAD_MAPS if is_map else _DEAD_UNITS)[are_real]
        if dead >= total * least:
            which = f"{dead:,} of the {total:,} {'channels' if is_map else 'units'} of {block.name}"
            tried = f"all {count} {'samples' if are_real else 'inputs'} tried"
            text = f"{which} are dead, at zero for {tried}: train anew at a lower learning rate."
            yield Advice(block.id, text)


def _probes(network: Network, data: "DataSet | None", count: int) -> tuple[Array, bool]:
    """Samples of the data; without any, noise of many strengths, some of it smooth."""
    if data is not None and len(data) >= count:
        from cnnstudio.data.sets import examples_for, misfit  # slow to load

        with suppress(StudioError):
            if not misfit(network, data):
                indices = np.linspace(0, len(data) - 1, count).astype(int)
                return examples_for(network, data).inputs(indices), True
    rng, spec = np.random.default_rng(0), network.input
    noise = rng.standard_normal((count, *spec.shape))
    noise[::2] = np.cumsum(noise[::2], -1) / np.sqrt(spec.shape[-1])
    noise *= np.geomspace(0.3, 10, count).reshape(-1, *[1] * len(spec.shape))
    if len(spec.shape) == 3:
        pictures = spec.black + (spec.white - spec.black) * (noise + 0.3).clip(0, 1)
        if spec.is_unscaled:  # an imported model may want pixels up to 255, or no picture at all
            pictures[1::4] *= 255
            pictures[2::4] = noise[2::4] * 5
        return sealed(pictures), False
    along = (-1, *[1] * (len(spec.shape) - 1))
    return sealed(noise * np.reshape(spec.deviation, along) + np.reshape(spec.mean, along)), False


def _untrained(network: Network, data: "DataSet | None") -> Iterator[Advice]:
    random = [
        block
        for block in network.blocks
        if any(isinstance(spec.init, str) for spec in network.steps[block.id].specs.values())
    ]
    if random and network.is_untrained:
        has_answer = network.task.link or any(_is_dense(network, block) for block in random)
        if not (has_answer or (data and data.target)):
            return  # the chain is still being built, and there is nothing to train yet
        who = f"{random[0].name} {'and the rest still have' if random[1:] else 'still has'}"
        yield Advice(
            random[0].id, f"{who} random weights, so the output means nothing: train first."
        )
        return
    for block in random:
        if block.weights.is_drawn:
            yield Advice(block.id, f"{block.name} still has random weights: train the network.")


def _is_dense(network: Network, block: Block) -> bool:
    step = network.steps[block.id]
    if block.layer.many or step.shape is None or len(step.input_shape) + len(step.shape) > 2:
        return False
    matrices = {(*step.shape, *step.input_shape), (*step.input_shape, *step.shape)}
    return any(spec.shape in matrices for spec in step.specs.values())


def _is_affine(network: Network, block: Block) -> bool:
    return is_affine(block.layer, network.steps[block.id], block.weights.arrays)


def _bends(layer: Layer) -> bool:
    step = plan_layer(layer, [(4,)])
    is_elementwise = step.shape == (4,) and behaviour_of(layer, step) == "other"
    return is_elementwise and not step.specs and not is_affine(layer, step, {})


def _pools_globally(layer: Layer) -> bool:
    step = plan_layer(layer, [(3, 4, 4)])
    return step.shape == (3,) and not step.specs


def _first_layer(suits: Callable[[Layer], bool]) -> Layer | None:
    """In the palette's order."""
    for kind in catalogue().layers.values():
        with suppress(*PLUGIN_FAILURES):
            if not kind.many and suits(layer := kind()):
                return layer
    return None


def _inserting(block: Block, text: str, layer: Layer | None) -> Advice:
    if layer is None:
        return Advice(block.id, text)
    fix = Fix(f"Insert {type(layer).__name__}", insert=layer)
    return Advice(block.id, text, fix.label, lambda network: network.apply_fix(block.id, fix))


def _without(block_id: int, network: Network) -> Network:
    return network.remove(block_id)


def _fed(block_id: int, source: int, network: Network) -> Network:
    return with_arc(network, source, block_id)


def _last(block_id: int, network: Network) -> Network:
    return network.move(block_id, len(network.blocks))


def _swapped(block_id: int, layer: Layer, network: Network) -> Network:
    name = unused_name(type(layer).__name__, network.ids_by_name)
    return network.with_block(block_id, layer=layer, name=name)


def _with_layer(block_id: int, layer: Layer, classes: tuple[str, ...], network: Network) -> Network:
    return network.with_block(block_id, layer=layer).with_task("classes", classes)
