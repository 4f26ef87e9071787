"""A test case, which is one layer on one input, and the helpers that the checks share."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.layer import Layer
from cnnstudio.core.plan import Step

# Differs from every size that is tried, so that a mixed-up axis shows.
BATCH = 5


class ContractError(Exception):
    """The layer breaks its contract. The message says what to change."""


@dataclass(frozen=True)
class Case:
    layer: Layer
    step: Step
    inputs: tuple[Array, ...]
    weights: dict[str, Array]
    varied: bool  # whether an option differs from what the author gave

    @classmethod
    def drawn(cls, layer: Layer, shapes: list[Shape], step: Step, varied: bool) -> "Case":
        rng = np.random.default_rng(0)
        inputs = tuple(rng.standard_normal((BATCH, *shape), np.float32) for shape in shapes)
        weights = {name: spec.draw(rng) for name, spec in step.specs.items()}
        for name, spec in step.specs.items():
            if not isinstance(spec.init, str):  # zeros and ones would hide a forgotten factor
                weights[name] += rng.uniform(0.1, 0.4, spec.shape)
        return cls(layer, step, inputs, weights, varied)

    def packed(self, inputs: tuple[Array, ...]) -> Any:
        """The inputs as the layer's methods take them."""
        views = tuple(map(read_only, inputs))
        return views if self.layer.many else views[0]

    def forward(self, inputs: tuple[Array, ...]) -> Array:
        return np.array(self.layer.forward(self.packed(inputs), **all_read_only(self.weights)))


def read_only(values: Array) -> Array:
    view = np.asarray(values).view()
    view.flags.writeable = False
    return view


def all_read_only(arrays: dict[str, Array]) -> dict[str, Array]:
    return {name: read_only(values) for name, values in arrays.items()}


def transposed(values: Array) -> Array:
    """The same values with the opposite order in memory."""
    return np.array(values, order="F")


def alike(a: Array, b: Array) -> bool:
    """Equal but for float32's rounding."""
    return a.shape == b.shape and np.allclose(a, b, 1e-3, 1e-4 * max(1, float(np.abs(b).max())))


def require_shape(values: Any, shape: Shape, what: str) -> None:
    if not isinstance(values, np.ndarray | np.generic) or values.shape != shape:
        found = shape_text(values.shape) if hasattr(values, "shape") else type(values).__name__
        raise ContractError(
            f"{what} is {found or 'one number'}. Return an array of shape {shape_text(shape)}."
        )
