"""What the recorder knows of ONNX's operators: their values, shapes and decompositions."""
