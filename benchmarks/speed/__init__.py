"""CNN Studio's speed beside PyTorch's and onnxruntime's. Run `python -m benchmarks.speed`."""
