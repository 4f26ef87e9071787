"""For plugin authors: check that a layer keeps its contract."""

from cnnstudio.testing.runner import Report, check_layer, examine

__all__ = ["Report", "check_layer", "examine"]
