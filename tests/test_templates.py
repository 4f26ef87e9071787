import re
import runpy
from pathlib import Path

import pytest

from cnnstudio import (
    GroupTemplate,
    Network,
    ShapeError,
    StudioError,
    Template,
    read_dataset,
    starting_network,
)
from cnnstudio.learn.starting import starters_for
from cnnstudio.project import group_palette
from cnnstudio.testing import check_template
from cnnstudio_layers import Dense, Flatten, cnnstudio_templates
from support.plugins import environment, index  # noqa: F401

PAGE = (Path(__file__).parents[1] / "docs" / "templates.md").read_text(encoding="utf-8")
BLOCKS = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)


def test_the_pages_code_runs(tmp_path):
    (tmp_path / "page.py").write_text("\n".join(BLOCKS), encoding="utf-8")
    names = runpy.run_path(str(tmp_path / "page.py"))
    assert names["cnnstudio_templates"]() == [names["Wide"]]


@pytest.mark.parametrize("template", cnnstudio_templates())
def test_the_built_in_templates_keep_the_contract(template):
    check_template(template)


def test_a_plugins_template_is_offered_where_it_suits(environment):  # noqa: F811
    assert environment("acme_wide", BLOCKS[0]).plugins[-1].templates == ("wide",)
    spikes = read_dataset("spikes")
    assert [each.name for each in starters_for(spikes)] == ["starter", "wide"]
    assert [each.name for each in starters_for(read_dataset("digits"))] == ["starter"]
    network = starting_network(spikes, "wide")
    assert (network.block("Conv").layer.filters, network.classes) == (64, spikes.classes)


def test_a_template_that_ignores_its_brief_is_named():
    class Deaf(Template):
        def build(self, brief):
            return Network(brief.input, [Flatten(), Dense(units=7)])

    with pytest.raises(StudioError, match=r"Deaf failed.*3 output"):
        starting_network(read_dataset("spikes"), Deaf())
    with pytest.raises(AssertionError, match="3 classes from 1×28×28"):
        check_template(Deaf)


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda shape: [Dense()], r"Dense needs a flat list.*\[for 1×28×28\]"),
        (lambda shape: Network((5,), [Dense()]), "a Network that takes 1×28×28"),
        (lambda shape: None, "must return layers"),
        (lambda shape: [shape[7]], "IndexError"),
    ],
)
def test_a_faulty_group_template_is_named(build, message):
    class Faulty(GroupTemplate):
        def build(self, shape):
            return build(shape)

    with pytest.raises(AssertionError, match=f"Faulty failed.*{message}"):
        check_template(Faulty)


def test_a_group_template_must_take_some_shape():
    class Fussy(GroupTemplate):
        def build(self, shape):
            raise ShapeError("No.")

    with pytest.raises(AssertionError, match="refuses every shape"):
        check_template(Fussy)


def test_a_plugins_group_template_reaches_the_palette(environment, monkeypatch):  # noqa: F811
    code = "\n".join([BLOCKS[0].replace("return [Wide]", "return [Wide, Gate]"), BLOCKS[2]])
    found = environment("acme_gate", code.replace("check_template(Gate)", ""))
    monkeypatch.setattr(group_palette, "catalogue", lambda: found)
    offer = group_palette.offers()[-1]
    assert (offer.name, offer.about[:17]) == ("Gate", "Let a convolution")
    assert group_palette.inserted(Network((5, 9)), 0, offer).output_shape == (5, 9)
    assert [each.name for each in starters_for(read_dataset("spikes"))] == ["starter", "wide"]
