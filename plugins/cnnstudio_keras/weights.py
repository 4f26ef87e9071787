"""Which of a file's arrays belong to which layer."""

import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from cnnstudio import StudioError
from cnnstudio_keras.config import SavedLayer

_CONTAINERS = ("layers", "_layer_checkpoint_dependencies")  # the second is Keras 2.12's and 2.13's
_WEIGHTED = re.compile(r"Conv\w*[123]D|^Dense$|^PReLU$|BatchNorm")


def attach_by_class(model: SavedLayer, items: Mapping[str, Any]) -> None:
    """A .keras file numbers the layers of each class: layers/conv2d_1/vars/0."""
    inside = defaultdict[str, list[str]](list)
    for path in items:
        parts = path.split("/")
        for depth, part in enumerate(parts):
            inside["/".join(parts[:depth])].append(part)

    def attach(layer: SavedLayer, path: str) -> None:
        count = len(set(inside[f"{path}vars"]))
        layer.weights = [items[f"{path}vars/{i}"] for i in range(count) if layer.children is None]
        folder = next((path + name for name in _CONTAINERS if inside[path + name]), "?")
        classes = defaultdict[str, list[SavedLayer]](list)
        for child in layer.children or ():
            classes[_snake_case(child.kind)].append(child)
        for word, members in classes.items():
            found = {name for name in inside[folder] if re.fullmatch(rf"{word}(_\d+)?", name)}
            # Keras 2.13 skips numbers. A gap is otherwise a layer that was saved earlier.
            names = sorted(found, key=lambda name: (len(name), name))
            if len(names) != len(members):
                names = [word, *(f"{word}_{i}" for i in range(1, len(members)))]
            for child, name in zip(members, names, strict=True):
                attach(child, f"{folder}/{name}/")

    attach(model, "")
    owners: dict[tuple[str, str], list[Any]] = {}
    for leaf in model.leaves():  # a layer that two inner models share is saved once
        leaf.weights = leaf.weights or owners.get((leaf.kind, leaf.name), [])
        owners[leaf.kind, leaf.name] = leaf.weights


def attach_by_name(layer: SavedLayer, arrays: Mapping[str, Any]) -> None:
    """An .h5 file has one list for all of an inner model, with names such as conv1/kernel:0."""
    if layer.children is None:
        layer.weights = list(arrays.values())
        return
    scopes = defaultdict[str, list[Any]](list)
    for name, array in arrays.items():
        scopes[name.rpartition("/")[0]].append(array)
    leaves = list(layer.leaves())
    owners = _owners_by_name(list(scopes), leaves) or _owners_by_order(leaves)
    if len(owners) != len(scopes):
        raise StudioError(
            f"The weights of its inner model {layer.name!r} cannot be told apart. Load it in "
            'Keras, and save it with model.save("model.keras").'
        )
    for sharers, weights in zip(owners, scopes.values(), strict=True):
        for leaf in sharers:
            leaf.weights = weights


def _owners_by_name(scopes: list[str], leaves: list[SavedLayer]) -> list[list[SavedLayer]]:
    named = defaultdict[str, list[SavedLayer]](list)
    for leaf in leaves:
        named[leaf.name].append(leaf)
    needed = {leaf.name for leaf in leaves if _WEIGHTED.search(leaf.kind)}

    def owner(scope: str) -> str:
        """TensorFlow numbers a scope whose name is taken: conv1_2 for the layer conv1."""
        for text in (scope, re.sub(r"_\d+$", "", scope), re.sub(r"_\d+/", "/", scope)):
            parts = text.split("/")
            for start in range(len(parts)):
                if (name := "/".join(parts[start:])) in named:
                    return name
        return ""

    names = [owner(scope) for scope in scopes]
    is_clear = all(names) and len(set(names)) == len(names) and needed <= set(names)
    return [named[name] for name in names] if is_clear else []


def _owners_by_order(leaves: list[SavedLayer]) -> list[list[SavedLayer]]:
    """The trained weights come first, and then the frozen ones."""

    def is_frozen(leaf: SavedLayer) -> bool:
        options = leaf.options
        has_only_statistics = options.get("center") is options.get("scale") is False
        return options.get("trainable") is False or has_only_statistics

    weighted = [leaf for leaf in leaves if _WEIGHTED.search(leaf.kind)]
    return [[leaf] for leaf in sorted(weighted, key=is_frozen)]


def _snake_case(name: str) -> str:
    words = re.sub("(.)([A-Z][a-z]+)", r"\1_\2", re.sub(r"\W", "", name))
    return re.sub("([a-z])([A-Z])", r"\1_\2", words).lower()
