"""How a plugin opens another framework's model files."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from cnnstudio.core import limits

if TYPE_CHECKING:
    import onnx


class ModelReader:
    """Translates a kind of file into an ONNX graph, which the one importer turns into blocks."""

    suffixes: ClassVar[tuple[str, ...]] = ()  # such as (".h5", ".keras")

    # To be checked against the sizes that a file states, before memory is taken.
    max_weights: ClassVar[int] = limits.MAX_WEIGHTS
    max_nodes: ClassVar[int] = 25 * limits.MAX_BLOCKS

    def read(self, path: Path) -> onnx.ModelProto:
        """The file as an ONNX model. To refuse it, raise `StudioError` with the reason.

        The reason follows "NAME cannot be opened.". For a step that has no ONNX form, add a node
        outside the standard whose attribute `refusal` says why. The user is then offered the part
        before it.
        """
        raise NotImplementedError
