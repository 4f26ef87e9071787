"""What the recorder knows of ONNX's operators: their shapes and decompositions."""
