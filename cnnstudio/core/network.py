"""A network is a value: every edit returns a new one and shares what did not change."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core import chain
from cnnstudio.core.arrays import Array, Shape, sealed, shape_text
from cnnstudio.core.batching import traces_of, whole_trace
from cnnstudio.core.block import INPUT, INPUT_NAME, PREVIOUS, Block
from cnnstudio.core.calibration import Calibration, checksum_of
from cnnstudio.core.errors import Fault, Fix, StudioError
from cnnstudio.core.groups import Group, GroupPath, grouped, groups_of, renamed, ungrouped
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layer import Layer
from cnnstudio.core.layouts import batch_of
from cnnstudio.core.pictures import prepared_array
from cnnstudio.core.plan import Step, plan_chain
from cnnstudio.core.receptive import receptive_fields
from cnnstudio.core.seen import Seen
from cnnstudio.core.task import KINDS, Kind, Task
from cnnstudio.core.trace import Trace
from cnnstudio.core.weights import Weights

if TYPE_CHECKING:
    from cnnstudio.core.int8.plan import Plan

Key = str | int  # a block's name or id

_NOTHING = Seen()


@dataclass(frozen=True, init=False)
class Network:
    """A chain of blocks with their weights. It is a value: every edit returns a new network.

    `input` is a sample's shape or an `InputSpec`. A `key` is a block's name or its id. A block that
    does not fit stays in the chain with a fault, which `check` raises.
    """

    input: InputSpec
    blocks: tuple[Block, ...]
    classes: tuple[str, ...]
    labels: tuple[str, ...]  # what its data calls the classes, if they have been renamed since
    seed: int
    samples: str  # the bundled set to try it on
    note: str  # on the input, and so on the whole
    predicts: Kind | None  # None where nothing has said so, as in most imported models
    int8: Calibration | None
    trained_on: Seen = field(compare=False, repr=False)

    def __init__(
        self,
        input: Sequence[int] | InputSpec,
        blocks: Iterable[Layer | Block] = (),
        *,
        classes: Iterable[str] = (),
        labels: Iterable[str] = (),
        seed: int = 0,
        samples: str = "",
        note: str = "",
        predicts: Kind | None = None,
        int8: Calibration | None = None,
        trained_on: Seen = _NOTHING,
    ) -> None:
        if not isinstance(seed, int | np.integer) or seed < 0:
            raise StudioError(f"The seed must be a whole number, zero or more, not {seed!r}.")
        if predicts not in (None, *KINDS):
            raise StudioError(f"A network predicts {', '.join(KINDS)}; not {predicts!r:.60}.")
        seed = int(seed)
        spec = input if isinstance(input, InputSpec) else InputSpec.from_options({"shape": input})
        vars(self).update(
            input=spec,
            classes=tuple(map(str, classes)),
            labels=tuple(labels),
            seed=seed,
            samples=samples,
            note=note,
            predicts=predicts,
            int8=int8,
            trained_on=trained_on,
        )
        self._place(blocks, {})

    def _place(self, blocks: Iterable[Layer | Block], known: dict[int, Step]) -> None:
        placed = chain.assemble(blocks)
        steps = plan_chain(self.input.shape, placed, known, self.input.sample_rate)
        fitted = [
            b if steps[b.id] is known.get(b.id) else _with_fitted_weights(b, steps[b.id], self.seed)
            for b in placed
        ]
        vars(self).update(blocks=tuple(fitted), _steps=steps)

    @property
    def steps(self) -> dict[int, Step]:
        """Shape, counts and fault of the input and of each block, by id."""
        steps: dict[int, Step] = vars(self)["_steps"]
        return steps

    @cached_property
    def ids(self) -> tuple[int, ...]:
        """The input's id, then each block's."""
        return tuple(self.steps)

    @cached_property
    def ids_by_name(self) -> dict[str, int]:
        return {INPUT_NAME: INPUT} | {block.name: block.id for block in self.blocks}

    @cached_property
    def _blocks_by_id(self) -> dict[int, Block]:
        return {block.id: block for block in self.blocks}

    @cached_property
    def groups(self) -> list[Group]:
        """In the chain's order, each before the groups that it holds."""
        return groups_of(self.blocks)

    @cached_property
    def structure(self) -> object:
        """Equal for networks that differ only in their weights, names and notes."""
        return self.input, [(block.id, block.layer, block.inputs) for block in self.blocks]

    @cached_property
    def receptive_fields(self) -> dict[int, Shape | None]:
        """By id, how many input cells a cell of each block sees on each axis. None if unknown."""
        return receptive_fields(self.steps)

    @cached_property
    def task(self) -> Task:
        """What the output means, with its loss and metrics."""
        return Task.of(self)

    @cached_property
    def is_int8(self) -> bool:
        """Whether it computes in integers: it was calibrated, and no block has changed since."""
        if self.int8 is None or any(step.fault for step in self.steps.values()):
            return False
        return self.int8.checksum == checksum_of(self.input, self.blocks)

    @cached_property
    def int8_plan(self) -> Plan:
        from cnnstudio.core.int8.plan import Plan

        return Plan.of(self)

    def as_float(self) -> Network:
        """Without its calibration, so that it computes with its float weights."""
        return self if self.int8 is None else replace(self, int8=None)

    @property
    def parameters(self) -> int:
        """The number of trainable weights, including those of frozen blocks."""
        return sum(step.parameters for step in self.steps.values())

    @cached_property
    def is_untrained(self) -> bool:
        """Whether its weights are still the random ones that it began with, saved or not."""
        return all(
            block.weights.is_drawn
            or block.weights == Weights().fitted(self.steps[block.id].specs, (self.seed, block.id))
            for block in self.blocks
        )

    @property
    def macs(self) -> int:
        """Multiply-accumulates for one sample."""
        return sum(step.macs for step in self.steps.values())

    @property
    def output_shape(self) -> Shape | None:
        """The last block's shape for one sample, or None if it has no output."""
        return self.steps[self.ids[-1]].shape

    @property
    def class_names(self) -> tuple[str, ...]:
        """One name an output, numbers where none fit; empty unless the output is a vector."""
        shape = self.output_shape
        if shape is None or len(shape) != 1:
            return ()
        return self.classes if len(self.classes) == shape[0] else tuple(map(str, range(shape[0])))

    def id_of(self, key: Key) -> int:
        """The id of a block. The input is named "Input"."""
        block_id = self.ids_by_name.get(key) if isinstance(key, str) else key
        if block_id is None or block_id not in self.steps:
            known = ", ".join(self.ids_by_name)
            raise StudioError(f"There is no block {key!r}. The blocks are: {known}.")
        return block_id

    def name_of(self, block_id: int) -> str:
        """The name of the block with this id."""
        return INPUT_NAME if block_id == INPUT else self.block(block_id).name

    def note_of(self, key: Key) -> str:
        """The note on a block, or on the input."""
        return self.note if self.id_of(key) == INPUT else self.block(key).note

    def block(self, key: Key) -> Block:
        """A block, with its `name`, `layer`, `weights` and whether it is `frozen`."""
        if (block_id := self.id_of(key)) == INPUT:
            raise StudioError("The input is not a layer. Change it with with_input.")
        return self._blocks_by_id[block_id]

    def check(self) -> None:
        """Raise the first block's fault, if any block does not fit."""
        self.raise_first({i: step.fault for i, step in self.steps.items() if step.fault})

    def raise_first(self, faults: dict[int, Fault]) -> None:
        for block_id, fault in faults.items():
            raise StudioError(f"{self.name_of(block_id)}: {fault.message}")

    def as_batch(self, x: ArrayLike) -> Array:
        """One sample or several, as a read-only batch. Pixels are brought to the input's range."""
        return sealed(self._batched(x))

    def _batched(self, x: ArrayLike) -> Array:
        spec, values = (
            self.input,
            x if type(x) is np.ndarray and x.dtype.kind == "f" else _real_numbers(x),
        )
        if values.shape == spec.shape:
            return prepared_array(values[None], spec)
        if values.shape[1:] == spec.shape and len(values):
            return prepared_array(values, spec)
        if (batch := batch_of(values, spec.shape, spec.axes)) is None:
            raise StudioError(
                f"The network takes {shape_text(spec.shape)}, or a batch of those, but got "
                f"{shape_text(values.shape) or 'a single number'}."
            )
        return prepared_array(batch, spec)

    def trace(self, x: ArrayLike) -> Trace:
        """Every block's output, batch first."""
        # A copy, since some outputs are views of the input and the caller may reuse it.
        copy = self._batched(x).astype(np.float32)
        copy.setflags(False)  # type: ignore[call-arg]
        return whole_trace(self, copy)

    def traces(self, x: ArrayLike) -> Iterator[Trace]:
        """Traces of successive parts of a batch, each of a bounded size."""
        return traces_of(self, self.as_batch(x))

    def __call__(self, x: ArrayLike) -> Array:
        """The last block's output, batch first."""
        return np.concatenate([trace.output for trace in self.traces(x)])

    def insert(self, index: int, *items: Layer | Block) -> Network:
        """New blocks, or copies of blocks, placed after the first `index` blocks."""
        return replace(self, blocks=chain.inserted(self.blocks, index, items))

    def remove(self, *keys: Key) -> Network:
        """The network without these blocks."""
        return replace(self, blocks=chain.removed(self.blocks, {self.block(k).id for k in keys}))

    def cut_after(self, key: Key) -> Network:
        """The blocks up to and including this one."""
        return replace(self, blocks=self.blocks[: self.ids.index(self.id_of(key))])

    def move(self, keys: Key | Iterable[Key], index: int) -> Network:
        """The blocks moved into the gap that now has `index` blocks before it."""
        return replace(self, blocks=chain.moved(self.blocks, self._block_ids(keys), index))

    def repeat(self, keys: Key | Iterable[Key], times: int) -> Network:
        """The run from the first to the last of these blocks, then untrained copies of it."""
        return replace(self, blocks=chain.repeated(self.blocks, *self._run(keys), times))

    def group(self, keys: Key | Iterable[Key], name: str = "") -> Network:
        """A new group from the first to the last of these blocks, with any that it would cut."""
        return replace(self, blocks=grouped(self.blocks, *self._run(keys), name))

    def ungroup(self, path: GroupPath) -> Network:
        """Without this group. Its blocks and the groups inside it stay."""
        return replace(self, blocks=ungrouped(self.blocks, tuple(path)))

    def rename_group(self, path: GroupPath, name: str) -> Network:
        """The network with another name for the group at this path."""
        return replace(self, blocks=renamed(self.blocks, tuple(path), name))

    def _block_ids(self, keys: Key | Iterable[Key]) -> set[int]:
        return {self.block(k).id for k in ([keys] if isinstance(keys, Key) else keys)}

    def _run(self, keys: Key | Iterable[Key]) -> tuple[int, int]:
        """Where the run that holds these blocks starts and stops."""
        ids = self._block_ids(keys)
        if not (places := [i for i, block in enumerate(self.blocks) if block.id in ids]):
            raise StudioError("Choose at least one block.")
        return places[0], places[-1] + 1

    def rename(self, key: Key, name: str) -> Network:
        """The network with another name for a block."""
        return self.with_block(key, name=name.strip())

    def wire(self, key: Key, *sources: Key) -> Network:
        """The block reading these earlier blocks, in this order."""
        inputs = [self.id_of(source) for source in sources]
        previous = self.ids[self.ids.index(self.block(key).id) - 1]
        if previous in inputs:
            inputs[inputs.index(previous)] = PREVIOUS
        return self.with_block(key, inputs=tuple(inputs) or (PREVIOUS,))

    def with_options(self, key: Key, /, **options: Any) -> Network:
        """The network with some of a block's options changed. Weights that still fit are kept."""
        return self.with_block(key, layer=self.block(key).layer.with_options(**options))

    def with_weights(self, key: Key, /, **arrays: ArrayLike) -> Network:
        """The network with some of a block's weights replaced by arrays of the same shapes."""
        block = self.block(key)
        copies = {name: np.array(values, np.float32) for name, values in arrays.items()}
        for name, values in copies.items():
            if block.weights.shapes.get(name) != values.shape:
                held = ", ".join(f"{n} ({shape_text(s)})" for n, s in block.weights.shapes.items())
                raise StudioError(
                    f"{block.name} has no weight {name!r} of shape {shape_text(values.shape)}. "
                    f"Its weights: {held or 'none'}."
                )
        return self.with_block(key, weights=Weights(block.weights.arrays | copies))

    def with_input(self, **options: Any) -> Network:
        """The network with some fields of its `InputSpec` changed."""
        return replace(self, input=self.input.with_options(**options))

    def with_task(self, predicts: Kind, classes: Iterable[str] | None = None) -> Network:
        """The network with this meaning for its output, and perhaps other names for it."""
        names = self.classes if classes is None else tuple(classes)
        if (predicts, names) == (self.predicts, self.classes):
            return self
        labels = self.labels or self.classes
        is_renamed = len(names) == len(labels) and {*names} != {*labels}
        return replace(self, predicts=predicts, classes=names, labels=labels if is_renamed else ())

    def with_note(self, key: Key, text: str) -> Network:
        """The network with this note on a block, or on the input."""
        if self.id_of(key) == INPUT:
            return replace(self, note=text.strip())
        return self.with_block(key, note=text.strip())

    def with_block(self, key: Key, **fields: Any) -> Network:
        changed = replace(self.block(key), **fields)
        # Dragging a slider comes here at every frame, so the other blocks' steps are passed on.
        edited = object.__new__(type(self))
        vars(edited).update({name: getattr(self, name) for name in self.__dataclass_fields__})
        known = {i: step for i, step in self.steps.items() if i != changed.id}
        edited._place([changed if b.id == changed.id else b for b in self.blocks], known)
        return edited

    def apply_fix(self, key: Key, fix: Fix) -> Network:
        """The network with a block mended by the `fix` of that block's fault."""
        block, network = self.block(key), self
        if fix.source is not None:
            network = network.with_block(key, inputs=(*block.inputs, fix.source))
        if fix.replace is not None:
            network = network.with_block(key, layer=fix.replace)
        if fix.insert is not None:
            index = self.ids.index(block.id) - 1
            network = network.insert(index, fix.insert)
            # The new block takes over the arc, if the faulty one was fed by an arc.
            network = network.with_block(network.blocks[index].id, inputs=block.inputs[:1])
            network = network.with_block(key, inputs=(PREVIOUS, *block.inputs[1:]))
        return network


def _real_numbers(x: ArrayLike) -> Array:
    try:
        if (values := np.asarray(x)).dtype.kind in "fiub":
            return values
    except ValueError:  # rows of unequal length
        pass
    raise StudioError("The input must be an array of real numbers. For a file, use read_input.")


def _with_fitted_weights(block: Block, step: Step, seed: int) -> Block:
    if step.layer is not None and step.layer is not block.layer:
        block = replace(block, layer=step.layer)
    # A block that does not fit keeps its weights untouched, for when it fits again.
    weights = block.weights.fitted(step.specs, (seed, block.id)) if step.shape else block.weights
    return block if weights is block.weights else replace(block, weights=weights)
