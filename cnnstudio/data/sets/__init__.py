"""Labelled data sets: reading them, fitting a network to them, and feeding it."""

from cnnstudio.data.bundled import BUNDLED
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.examples import Examples, examples_for
from cnnstudio.data.sets.fitting import fitted, misfit, named
from cnnstudio.data.sets.held_out import found_test, labelled_input, read_test
from cnnstudio.data.sets.matching import shaped_for
from cnnstudio.data.sets.reader import Reader, dataset_of, read_dataset
from cnnstudio.data.sets.settling import scaled, settled
from cnnstudio.data.sets.source import Hints, Proposal
from cnnstudio.data.sets.splitting import Split, split

__all__ = [
    "BUNDLED",
    "DataSet",
    "Examples",
    "Hints",
    "Proposal",
    "Reader",
    "Split",
    "dataset_of",
    "examples_for",
    "fitted",
    "found_test",
    "labelled_input",
    "misfit",
    "named",
    "read_dataset",
    "read_test",
    "scaled",
    "settled",
    "shaped_for",
    "split",
]
