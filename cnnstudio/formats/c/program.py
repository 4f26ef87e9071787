"""A network as the list of C functions that compute it."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from cnnstudio.core.int8.fixed_point import EVERY_INTEGER, Grid
from cnnstudio.core.int8.plan import Plan
from cnnstudio.core.int8.stages import Average, Mean, Move, Product, Stage, Sum, Table, Weighted
from cnnstudio.core.network import Network
from cnnstudio.core.onnx_operators import Value
from cnnstudio.core.operators.nodes import VIEWS, Node
from cnnstudio.core.operators.spectrum import SPECTRUM
from cnnstudio.core.recorder import record
from cnnstudio.formats.c import integers
from cnnstudio.formats.c.call import Call, Integers, integers_like
from cnnstudio.formats.c.convolution import Convolution, can_pool
from cnnstudio.formats.c.data_movement import MOVES
from cnnstudio.formats.c.dense import dense, is_dense
from cnnstudio.formats.c.depthwise import depthwise, is_depthwise
from cnnstudio.formats.c.elementwise import FORMULAS, elementwise, is_literal
from cnnstudio.formats.c.kernels import plain
from cnnstudio.formats.c.pooling import POOLS, pooling
from cnnstudio.formats.c.simplifying import ROUNDING, STAGE, Simplified, has_weights
from cnnstudio.formats.c.spectrum import spectrum
from cnnstudio.formats.c.transposed import transposed
from cnnstudio.formats.c.weighted import FloatLinear, Int8Linear, Linear

Run = list[Node]  # one operator, or several elementwise ones of a block


class Program:
    """Floats lie channel after channel, and integers position after position (channels last)."""

    def __init__(self, network: Network, plan: Plan | None) -> None:
        self.recording = record(network, "C")
        self._simplified = simplified = Simplified(self.recording, plan)
        self.array_of = simplified.array_of
        self.calls: list[Call] = []
        # An array that is on a grid may be needed as floats, and as integers in two orders.
        self._grids: dict[Value, Grid] = {}
        self._unrounded: dict[Value, Value] = {}
        self._integers: dict[Value, list[Integers]] = defaultdict(list)
        self._dequantised: set[Value] = set()
        runs = list(self._runs(simplified.nodes))
        self._readers = {value: run for run in runs for node in run for value in node.operands}
        self._fused: set[Node] = set()
        for run in runs:
            if run[0] in self._fused:
                continue
            if run[0].kind == ROUNDING:
                self._grids[run[0].output] = run[0].settings["grid"]
                self._unrounded[run[0].output] = run[0].operands[0]
            elif run[0].kind == STAGE:
                self._add_stage(run[0])
            else:
                self._add_floats(run)
        self.input, self.output = self.recording.input, self._as_floats(simplified.output)
        self.constants = list({v: 0 for call in self.calls for v in call.reads if v.fixed})

    def _runs(self, nodes: list[Node]) -> Iterator[Run]:
        """x · sigmoid(x) is one loop, and needs no room for the sigmoid."""
        for _, group in groupby(
            nodes, lambda n: (n.output.block, n.output.shape) if n.kind in FORMULAS else n
        ):
            run = list(group)
            if all(self._is_read_only_by(node.output, run) for node in run[:-1]):
                yield run
            else:
                yield from ([node] for node in run)

    def _is_read_only_by(self, value: Value, run: Run) -> bool:
        inside = Counter(each for node in run for each in node.operands)
        return inside[value] == self._simplified.readers[value]

    def _sole_reader(self, value: Value) -> Run:
        run = self._readers.get(value, [])
        return run if self._is_read_only_by(value, run) else []

    def _add_floats(self, run: Run) -> None:
        for value in (value for node in run for value in node.operands):
            self._as_floats(value)
        node, output = run[0], run[-1].output
        blocks = tuple({self._simplified.folded.get(output, output.block): 0, output.block: 0})
        if has_weights(node):
            activation = self._sole_reader(output)
            if not _is_activation(activation, output):
                activation = []
            self._fused.update(activation)
            blocks = tuple(dict.fromkeys([*blocks, *(n.output.block for n in activation)]))
            layer = FloatLinear.of(node, activation, blocks, self.array_of)
            after = next(iter(self._sole_reader(layer.y)), None)
            self._add_layer(layer, after, after)
        elif node.kind in FORMULAS:
            self.calls.append(elementwise(run))
        elif node.kind == SPECTRUM:
            self.calls.append(spectrum(node))
        elif node.kind in POOLS:
            self.calls.append(pooling(node, node.operands[0], output, blocks))
        else:
            self.calls.append(
                _view(node.operands[0], output) if node.kind in VIEWS else plain(node)
            )

    def _add_layer(self, layer: Linear, after: Node | None, pool: Node | None) -> None:
        """`after` alone reads the layer's output, and `pool` is the operator that it is."""
        if layer.is_transposed:
            self.calls.append(transposed(layer))
        elif is_dense(layer):
            self.calls.append(dense(layer))
        elif is_depthwise(layer):
            self.calls.append(depthwise(layer))
        elif after and pool and can_pool(layer, pool):
            self._fused.add(after)
            y, blocks = after.output, (*layer.blocks, after.output.block)
            if isinstance(layer, Int8Linear):
                y = self._new_integers(y, layer.stage.grid)
            self.calls.append(Convolution(replace(layer, y=y, blocks=blocks), pool).call)
        else:
            self.calls.append(Convolution(layer).call)

    def _add_stage(self, node: Node) -> None:
        stage: Stage = node.settings["stage"]
        source, output = node.operands[0], node.output
        kinds = (each.kind for form in stage.forms.values() for each in form.nodes)
        operators = ", ".join(dict.fromkeys(kinds))
        if isinstance(stage, Move):
            self._add_moves(node, stage)
        elif isinstance(stage, Table):
            x = self._as_integers(source)
            y = self._new_integers(output, stage.grid, x.channels)
            self.calls.append(integers.lookup(x, y, operators, lambda: stage.table))
        elif isinstance(stage, Weighted):
            x = self._as_integers(source, source.shape[1] if stage.window else None)
            layer = Int8Linear.of(stage, operators, x, self._new_integers(output, stage.grid))
            after = next(iter(self._sole_reader(output)), None)
            self._add_layer(layer, after, after and _plain_pool(after))
        else:
            xs = [self._as_integers(value, value.shape[1]) for value in node.operands]
            y = self._new_integers(output, stage.grid)
            if isinstance(stage, Sum | Product):
                self.calls.append(integers.merge(stage, xs, y, operators))
            elif isinstance(stage, Mean):
                self.calls.append(integers.mean(stage, xs[0], y, operators))
            elif isinstance(stage, Average):
                pool, zero = stage.form.nodes[0], stage.grid.zero
                self.calls.append(pooling(pool, xs[0], y, stage.blocks, zero, stage.limits))

    def _add_moves(self, whole: Node, stage: Move) -> None:
        grid, block = stage.grid, whole.output.block
        regridded = {x: self._regridded(x, grid, block) for x in whole.operands}
        for node in whole.settings["nodes"]:
            sources = [regridded.get(value, value) for value in node.operands]
            if node.kind in VIEWS:
                self._add_view(sources[0], node.output)
                continue
            is_plain = node.kind not in (*MOVES, *POOLS) or node.output.shape[0] != 0
            xs = [x if x.fixed else self._as_maps(x, is_plain) for x in sources]
            y = self._new_integers(node.output, grid, 1 if is_plain else None)
            if node.kind in POOLS:
                self.calls.append(pooling(node, xs[0], y, (block,)))
                continue
            settings = dict(node.settings)
            if "value" in settings:
                settings["value"] = int(grid.integers(settings["value"]))
            self.calls.append(plain(Node(node.kind, tuple(xs), {}, y, settings)))
        last = whole.settings["last"]
        self._add_view(regridded.get(last, last), whole.output)

    def _regridded(self, value: Value, grid: Grid, block: int) -> Value:
        if (own := self._grids[value]) == grid:
            return value
        x, result = self._as_integers(value), replace(value, block=block)
        y = self._new_integers(result, grid, x.channels)
        answers = grid.integers(own.real(EVERY_INTEGER))
        self.calls.append(integers.lookup(x, y, "Requantise", lambda: answers))
        return result

    def _add_view(self, source: Value, output: Value) -> None:
        x = self._as_integers(source)
        self.calls.append(_view(x, self._new_integers(output, self._grids[source], x.channels)))

    def _new_integers(self, value: Value, grid: Grid, channels: int | None = None) -> Integers:
        self._grids[value] = grid
        self._integers[value].append(integers_like(value, channels or value.shape[1]))
        return self._integers[value][-1]

    def _as_maps(self, value: Value, is_plain: bool) -> Integers:
        """In an order that its axes can index, which that of a reshaped array may not be."""
        if not is_plain and self._as_integers(value).channels == value.shape[1]:
            return self._as_integers(value)
        return self._as_integers(value, 1)

    def _as_integers(self, value: Value, channels: int | None = None) -> Integers:
        """With that many channels side by side, or else as it lies."""
        known, grid = self._integers[value], self._grids[value]
        wanted = channels and integers_like(value, channels).channels
        for each in known:
            if wanted in (None, each.channels):
                return each
        source = self._unrounded[value] if not known else known[0]
        if known and wanted != 1 and known[0].channels != 1:
            source = self._as_integers(value, 1)
        self.calls.append(
            integers.conversion(source, self._new_integers(value, grid, wanted), grid)
        )
        return known[-1]

    def _as_floats(self, value: Value) -> Value:
        if value in self._grids and value not in self._dequantised:
            self._dequantised.add(value)
            x = self._as_integers(value)
            self.calls.append(integers.conversion(x, value, self._grids[value]))
        return value


def _view(x: Value, y: Value) -> Call:
    return Call((y.block,), "", {x: ""}, y)


def _is_activation(run: Sequence[Node], x: Value) -> bool:
    """Whether each of its outputs is a function of one cell of `x`."""
    inner = {x, *(node.output for node in run)}
    return all(
        node.kind in FORMULAS
        and node.output.shape == x.shape
        and all(value in inner or is_literal(value, node) for value in node.operands)
        for node in run
    )


def _plain_pool(node: Node) -> Node | None:
    """The operator of an int8 stage that pools and does nothing else."""
    if node.kind != STAGE:
        return None
    stage, nodes = node.settings["stage"], node.settings["nodes"]
    is_plain = len(stage.blocks) == len(nodes) == 1 and stage.inputs == (stage.grid,)
    return nodes[0] if is_plain and nodes[0].kind in POOLS else None
