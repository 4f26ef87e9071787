"""Checks of `backward`, `gradients` and `training` against finite differences."""

from collections.abc import Callable
from functools import partial

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.layer import Layer, defines
from cnnstudio.testing.case import (
    BATCH,
    Case,
    ContractError,
    alike,
    all_read_only,
    read_only,
    require_shape,
    transposed,
)

Values = dict[int | str, Array]  # inputs by position, weights by name

# Small steps keep clear of kinks; large ones rise above the noise of a float32 kernel.
_STEPS = (1e-6, 1e-4, 1e-5, 1e-3, 1e-2)
_DIRECTIONS = 4


def check_gradients(case: Case) -> None:
    _compare(case, training=False)


def check_training(case: Case) -> None:
    if not defines(case.layer, "training"):
        return
    x, weights = case.packed(case.inputs), all_read_only(case.weights)
    match case.layer.training(np.random.default_rng(2), x, **weights):
        case (Layer() as stand_in, dict() as updates):
            y = stand_in.forward(x, **weights)
        case _:
            raise ContractError("Make training return a layer and a dict, such as `self, {}`.")
    require_shape(y, (BATCH, *(case.step.shape or ())), "The stand-in's output")
    for name, values in updates.items():
        if name not in case.step.specs or case.step.specs[name].trainable:
            raise ContractError(f"training updates {name!r}. Declare it with trainable=False.")
        require_shape(values, weights[name].shape, f"The new value of {name!r}")
    if not alike(_run(case, _values(case), True)[1], y):
        raise ContractError("training is not repeatable. Draw random numbers only from its rng.")
    if defines(case.layer, "backward") and not defines(stand_in, "backward"):
        raise ContractError(
            "Gradients would stop in training. Give the stand-in a backward method."
        )
    if not case.layer.mixes_batch:
        _check_samples_stay_apart(case, y, updates)
    _compare(case, training=True)


def _check_samples_stay_apart(case: Case, y: Array, updates: dict[str, Array]) -> None:
    others_changed = {i: np.concatenate([x[:1], 1 - x[1:]]) for i, x in enumerate(case.inputs)}
    if updates or not alike(_run(case, _values(case) | others_changed, True)[1][:1], y[:1]):
        raise ContractError(
            "In training, a sample sways others or the stored weights. Remove mixes_batch=False."
        )


def _values(case: Case) -> Values:
    return dict([*enumerate(case.inputs), *case.weights.items()])


def _run(case: Case, values: Values, training: bool) -> tuple[Layer, Array]:
    x = case.packed(tuple(values[i] for i in range(len(case.inputs))))
    weights = {name: read_only(values[name]) for name in case.weights}
    layer = case.layer
    if training:
        layer, _ = layer.training(np.random.default_rng(2), x, **weights)
    return layer, np.asarray(layer.forward(x, **weights))


def _analytic(case: Case, layer: Layer, dy: Array, y: Array, inputs: tuple[Array, ...]) -> Values:
    arguments = (read_only(dy), case.packed(inputs), read_only(y))
    weights = all_read_only(case.weights)
    analytic: Values = {}
    if defines(layer, "backward"):
        dx = layer.backward(*arguments, **weights)
        each = dx if case.layer.many else (dx,)
        if not isinstance(each, tuple | list) or len(each) != len(inputs):
            raise ContractError("Make backward return a tuple with one gradient for each input.")
        for i, x in enumerate(inputs):
            require_shape(each[i], x.shape, "The result of backward")
            analytic[i] = each[i]
    given = layer.gradients(*arguments, **weights)
    trainable = [name for name, spec in case.step.specs.items() if spec.trainable]
    if not isinstance(given, dict) or set(given) != set(trainable):
        raise ContractError(
            f"Make gradients return a dict with exactly the trainable weights, {trainable}. "
            "Declare a weight that is not learned with trainable=False."
        )
    for name in trainable:
        require_shape(given[name], weights[name].shape, f"The gradient of {name!r}")
        analytic[name] = given[name]
    return analytic


def _compare(case: Case, training: bool) -> None:
    layer, y = _run(case, _values(case), training)
    y = y.astype(np.float32)
    rng = np.random.default_rng(3)
    dy = rng.standard_normal(y.shape, np.float32)
    analytic = _analytic(case, layer, dy, y, case.inputs)
    turned = _analytic(case, layer, transposed(dy), transposed(y), (*map(transposed, case.inputs),))
    precise = {key: values.astype(float) for key, values in _values(case).items()}

    def loss(key: int | str, move: Array) -> float:
        return float((_run(case, precise | {key: precise[key] + move}, training)[1] * dy).sum())

    for key, gradient in analytic.items():
        what = f"gradients[{key!r}]" if isinstance(key, str) else "backward"
        if not np.isfinite(gradient).all():
            raise ContractError(f"{what} gives NaN or infinity. Guard its divisions.")
        if mismatch := _mismatch(partial(loss, key), gradient, rng):
            raise ContractError(
                f"{what} gives a slope of {mismatch[0]:.4g} where finite differences of forward "
                f"give {mismatch[1]:.4g}. Make it the derivative of (dy * forward(x)).sum()."
            )
        if not alike(turned[key], gradient):
            raise ContractError(
                f"{what} depends on the order in memory, but its arguments may be transposed "
                "views. Do not write through a reshape or ravel of np.zeros_like(x)."
            )


def _mismatch(
    loss: Callable[[Array], float], gradient: Array, rng: np.random.Generator
) -> tuple[float, float] | None:
    """An analytic and a numerical slope, if they differ in more than one random direction."""
    tolerance = 0.005 * float(np.linalg.norm(gradient.astype(float))) + 1e-4
    wrong = []
    for _ in range(_DIRECTIONS):
        direction = rng.choice([-1, 1], gradient.shape) * rng.uniform(0.5, 1.5, gradient.shape)
        analytic, slopes = float((gradient * direction).sum()), []
        for h in _STEPS:
            slopes.append((loss(h * direction) - loss(-h * direction)) / (2 * h))
            if abs(slopes[-1] - analytic) <= tolerance:
                break
        else:
            # A staircase has no slope to compare with: its gradient is the author's estimate.
            if slopes[0] == 0 and loss(direction) != loss(-direction):
                return None
            wrong.append((analytic, slopes[1]))
    return wrong[0] if len(wrong) > 1 else None
