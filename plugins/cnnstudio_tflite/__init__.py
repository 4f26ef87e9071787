"""Opens TensorFlow Lite (LiteRT) models, by translating them to ONNX in memory."""

from pathlib import Path
from typing import TYPE_CHECKING

from cnnstudio import ModelReader, hookimpl

if TYPE_CHECKING:
    import onnx


class TFLiteReader(ModelReader):
    suffixes = (".tflite", ".lite")

    def read(self, path: Path) -> "onnx.ModelProto":
        # Plugins load at every launch, and onnx is slow to import.
        from cnnstudio_tflite.translation import translated

        return translated(path)


@hookimpl
def cnnstudio_readers() -> list[type[ModelReader]]:
    return [TFLiteReader]
