"""Whatever is exported is described in the docs."""

import dataclasses
import re
import runpy
from pathlib import Path

import pytest

import cnnstudio
import cnnstudio.fast
import cnnstudio.testing
from cnnstudio import Draft, Node, Tensor

DOCS = Path(__file__).parents[1] / "docs"
REFERENCE = (DOCS / "reference.md").read_text("utf-8")
SCRIPT = runpy.run_path(str(DOCS.parent / "scripts" / "reference.py"))


def spans(pattern):
    """The inline code of those pages. An example's code uses a name, but does not describe it."""
    text = "\n".join(path.read_text("utf-8") for path in DOCS.glob(pattern))
    return re.findall(r"`([^`]+)`", re.sub(r"```.*?```", "", text, flags=re.S))


def test_the_reference_is_current():
    assert SCRIPT["page"]() == REFERENCE, "Run: python scripts/reference.py"


@pytest.mark.parametrize("module", [cnnstudio, cnnstudio.fast, cnnstudio.testing])
def test_the_reference_has_exactly_the_public_names_and_their_members(module):
    section = REFERENCE.split(f"\n## {module.__name__}\n")[1].split("\n## ")[0]
    entries = dict(entry.split("\n", 1) for entry in section.split("\n### ")[1:])
    assert sorted(entries) == sorted(module.__all__)
    for name, entry in entries.items():
        if entry.startswith("\n```text\nclass "):
            members = {
                member for member in vars(getattr(module, name)) if not member.startswith("_")
            }
            members -= {"options", *SCRIPT["INTERNAL"].get(name, "").split()}
            assert members <= set(re.findall(r"^(?:- `| {4})(\w+)", entry, re.M)), name


@pytest.mark.parametrize(("kind", "variable"), [(Node, "node"), (Tensor, "x"), (Draft, "block")])
def test_each_member_that_the_import_hook_sees_is_described(kind, variable):
    described = {span.partition("(")[0] for span in spans("import.md")}
    members = {*vars(kind), *(field.name for field in dataclasses.fields(kind))}
    assert {f"{variable}.{name}" for name in members if name[0] != "_"} - described == set()
