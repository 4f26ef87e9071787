"""A layer as plain values, and back; and a network kept in step with the plugins."""

import json
from collections.abc import Container, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.block import Block
from cnnstudio.core.errors import PLUGIN_FAILURES, PLUGIN_OF, ShapeError, StudioError, describe
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.weights import Weights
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
        distribution = PLUGIN_OF.get(type(layer)) or catalogue().distributions.get(layer.id, "")
        return cls(layer.id, layer.version, distribution, json.dumps(layer.option_values()))

    def restore(
        self, weights: dict[str, Array], layers: Mapping[str, type[Layer]], inputs: int
    ) -> tuple[Layer, dict[str, Array]]:
        """The layer and its weights brought up to date, or a placeholder that keeps both."""
        package = f"the plugin {self.distribution}" if self.distribution else "its plugin"
        kind = layers.get(self.id)
        if kind is None:
            reason = f"The layer {self.id} needs {package}, which is not installed or is off."
            for plugin in catalogue().plugins:
                if plugin.name == self.distribution and plugin.error:
                    reason = f"The plugin {plugin.name} does not load. {plugin.error}"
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


def holding_weights(network: Network, given: Sequence[Block], held: Container[int]) -> Network:
    """A network draws new weights where the given ones do not fit, which would lose them.

    Each block in `held` to which that happened becomes a placeholder that keeps its own.
    """
    blocks = list(given)
    for index, block in enumerate(given):
        needed = network.blocks[index].weights.shapes
        if block.id in held and needed != block.weights.shapes:
            reason = (
                f"The saved weights ({_listed(block.weights.shapes)}) are not those that the "
                f"layer {block.layer.id} needs ({_listed(needed)})."
            )
            layer = SavedLayer.of(block.layer).placeholder(reason, len(block.inputs), misfit=True)
            blocks[index] = replace(block, layer=layer)
            network = replace(network, blocks=tuple(blocks))
    return network


def relinked(network: Network) -> Network:
    """Every block with the layer that the catalogue now has for it, or with a placeholder."""
    found = catalogue()
    authored = {plugin.name for plugin in found.plugins if plugin.origin == "editable"}
    editable = {id for id, plugin in found.distributions.items() if plugin in authored}
    blocks = [_relinked_block(block, found.layers, editable) for block in network.blocks]
    if _have_same_layers(blocks, network.blocks):
        return network
    # An author's change is an edit like any other: from there on, weights keep what still fits.
    held = set()
    for old, new in zip(network.blocks, blocks, strict=True):
        if new.layer.id in editable and new is not old:
            break
        was_misfit = isinstance(old.layer, Placeholder) and old.layer.misfit
        if old.weights or was_misfit or network.steps[old.id].shape:
            held.add(old.id)
    result = holding_weights(replace(network, blocks=tuple(blocks)), blocks, held)
    return network if _have_same_layers(result.blocks, network.blocks) else result


def _relinked_block(
    block: Block, layers: Mapping[str, type[Layer]], editable: Container[str]
) -> Block:
    is_unsaveable = not block.layer.id and not isinstance(block.layer, Placeholder)
    if is_unsaveable or layers.get(block.layer.id) is type(block.layer):
        return block
    saved = SavedLayer.of(block.layer)
    if saved.id in editable and saved.version == (kind := layers[saved.id]).version:
        options = {k: v for k, v in json.loads(saved.options).items() if k in kind.options}
        saved = replace(saved, options=json.dumps(options))
    before = block.weights.arrays
    layer, after = saved.restore(before, layers, len(block.inputs))
    # The same Weights also remember values that an edit set aside.
    is_same = after.keys() == before.keys() and all(after[name] is before[name] for name in after)
    return replace(block, layer=layer, weights=block.weights if is_same else Weights(after))


def _have_same_layers(these: Sequence[Block], those: Sequence[Block]) -> bool:
    return [block.layer for block in these] == [block.layer for block in those]


def _listed(shapes: Mapping[str, Shape]) -> str:
    return ", ".join(f"{name} {shape_text(shape)}" for name, shape in shapes.items()) or "none"
