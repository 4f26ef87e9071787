"""Opening ONNX files. Only `opening` and what it imports need the onnx package."""
