"""Kinds of model file that cannot be opened, and what to do about each."""

from pathlib import Path

_EXPORT = 'torch.onnx.export(model, (example,), "model.onnx")'
_PYTORCH = (
    "It is a PyTorch checkpoint, which cannot be read without running Python code. In PyTorch, "
    f"load the model and call {_EXPORT}."
)
_TENSORFLOW = (
    'It is a TensorFlow SavedModel or graph. In Keras, call model.save("model.keras"), or convert '
    "it with tf2onnx or to .tflite."
)
_ADVICE = {
    **dict.fromkeys((".pt", ".pth", ".pt2", ".ckpt"), _PYTORCH),
    ".pb": _TENSORFLOW,
    ".safetensors": (
        "It holds only weights, not the layers that they belong to. In PyTorch, load them into "
        f"the model and call {_EXPORT}."
    ),
}


def advice_for(path: Path) -> str:
    """Empty unless it is one of these. The file is not read."""
    if (path / "saved_model.pb").is_file():
        return _TENSORFLOW
    return _ADVICE.get(path.suffix.lower(), "")
