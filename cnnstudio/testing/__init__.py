"""For plugin authors: check that a layer keeps its contract."""

from cnnstudio.testing.runner import Report, check_layer, examine
from cnnstudio.testing.templates import check_template

__all__ = ["Report", "check_layer", "check_template", "examine"]
