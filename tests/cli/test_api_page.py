import re
from pathlib import Path


def test_the_code_on_the_api_page_runs(tmp_path, monkeypatch):
    page = (Path(__file__).parents[2] / "docs" / "api.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)
    exec("\n".join(re.findall(r"```python\n(.*?)```", page, re.DOTALL)), {})
    assert (tmp_path / "mine.cnn").is_file()
