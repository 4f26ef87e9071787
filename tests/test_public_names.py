"""Whatever is exported is described in the docs."""

import dataclasses
import re
from pathlib import Path

import pytest

import cnnstudio
import cnnstudio.fast
import cnnstudio.testing
from cnnstudio import Draft, Node, Tensor

DOCS = Path(__file__).parents[1] / "docs"


def spans(pattern):
    """The inline code of those pages. An example's code uses a name, but does not describe it."""
    text = "\n".join(path.read_text("utf-8") for path in DOCS.glob(pattern))
    return re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.S))


@pytest.mark.parametrize("module", [cnnstudio, cnnstudio.fast, cnnstudio.testing])
def test_each_exported_name_is_described(module):
    prefix = f"{module.__name__}."
    described = {re.split(r"[.(]", span.removeprefix(prefix))[0] for span in spans("*.md")}
    assert [name for name in module.__all__ if name not in described] == []


@pytest.mark.parametrize(("kind", "variable"), [(Node, "node"), (Tensor, "x"), (Draft, "block")])
def test_each_member_that_the_import_hook_sees_is_described(kind, variable):
    described = {span.partition("(")[0] for span in spans("import.md")}
    members = {*vars(kind), *(field.name for field in dataclasses.fields(kind))}
    assert {f"{variable}.{name}" for name in members if name[0] != "_"} - described == set()
