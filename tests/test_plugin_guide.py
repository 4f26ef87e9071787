import re
import runpy
from pathlib import Path

from cnnstudio import Layer
from cnnstudio.testing.runner import CHECKS

GUIDE = (Path(__file__).parents[1] / "docs" / "writing-plugins.md").read_text(encoding="utf-8")


def test_the_code_runs(tmp_path):
    blocks = re.findall(r"```python\n(.*?)```", GUIDE, re.DOTALL)
    (tmp_path / "guide.py").write_text("\n".join(blocks), encoding="utf-8")
    names = runpy.run_path(str(tmp_path / "guide.py"))
    assert names["cnnstudio_layers"]() == [names["Gain"]]


def test_every_method_and_check_is_described():
    methods = [n for n in vars(Layer) if n[0] != "_" and callable(getattr(Layer, n))]
    assert [name for name in methods if f"`{name}(" not in GUIDE] == []
    assert [name for name in CHECKS if f"| {name} |" not in GUIDE] == []
