import re
from pathlib import Path

import pytest

import cnnstudio_layers


@pytest.mark.parametrize("kind", cnnstudio_layers.__all__)
def test_the_blocks_page_gives_every_option_with_its_default(kind):
    page = (Path(__file__).parents[2] / "docs" / "blocks.md").read_text("utf-8")
    [row] = re.findall(rf"^\| {kind} \|.*", page, re.MULTILINE)
    defaults = getattr(cnnstudio_layers, kind)().option_values()
    listed = dict(re.findall(r"`(\w+)=(.*?)`", row.replace('"', "'")))
    assert listed == {name: repr(value) for name, value in defaults.items()}
