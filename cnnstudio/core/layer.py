"""The one class that a plugin author writes."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator
from functools import partial
from typing import TYPE_CHECKING, Any, ClassVar, TypeVar

import numpy as np

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.axis import Axis
from cnnstudio.core.options import Options
from cnnstudio.core.weights import Weight
from cnnstudio.core.window import Window

if TYPE_CHECKING:
    from cnnstudio.core.onnx_operators import Operators, Value

Forward = Callable[[Any], Array]
"""What `forward_for` returns: a function from the input to the output."""
Backward = Callable[[Array, Any, Array], Any]
"""What `backward_for` returns: a function from `dy, x, y` to the input's gradient."""
Gradients = Callable[[Array, Any, Array], dict[str, Array]]
"""What `gradients_for` returns: a function from `dy, x, y` to the weights' gradients."""
T = TypeVar("T")
InParts = Generator[Array, Array, T]
"""A method that yields sums over its part of a batch, and is sent those over the whole batch."""

# Each plain method, and the method that may do the same sooner.
FAST_PATHS = {"forward": "forward_for", "backward": "backward_for", "gradients": "gradients_for"}
_IN_PARTS = [
    ("training", "training_in_parts"),
    ("backward", "backward_in_parts"),
    ("gradients", "backward_in_parts"),
]


class Layer(Options):
    """A kind of block. Its fields are its options; it is frozen and holds no state.

    Arrays are float32 `(batch, channels, *space)` or `(batch, features)`, and read-only. Shapes
    omit the batch. With `many=True`, `x` and `shape` are tuples with one entry an input.
    """

    id: ClassVar[str] = ""
    category: ClassVar[str] = "Other"
    version: ClassVar[int] = 1
    many: ClassVar[bool] = False
    piecewise_linear: ClassVar[bool] = False
    mixes_batch: ClassVar[bool] = False

    def __init_subclass__(
        cls,
        id: str = "",
        category: str | None = None,
        version: int = 1,
        many: bool | None = None,
        piecewise_linear: bool | None = None,
        mixes_batch: bool | None = None,
    ) -> None:
        for name in inspect.get_annotations(cls):
            if hasattr(Layer, name):
                raise TypeError(
                    f"{cls.__name__} cannot have an option named {name!r}, because every layer "
                    "has a method or attribute of that name. Rename the option."
                )
        cls.id, cls.version = id, version
        if _comes_first(cls, "training", "mixes_batch"):
            cls.mixes_batch = True  # the safe answer, unless the layer gives another
        declared = {
            "category": category,
            "many": many,
            "piecewise_linear": piecewise_linear,
            "mixes_batch": mixes_batch,
        }
        for name, value in declared.items():
            if value is not None:
                setattr(cls, name, value)
        for plain, fast in [*FAST_PATHS.items(), *_IN_PARTS]:
            if _comes_first(cls, plain, fast):  # an inherited fast path would skip the new method
                setattr(cls, fast, getattr(Layer, fast))
        # A layer without an id is a base class or a training stand-in, and may hold arrays.
        super().__init_subclass__(checked=bool(id))

    def forward(self, x: Any, /, *_: Any, **weights: Any) -> Array:
        """The output for a batch."""
        raise NotImplementedError(f"{type(self).__name__} has no forward method.")

    def output_shape(self, shape: Any, /) -> Shape:
        """The output's shape, or `ShapeError` in the user's words."""
        return tuple(shape[0] if self.many else shape)

    def weights(self, shape: Any, /) -> dict[str, Weight]:
        """The weights that the layer needs for this input. Allocates nothing."""
        return {}

    def backward(self, dy: Any, x: Any, y: Any, /, *_: Any, **weights: Any) -> Any:
        """The input's gradient. Without this method, gradients stop here."""
        return None

    def gradients(self, dy: Any, x: Any, y: Any, /, *_: Any, **weights: Any) -> dict[str, Array]:
        """Each trainable weight's gradient, summed over the batch."""
        return {}

    def forward_for(self, shape: Any, /, *_: Any, **weights: Any) -> Forward:
        """A fast path: `forward` for batches of `shape`, which here includes the batch."""
        return partial(self.forward, **weights)

    def backward_for(self, shape: Any, /, *_: Any, **weights: Any) -> Backward:
        """A fast path: `backward` for batches of `shape`, as a function of `dy, x, y`."""
        return partial(self.backward, **weights)

    def gradients_for(self, shape: Any, /, *_: Any, **weights: Any) -> Gradients:
        """A fast path: `gradients` for batches of `shape`, as a function of `dy, x, y`."""
        return partial(self.gradients, **weights)

    def training(
        self, rng: np.random.Generator, x: Any, /, *_: Any, **weights: Any
    ) -> tuple[Layer, dict[str, Array]]:
        """The layer that stands in for one training step, and new values of stored weights."""
        return self, {}

    def training_in_parts(
        self, rng: np.random.Generator, x: Any, /, *_: Any, **weights: Any
    ) -> InParts[tuple[Layer, dict[str, Array]]]:
        """`training` for a part of a batch, so that a layer that mixes it can use several cores."""
        yield from ()
        return self.training(rng, x, **weights)

    def backward_in_parts(
        self, dy: Any, x: Any, y: Any, /, *_: Any, **weights: Any
    ) -> InParts[tuple[Any, dict[str, Array]]]:
        """For the stand-in that `training_in_parts` gives: its `backward` and its `gradients`."""
        yield from ()
        return self.backward(dy, x, y, **weights), self.gradients(dy, x, y, **weights)

    def window(self, shape: Any, /) -> Window | None:
        """What one output cell reads, or None if that is unknown."""
        return None

    def transposed_window(self, shape: Any, /) -> Window | None:
        """For a layer without a `window`: the output cells that one input cell adds to."""
        return None

    def at_sample_rate(self, rate: float, /) -> Layer:
        """The layer for a signal of this many samples a second. The network keeps it so."""
        return self

    def labelled_axes(self, shape: Any, /) -> tuple[Axis, ...]:
        """What the output's positions stand for, with one `Axis` for each axis of its space."""
        return ()

    def macs(self, shape: Any, /) -> int:
        """Multiply-accumulates for one sample."""
        return 0

    def formula(self, shape: Any, /) -> str:
        """One line that says what the layer computes, for the inspector."""
        return ""

    def export(self, op: Operators, x: Any, /, *_: Any, **weights: Any) -> Value | None:
        """The layer as ONNX operators, recorded on `op`."""
        return None

    @classmethod
    def upgrade(
        cls, options: dict[str, Any], weights: dict[str, Array], version: int
    ) -> tuple[dict[str, Any], dict[str, Array]]:
        """Options and weights that an older `version` of the layer saved, brought up to date."""
        return options, weights


def _comes_first(kind: type, name: str, other: str) -> bool:
    """Whether a class overrides `name` further down its inheritance than it does `other`."""
    return other not in next(vars(c) for c in kind.__mro__ if {name, other} & vars(c).keys())


def defines(layer: Layer, method: str) -> bool:
    """Whether the layer has a method of its own in place of the default."""
    return getattr(type(layer), method) is not getattr(Layer, method)


def summary_of(layer: type) -> str:
    """The first paragraph of a layer's docstring, on one line."""
    text = inspect.cleandoc(layer.__doc__ or "")
    # A dataclass without a docstring gets its own signature as one.
    return "" if text.startswith(f"{layer.__name__}(") else " ".join(text.split("\n\n")[0].split())
