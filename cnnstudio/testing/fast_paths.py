"""The check that a layer's fast paths give what its plain methods give."""

from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, with_batch_last
from cnnstudio.core.forward import batch_shape
from cnnstudio.core.layer import FAST_PATHS, InParts, Layer, defines
from cnnstudio.learn.shards import in_lockstep
from cnnstudio.testing.case import (
    BATCH,
    Case,
    ContractError,
    alike,
    all_read_only,
    read_only,
    transposed,
)


def check_fast_paths(case: Case) -> None:
    """For a batch and for one sample, in each memory order, and in the training stand-in too."""
    weights = all_read_only(case.weights)
    for count in (None, 1):
        for order in (np.ascontiguousarray, with_batch_last, transposed):
            inputs = tuple(order(x[:count]) for x in case.inputs)
            x, other = case.packed(inputs), case.packed(tuple(1 - each for each in inputs))
            _compare(case.layer, [x, other], weights)
            if defines(case.layer, "training"):
                stand_in, _ = case.layer.training(np.random.default_rng(2), x, **weights)
                _compare(stand_in, [x], weights)
    if defines(case.layer, "training_in_parts"):
        _compare_parts(case, weights)


def _compare_parts(case: Case, weights: dict[str, Array]) -> None:
    def step(part: slice, is_plain: bool = False, seed: int = 2) -> InParts[list[Any]]:
        x = case.packed(tuple(each[part] for each in case.inputs))
        # The base class's methods call the plain ones.
        begin = (Layer if is_plain else type(case.layer)).training_in_parts
        layer, stored = yield from begin(case.layer, np.random.default_rng(seed), x, **weights)
        y = read_only(np.array(layer.forward(x, **weights), np.float32))
        dy = np.random.default_rng(3).standard_normal((BATCH, *y.shape[1:]), np.float32)[part]
        dx, found = yield from layer.backward_in_parts(read_only(dy), x, y, **weights)
        return [[y, *(() if dx is None else dx if case.layer.many else [dx])], found, stored]

    whole, other = (in_lockstep([step(slice(None), True, seed)])[0] for seed in (2, 4))
    first, second = in_lockstep([step(slice(1)), step(slice(1, None))])
    maps = [np.concatenate(pair) for pair in zip(first[0], second[0], strict=True)]
    gradients = {name: values + second[1][name] for name, values in first[1].items()}
    is_random = not _same(other, whole)  # each part then draws numbers of its own
    if not (is_random or _same([maps, gradients, first[2]], whole)):
        raise ContractError(
            "training_in_parts and its stand-in give another result for a batch in two parts than "
            "training does for the whole. Yield every sum over the batch."
        )


def _compare(layer: Layer, batches: list[Any], weights: dict[str, Array]) -> None:
    for plain, fast in FAST_PATHS.items():
        if not defines(layer, fast):
            continue
        # One function serves all batches, and its earlier results must outlast the later calls.
        run, results = getattr(layer, fast)(batch_shape(batches[0]), **weights), []
        for x in batches:
            y = read_only(np.array(layer.forward(x, **weights), np.float32))
            dy = read_only(np.random.default_rng(3).standard_normal(y.shape, np.float32))
            arguments = (x,) if plain == "forward" else (dy, x, y)
            results.append((getattr(layer, plain)(*arguments, **weights), run(*arguments), len(y)))
        for expected, found, count in results:
            if not _same(found, expected):
                raise ContractError(
                    f"{fast} gives another result than {plain} for a batch of {count}. Make the "
                    "two agree, and return a new array at each call."
                )


def _same(found: Any, expected: Any) -> bool:
    if isinstance(expected, dict):
        is_like = isinstance(found, dict) and found.keys() == expected.keys()
        return is_like and all(_same(found[name], expected[name]) for name in expected)
    if isinstance(expected, tuple | list):
        is_like = isinstance(found, tuple | list) and len(found) == len(expected)
        return is_like and all(map(_same, found, expected))
    if expected is None or found is None:
        return found is expected
    return isinstance(found, np.ndarray | np.generic) and alike(np.asarray(found), expected)
