"""Ways to the same result with less work, open to training because no one sees its maps."""

from collections import Counter

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.learn.backward import Call

_SWAPPED = "cnnstudio.relu", "cnnstudio.max_pool"


def joined(parts: list[Array]) -> Array:
    """Parts of a batch as one, with the batch still last in memory."""
    if len(parts) == 1:
        return parts[0]
    return np.moveaxis(np.concatenate([np.moveaxis(part, 0, -1) for part in parts], -1), -1, 0)


def pooling_first(calls: list[Call]) -> list[Call]:
    """ReLU then MaxPool gives what MaxPool then ReLU does, where ReLU has far fewer cells to do."""
    calls, readers = list(calls), Counter(source for call in calls for source in call.sources)
    for i in range(len(calls) - 1):
        relu, pool = calls[i : i + 2]
        is_pair = (relu.owner.id, pool.owner.id) == _SWAPPED and pool.sources == (relu.id,)
        if is_pair and readers[relu.id] == 1:
            # Each takes the other's id, so that later blocks read the right output.
            calls[i] = pool._replace(id=relu.id, sources=relu.sources)
            calls[i + 1] = relu._replace(id=pool.id, sources=pool.sources, shape=pool.shape)
    return calls
