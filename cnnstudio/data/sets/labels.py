"""Labels as classes, or as numbers to predict."""

import unicodedata
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.limits import MAX_CLASSES
from cnnstudio.data.names import class_name, number_in
from cnnstudio.data.reading import Question
from cnnstudio.data.sets.source import Hints

Labels = tuple[Array, tuple[str, ...]]

_FEW_CLASSES = 20


def classes_of(texts: Sequence[str], name: str) -> Labels:
    """Each text's index among the classes, which are in natural order."""
    from natsort import natsorted, ns

    spelled = {text: unicodedata.normalize("NFC", text) for text in set(texts)}
    found = sorted(set(spelled.values()))
    if len(found) > MAX_CLASSES:
        raise StudioError(f"{name} is past the limit of {MAX_CLASSES:,} classes.")
    if all(number_in(text) is not None for text in found):
        classes = sorted(found, key=lambda text: number_in(text) or 0)
    else:
        classes = natsorted(found, alg=ns.IGNORECASE)
    places = {text: i for i, text in enumerate(classes)}
    return np.array([places[spelled[text]] for text in texts], np.int64), tuple(classes)


def tidied(y: Array, name: str) -> Array:
    """Words as a row of text, and anything else as finite float64 numbers."""
    if y.ndim == 2 and y.shape[1] == 1:
        y = y[:, 0]
    if y.dtype.kind in "OUS" and y.ndim == 1:
        texts = np.char.decode(y, errors="replace") if y.dtype.kind == "S" else y.astype(str)
        found, places = np.unique(texts, return_inverse=True)
        numbers = [number_in(text) for text in found.tolist()]
        if None in numbers:
            return np.array([class_name(text) for text in found.tolist()])[places]
        y = np.array(numbers)[places]
    if y.dtype.kind not in "fiub" or y.ndim not in (1, 2) or not y.size:
        raise StudioError(f"Each label in {name} must be a word, a number or a row of numbers.")
    y = y.astype(np.float64)
    if not (np.abs(y) <= np.finfo(np.float32).max).all():
        raise StudioError(f"Some labels of {name} are not finite (NaN or infinity).")
    return y


def proposed_task(y: Array, what: str, hints: Hints, says_classes: bool = False) -> str | Question:
    """Words, one-hot rows and a few whole numbers are classes. Other numbers are amounts."""
    if y.dtype.kind == "U" or (is_one_hot(y) and hints.usual.task != "numbers"):
        return "classes"
    found = np.unique(y)
    if y.ndim > 1 or (found % 1).any():
        return hints.usual.task or "numbers"
    if hints.usual.task:
        return hints.usual.task
    if len(found) <= _FEW_CLASSES:
        return "classes"
    if not are_classes(y):
        return "classes" if says_classes and 2 * len(found) <= len(y) else "numbers"
    if says_classes or hints.outputs >= len(found):
        return "classes"
    if hints.outputs == 1:
        return "numbers"
    text = f"{what} holds {len(found):,} whole numbers from {found[0]:g} to {found[-1]:g}."
    return Question.about("task", f"{text} Are they classes, or amounts?", ["classes", "numbers"])


def labels_as(y: Array, task: str | None, name: str, headings: Sequence[str] = ()) -> Labels:
    """`headings` name the classes of one-hot rows."""
    if task == "numbers":
        if y.dtype.kind == "U":
            raise StudioError(f"The labels of {name} are words, which are no numbers to predict.")
        return y.astype(np.float32), ()
    if is_one_hot(y):
        return y.argmax(1), tuple(headings) or tuple(map(str, range(y.shape[1])))
    if y.ndim > 1:
        raise StudioError(f"The labels of {name} are rows of numbers, but not one-hot classes.")
    found, places = np.unique(y, return_inverse=True)
    indices, classes = classes_of([class_name(str(each)) for each in found.tolist()], name)
    return indices[places], classes


def is_one_hot(y: Array) -> bool:
    return y.ndim == 2 and bool(np.isin(y, (0, 1)).all() and (y.sum(1) == 1).all())


def are_classes(numbers: Array) -> bool:
    """Whole numbers that are few, or that repeat and leave few gaps as class numbers do."""
    found = np.unique(numbers)
    if not len(found) or (found % 1).any():
        return False
    is_dense = np.ptp(found) < 2 * len(found) and found[0] <= 1
    return bool(len(found) <= _FEW_CLASSES or (is_dense and 2 * len(found) <= len(numbers)))


def without_empty_classes(indices: Array, classes: tuple[str, ...]) -> Labels:
    if not classes:
        return indices, ()
    used, places = np.unique(indices, return_inverse=True)
    return places, tuple(classes[i] for i in used)


def spelled_alike(texts: list[str]) -> list[str]:
    """Cat and cat were typed for one class. Short labels, such as A and a, may well be two."""
    usual: dict[str, str] = {}
    spelling = {}
    for text, _ in Counter(texts).most_common():
        key = unicodedata.normalize("NFKC", text)
        spelling[text] = usual.setdefault(key.casefold().rstrip(".") if key[2:] else key, text)
    return [spelling[text] for text in texts]
