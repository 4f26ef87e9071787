"""Labelled data sets: reading them, fitting a network to them, and feeding it."""

from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.examples import Examples, examples_for
from cnnstudio.data.sets.fitting import fitted, misfit, named, scaled
from cnnstudio.data.sets.labels import split
from cnnstudio.data.sets.layout import dataset_of, shaped_for
from cnnstudio.data.sets.sources import (
    BUNDLED,
    found_test,
    held_out_part,
    labelled_input,
    read_dataset,
    sibling_test,
)
from cnnstudio.data.sets.tables import ChooseLabel

__all__ = [
    "BUNDLED",
    "ChooseLabel",
    "DataSet",
    "Examples",
    "dataset_of",
    "examples_for",
    "fitted",
    "found_test",
    "held_out_part",
    "labelled_input",
    "misfit",
    "named",
    "read_dataset",
    "scaled",
    "shaped_for",
    "sibling_test",
    "split",
]
