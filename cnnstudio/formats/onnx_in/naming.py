"""Block names from an exporter's node names, and class names from the metadata."""

import ast
import re
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from cnnstudio.core.arrays import printable

_MAX_LENGTH = 60
_WEIGHT = re.compile(r"(.+?)[._/](?:weights?|kernel|W|w_0|w|gamma|scale)(?::0)?")
_NUMBERED = re.compile(r"node_.*|onnx::.*|[\d_]*|.*__\d+|(?:[A-Z][A-Za-z]+_?\d*)|_v_\d+")
_CLASS_KEYS = ("classes", "class_names", "labels", "class_labels", "names", "id2label")


def block_name(node: Any, constants: list[str]) -> str:
    """Empty if the file has only a made-up name, such as Conv_12."""
    return printable(_authored(node, constants)).strip()[-_MAX_LENGTH:]


def _authored(node: Any, constants: list[str]) -> str:
    scopes = {each.key: each.value for each in node.metadata_props}.get(
        "pkg.torch.onnx.name_scopes"
    )
    owners = [name.removesuffix(".weight") for name in constants if name.endswith(".weight")]
    if scopes and owners:  # with a batch norm folded in, the scopes are the norm's
        return owners[0]
    if scopes:  # the modules from the outside in, and last the function
        return str(([""] * 2 + re.findall(r"'([^']*)'", scopes))[-2])
    if node.name.startswith("/"):  # /layer1/layer1.0/conv1/Conv
        path: list[str] = []
        for part in node.name.split("/")[1:-1]:
            path = [*path[:-1], part] if path and part.startswith(f"{path[-1]}.") else [*path, part]
        return ".".join(path)
    if "/" in node.name:  # model/conv2d_1/BiasAdd; fused nodes list several, the first one last
        paths = node.name.replace("StatefulPartitionedCall/", "").split(";")
        owners = [path for path in paths if re.search("Conv2D|depthwise|MatMul", path)]
        parts = (owners or paths)[0].split("/")
        return str(parts[len(parts) > 2])
    for name in constants:
        if (found := _WEIGHT.fullmatch(name)) and not _NUMBERED.fullmatch(found[1]):
            return found[1]
    return "" if _NUMBERED.fullmatch(node.name) else str(node.name).removesuffix("_fwd")


def class_names(metadata: Mapping[str, str], count: int) -> list[str]:
    """From a list or a dictionary as JSON or Python write it, or from names between separators."""
    for key, text in metadata.items():
        if not isinstance(text, str) or key.lower() not in _CLASS_KEYS or len(text) > 2_000_000:
            continue
        names = [name.strip() for name in text.strip().split("\n" if "\n" in text else ",")]
        with suppress(ValueError, SyntaxError, TypeError, KeyError, MemoryError, RecursionError):
            value = ast.literal_eval(text.strip())
            names = []
            if isinstance(value, dict):
                by_number = {int(number): name for number, name in value.items()}
                value = [by_number[number] for number in range(len(value))]
            names = [str(name) for name in value]
        if len(names) == count:
            return names
    return []
