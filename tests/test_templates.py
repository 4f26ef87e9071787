import re
import runpy
from pathlib import Path

import pytest

from cnnstudio import Network, StudioError, Template, read_dataset, starting_network
from cnnstudio.learn.starting import starters_for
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
