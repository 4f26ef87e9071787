"""Labels as classes or as numbers to predict, and samples held back class by class."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_CLASSES

Labels = tuple[Array, tuple[str, ...]]

_FEWEST_TO_SPARE = 5
_FEW_CLASSES = 20
_MOST_LISTED = 12


def number_in(text: str) -> float | None:
    try:
        number = float(text.replace("−", "-"))
    except ValueError:
        return None
    return number if math.isfinite(number) and "_" not in text else None


def class_name(text: str) -> str:
    """1, 1.0 and 1.0000e+00 are one class."""
    number = number_in(text)
    return str(int(number)) if number is not None and number.is_integer() else text.strip()


def listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= _MOST_LISTED else [*names[:6], "…", names[-1]])


def classes_of(texts: Sequence[str], name: str) -> Labels:
    """Each text's index among the classes, which are in natural order."""
    from natsort import natsorted, ns

    found = sorted(set(texts))
    if len(found) > MAX_CLASSES:
        raise StudioError(f"{name} is past the limit of {MAX_CLASSES:,} classes.")
    if all(number_in(text) is not None for text in found):
        classes = sorted(found, key=lambda text: number_in(text) or 0)
    else:
        classes = natsorted(found, alg=ns.IGNORECASE)
    places = {text: i for i, text in enumerate(classes)}
    return np.array([places[text] for text in texts], np.int64), tuple(classes)


def labels_of(y: Array, name: str) -> Labels:
    """Words, whole numbers that repeat and one-hot rows are classes. Other numbers are targets."""
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.dtype.kind in "US" and y.ndim == 1:
        texts = (np.char.decode(y, errors="replace") if y.dtype.kind == "S" else y).tolist()
        numbers = {text: number_in(text) for text in set(texts)}
        if None in numbers.values():
            names = {text: class_name(text) for text in numbers}
            return classes_of([names[text] for text in texts], name)
        y = np.array([numbers[text] for text in texts])
    if y.dtype.kind not in "fiub" or y.ndim not in (1, 2) or not y.size:
        raise StudioError(f"Each label in {name} must be a word, a number or a row of numbers.")
    y = y.astype(np.float64)
    if not (np.abs(y) <= np.finfo(np.float32).max).all():
        raise StudioError(f"Some labels of {name} are not finite (NaN or infinity).")
    if y.ndim == 2 and np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all():
        return y.argmax(1), tuple(map(str, range(y.shape[1])))
    if y.ndim == 1 and are_classes(y):
        return classes_of([str(int(number)) for number in y.tolist()], name)
    return y.astype(np.float32), ()


def are_classes(numbers: Array) -> bool:
    """Whole numbers that are few, or that repeat and leave few gaps as class numbers do."""
    found = np.unique(numbers)
    if (found != found.round()).any():
        return False
    is_dense = np.ptp(found) < 2 * len(found) and found[0] <= 1
    return bool(len(found) <= _FEW_CLASSES or (is_dense and 2 * len(found) <= len(numbers)))


def split(labels: ArrayLike, share: float, seed: int) -> tuple[Array, Array]:
    """Shuffled indices to train on and to validate with. Every class keeps a training sample."""
    if not 0 <= share < 1:
        raise StudioError(f"The validation share must be at least 0 and below 1, not {share}.")
    labels, rng = np.asarray(labels), np.random.default_rng(seed)
    order = rng.permutation(len(labels))
    groups = np.zeros(len(labels)) if labels.dtype.kind == "f" else labels[order]
    _, groups, counts = np.unique(groups, return_inverse=True, return_counts=True)
    by_group = np.argsort(groups, kind="stable")
    rank = np.empty(len(labels))
    rank[by_group] = np.arange(len(labels)) - np.repeat(counts.cumsum() - counts, counts)
    # Taking samples by how far into their class they are gives each class its share.
    depth = np.where(rank + 1 < counts[groups], (rank + 0.5) / counts[groups], np.inf)
    wanted = max(round(share * len(labels)), share > 0)
    if share:  # every class that can spare a sample is measured
        depth[(rank == 0) & (counts[groups] >= _FEWEST_TO_SPARE)] = 0
        wanted = max(wanted, int((depth == 0).sum()))
    held = np.zeros(len(labels), bool)
    held[np.argsort(depth, kind="stable")[: min(wanted, np.isfinite(depth).sum())]] = True
    return order[~held], order[held]
