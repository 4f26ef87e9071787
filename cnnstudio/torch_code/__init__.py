"""A network as the source of a PyTorch module, to export or to train. It needs no PyTorch."""
