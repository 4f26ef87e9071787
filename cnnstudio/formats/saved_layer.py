"""A layer as plain values, and back."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from cnnstudio.core.arrays import Array, Shape
from cnnstudio.core.errors import PLUGIN_FAILURES, ShapeError, StudioError, describe
from cnnstudio.core.layer import Layer
from cnnstudio.registry.catalogue import catalogue


@dataclass(frozen=True)
class SavedLayer:
    id: str
    version: int
    distribution: str
    options: str  # as JSON, so that the value can be hashed and compared

    @classmethod
    def of(cls, layer: Layer) -> "SavedLayer":
        if isinstance(layer, Placeholder):
            return layer.saved
        if not layer.id:
            raise StudioError(
                f"{type(layer).__name__} has no id, so it cannot be saved. Declare it as "
                f'class {type(layer).__name__}(Layer, id="yourname.something").'
            )
        distribution = catalogue().distributions.get(layer.id, "")
        return cls(layer.id, layer.version, distribution, json.dumps(layer.option_values()))

    def restore(
        self, weights: dict[str, Array], layers: Mapping[str, type[Layer]], inputs: int
    ) -> tuple[Layer, dict[str, Array]]:
        """The layer and its weights brought up to date, or a placeholder that keeps both."""
        package = f"the plugin {self.distribution}" if self.distribution else "its plugin"
        kind = layers.get(self.id)
        if kind is None:
            reason = f"The layer {self.id} needs {package}, which is not installed or is off."
        elif self.version > kind.version:
            reason = f"The layer {self.id} was saved by a newer version of {package}. Upgrade it."
        else:
            try:
                options, current = json.loads(self.options), dict(weights)
                if self.version < kind.version:
                    options, current = kind.upgrade(options, current, self.version)
                return kind.from_options(options), current
            except PLUGIN_FAILURES as error:
                cause = str(error) if isinstance(error, StudioError) else describe(error)
                reason = f"The layer {self.id} cannot take its saved options: {cause}"
        return self.placeholder(reason, inputs), weights

    def placeholder(self, reason: str, inputs: int, misfit: bool = False) -> "Placeholder":
        kind = _JoiningPlaceholder if inputs > 1 else Placeholder
        return kind(saved=self, reason=reason, misfit=misfit)


class Placeholder(Layer, category="Missing"):
    """Stands in for a layer that is not available. Its options and weights are kept."""

    saved: SavedLayer
    reason: str
    misfit: bool = False  # the layer is there, but its saved weights are not those that it needs

    def output_shape(self, shape: Any) -> Shape:
        raise ShapeError(self.reason)


class _JoiningPlaceholder(Placeholder, many=True):
    pass
