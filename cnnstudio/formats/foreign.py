"""Kinds of model file that cannot be opened, and what to do about each."""

import zipfile
from contextlib import suppress
from pathlib import Path

from cnnstudio.data.unpacking import ZIP_DAMAGE

_EXPORT = 'torch.onnx.export(model, (example,), "model.onnx")'
_PYTORCH = (
    "It is a PyTorch checkpoint, which cannot be read without running Python code. In PyTorch, "
    f"load the model and call {_EXPORT}."
)
_TENSORFLOW = (
    'It is a TensorFlow SavedModel or graph. In Keras, call model.save("model.keras"), or convert '
    "it with tf2onnx or to .tflite."
)
_WEIGHTS = (
    "It holds only weights. Open the network that they belong to, and add them with --weights, "
    "File ▸ Load weights or load_weights."
)
_ADVICE = {
    **dict.fromkeys((".pt", ".pth", ".pt2", ".ckpt"), _PYTORCH),
    ".pb": _TENSORFLOW,
    ".safetensors": (
        "It holds only weights, not the layers that they belong to. In PyTorch, load them into "
        f"the model and call {_EXPORT}."
    ),
}


def holds_weights(path: Path) -> bool:
    """Whether it is a .npz file of a PyTorch module's state, and not of samples."""
    if path.suffix.lower() == ".npz" and path.is_file():
        with suppress(*ZIP_DAMAGE), zipfile.ZipFile(path) as archive:
            return any(name.endswith(".weight.npy") for name in archive.namelist())
    return False


def advice_for(path: Path) -> str:
    """Empty unless it is one of these."""
    if holds_weights(path):
        return _WEIGHTS
    if (path / "saved_model.pb").is_file():
        return _TENSORFLOW
    return _ADVICE.get(path.suffix.lower(), "")
