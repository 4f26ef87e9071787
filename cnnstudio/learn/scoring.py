"""A network's figures on a labelled set, with what it was trained on told apart."""

from dataclasses import dataclass

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.metrics import Metrics
from cnnstudio.core.network import Network
from cnnstudio.data.sets import Examples, named


@dataclass(frozen=True)
class Scores:
    whole: Metrics
    trained_on: int  # of the samples
    unseen: Metrics | None  # on the others
    groups: dict[str, Metrics]


def scores_on(network: Network, examples: Examples, scores: Array) -> Scores:
    """`scores` are the task's, for every sample. For maps they are its tallies."""
    data, task = examples.data, named(network, examples.data).task

    def of(is_chosen: Array) -> Metrics:
        if data.target:
            return task.metrics_of(scores[is_chosen])
        return task.metrics(scores[is_chosen], examples.targets[is_chosen])

    is_seen = data.among(network.trained_on)
    return Scores(
        of(np.ones(len(data), bool)),
        int(is_seen.sum()),
        None if is_seen.all() else of(~is_seen),
        {name: of(np.asarray(data.groups == i)) for i, name in enumerate(data.group_names)},
    )
