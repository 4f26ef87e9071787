"""Opens Keras 2 and 3 models, without Keras or TensorFlow."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from cnnstudio import ModelReader, StudioError, hookimpl

if TYPE_CHECKING:
    import onnx


class KerasReader(ModelReader):
    suffixes = (".keras", ".h5", ".hdf5")

    def read(self, path: Path) -> onnx.ModelProto:
        from cnnstudio_keras.files import DAMAGE, opened  # h5py and onnx are slow to import
        from cnnstudio_keras.wiring import translate

        with path.open("rb") as file:
            try:
                with opened(file) as saved:
                    return translate(saved)
            except StudioError:
                raise
            except DAMAGE as error:
                raise StudioError("It is damaged or cut short, or is not a Keras model.") from error


@hookimpl
def cnnstudio_readers() -> list[type[ModelReader]]:
    return [KerasReader]
