"""A block's outputs over a data set in two dimensions, by principal component analysis (PCA)."""

import math
from dataclasses import dataclass, replace

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.progress import report
from cnnstudio.data.sets import DataSet, examples_for
from cnnstudio.learn.evaluation import affordable, at_most, traces_over

MOST_COLOURS = 12

_WORK = 60_000_000_000  # as `Step.work` counts it
_FEWEST, _MOST = 100, 2_000  # samples
_MOST_FEATURES = 4096
_DIRECTIONS, _ITERATIONS = 16, 10
_BANDS = 5  # of a number to predict


@dataclass(frozen=True, eq=False)
class Embedding:
    data: DataSet
    block_name: str
    indices: Array  # in the data
    points: Array  # (samples, 2)
    shares: Array  # of the outputs' variance, along each axis
    colours: Array  # for each point, its place in `key`
    key: tuple[str, ...]
    is_by_class: bool  # or else the key runs from low to high

    @property
    def summary(self) -> str:
        count, there = len(self.indices), len(self.data)
        part = f" of the {there:,}" * (count < there)
        return f"Outputs of {self.block_name} for {count:,}{part} samples"

    def axis_name(self, axis: int) -> str:
        return f"Principal component {axis + 1} ({self.shares[axis]:.0%} of the variance)"

    def about(self, place: int) -> str:
        index = int(self.indices[place])
        return f"{self.data.sample_name(index)}: {self.data.label_text(index)}".rstrip(": ")

    def rows(self) -> list[tuple[object, ...]]:
        """Every point, under a row of headings."""
        pairs = zip(self.indices.tolist(), self.points.tolist(), strict=True)
        found = [(self.data.sample_name(i), self.data.label_text(i), *point) for i, point in pairs]
        return [("Sample", "Label", self.axis_name(0), self.axis_name(1)), *found]

    def facing(self, earlier: "Embedding | None") -> "Embedding":
        """With its axes pointing as the earlier one's did. PCA leaves their signs open."""
        if earlier is None or earlier.data is not self.data:
            return self
        _, ours, theirs = np.intersect1d(self.indices, earlier.indices, return_indices=True)
        agreement = (self.points[ours] * earlier.points[theirs]).sum(0)
        return replace(self, points=self.points * np.where(agreement < 0, -1, 1))


def embedding_of(network: Network, data: DataSet, block_id: int) -> Embedding:
    """Of many samples, or for a costly network, a fixed random part is run."""
    front, name = network.cut_after(block_id), network.name_of(block_id)
    front.check()
    # By the whole network's cost, so that every block shows the same samples.
    indices = at_most(np.arange(len(data)), min(_MOST, max(_FEWEST, affordable(network, _WORK))))
    examples, sketch = examples_for(network, data), _Sketch(math.prod(front.output_shape or ()))
    found = [sketch(trace.output) for _, trace in traces_over(front, examples, indices)]
    if not np.isfinite(features := np.concatenate(found)).all():
        raise StudioError(f"The outputs of {name} are not all finite numbers.")
    if not np.ptp(features, 0).any():
        raise StudioError(f"{name} gives the same for every sample.")
    points, shares = principal_components(features)
    colours, key = _colouring(examples.data, indices)
    return Embedding(data, name, indices, points, shares, colours, key, bool(examples.data.classes))


def principal_components(features: Array) -> tuple[Array, Array]:
    """Each row's place along the first two, and their shares of the variance.

    By subspace iteration (Halko, Martinsson and Tropp, 2011), from a fixed start.
    """
    scale = float(np.abs(features).max()) or 1.0  # so that squares fit in float32
    x = np.asarray(features / scale, np.float32)
    x -= x.mean(0, np.float64).astype(np.float32)
    basis = x @ np.random.default_rng(0).standard_normal((x.shape[1], _DIRECTIONS), np.float32)
    for done in range(_ITERATIONS):
        report("Finding the axes", done, _ITERATIONS)
        basis = np.linalg.qr(x @ np.linalg.qr(x.T @ basis).Q).Q
    directions = np.linalg.svd(basis.T @ x, full_matrices=False).Vh[:2]
    points = np.zeros((len(x), 2))
    points[:, : len(directions)] = x @ directions.T
    # The sign is free, so the longer tail is put on the positive side.
    points *= np.where((points**3).sum(0) < 0, -1, 1)
    return points * scale, (points**2).sum(0) / (np.square(x).sum(dtype=float) or 1)


class _Sketch:
    """Wide outputs are added into fewer features, each with a random sign (a count sketch).

    That keeps the distances between samples to within a few per cent.
    """

    def __init__(self, width: int) -> None:
        rng, self._is_needed = np.random.default_rng(0), width > _MOST_FEATURES
        self._features = rng.permutation(width) % _MOST_FEATURES
        self._signs = rng.choice(np.array([-1, 1], np.float32), width)

    def __call__(self, outputs: Array) -> Array:
        rows = outputs.reshape(len(outputs), -1)
        if not self._is_needed:
            return rows
        sums = [np.bincount(self._features, row * self._signs) for row in rows]
        with np.errstate(over="ignore"):
            return np.array(sums, np.float32)


def _colouring(data: DataSet, indices: Array) -> tuple[Array, tuple[str, ...]]:
    """By class, with the rarest of many together; or by bands of a single number to predict."""
    if data.classes:
        labels = data.labels[indices]
        if len(data.classes) <= MOST_COLOURS:
            return labels, data.classes
        named = np.sort(np.argsort(np.negative(data.counts), kind="stable")[: MOST_COLOURS - 1])
        places = np.where(np.isin(labels, named), np.searchsorted(named, labels), len(named))
        return places, (*(data.classes[i] for i in named), "others")
    if data.task != "numbers" or data.labels[0].size != 1:
        return np.zeros(len(indices), int), ()
    values = data.labels[indices].ravel()
    starts = np.unique(np.quantile(values, np.arange(_BANDS) / _BANDS, method="lower"))
    return np.searchsorted(starts, values, "right") - 1, tuple(f"from {s:.3g}" for s in starts)
