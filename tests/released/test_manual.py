import re
import runpy
from pathlib import Path

import pytest

MANUAL = (Path(__file__).parent / "manual-0.1.0.md").read_text("utf-8")
PAGES = dict(re.findall(r"^## (\S+)\n(.*?)(?=^## |\Z)", MANUAL, re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("page", PAGES)
def test_a_released_pages_code_still_runs(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks = re.findall(r"```python\n(.*?)```", PAGES[page], re.DOTALL)
    assert blocks
    Path("page.py").write_text("\n".join(blocks), encoding="utf-8")
    runpy.run_path("page.py")
