"""A recipe for a group of blocks, which a plugin offers for the palette."""

from collections.abc import Sequence
from typing import ClassVar

from cnnstudio.core.arrays import Shape, shape_text
from cnnstudio.core.errors import PLUGIN_FAILURES, ShapeError, StudioError, explain
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.core.options import Options


class GroupTemplate(Options):
    """Builds a group that fits where it is dropped. Its fields are its options, as a layer's."""

    name: ClassVar[str] = ""

    def __init_subclass__(cls, name: str = "") -> None:
        cls.name = name or cls.__name__
        super().__init_subclass__()

    def build(self, shape: Shape, /) -> Network | Sequence[Layer]:
        """Layers or, to wire arcs, a network with this input. `ShapeError` refuses the shape."""
        raise NotImplementedError(f"{type(self).__name__} has no build method.")


def built_group(template: GroupTemplate, shape: Shape) -> Network:
    """The template's blocks as a network that fits. Its own refusal is passed on as it is."""
    try:
        made = template.build(shape)
        part = Network(shape, made) if isinstance(made, list | tuple) else made
        if not (isinstance(part, Network) and part.blocks and part.input.shape == shape):
            raise StudioError(
                f"Its build method must return layers, or a Network that takes {shape_text(shape)}."
            )
        part.check()
    except ShapeError:
        raise
    except PLUGIN_FAILURES as error:
        raise StudioError(f"The template {template.name} failed. {explain(error)}") from error
    return part
