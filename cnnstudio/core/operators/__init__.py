"""ONNX's operators: their shapes and decompositions, and the rules that the import shares."""
