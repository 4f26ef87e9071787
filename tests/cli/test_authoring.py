import runpy
import subprocess
import sys

import pytest

from cnnstudio.cli import main
from cnnstudio.testing import check_layer
from support.plugins import READER


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_a_new_plugin_passes_its_own_test():
    assert main(["plugins", "new", "ripple"]) == 0
    command = [sys.executable, "-m", "pytest", "-p", "no:pytest-qt", "ripple"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert "1 passed" in done.stdout


@pytest.mark.parametrize(
    "name", ["My Blur", "3d", "class", "none", "window", "cnnstudio-x", "a/b.c"]
)
def test_odd_names_give_working_plugins(name, tmp_path):
    assert main(["plugins", "new", name]) == 0
    (module,) = (tmp_path / name).glob("cnnstudio_*.py")
    (layer,) = runpy.run_path(str(module))["cnnstudio_layers"]()
    check_layer(layer)


@pytest.mark.parametrize("name", ["", "..", 'a"b', "größe", "layers", "keras", "x" * 300])
def test_impossible_names_are_refused(name, tmp_path, capsys):
    before = set(tmp_path.iterdir())
    assert main(["plugins", "new", name]) == 2
    assert len(capsys.readouterr().err.splitlines()) == 1
    assert set(tmp_path.iterdir()) == before


def test_new_never_overwrites(tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "pyproject.toml").write_text("precious")
    assert main(["plugins", "new", "mine"]) == 2
    assert [file.read_text() for file in (tmp_path / "mine").iterdir()] == ["precious"]


def test_check_passes_a_folder_and_fails_a_faulty_file(tmp_path, capsys):
    main(["plugins", "new", "ripple"])
    assert main(["plugins", "check", "ripple"]) == 0
    assert "ok     Ripple (1D, 2D, vectors)" in capsys.readouterr().out
    source = (tmp_path / "ripple" / "cnnstudio_ripple.py").read_text()
    (tmp_path / "wrong.py").write_text(source.replace("np.cos", "np.sin"))
    assert main(["plugins", "check", "wrong.py"]) == 1
    assert "gradients: backward gives" in capsys.readouterr().out


def test_checking_what_is_not_there_is_a_mistake(capsys):
    assert main(["plugins", "check", "absent.py"]) == 2
    assert "absent.py" in capsys.readouterr().err


def test_a_plugin_that_only_reads_models_is_checked_and_listed(tmp_path, capsys):
    (tmp_path / "nets.py").write_text(READER)
    assert main(["plugins", "check", "nets.py"]) == 0
    assert "ok     .net (reader" in capsys.readouterr().out
    assert main(["plugins", "list"]) == 0
    assert ".keras files, .h5 files" in capsys.readouterr().out


ENTRY = "Pretrained(name='tiny', about='', repository='a/b', size=1, build=print)"


@pytest.mark.parametrize(
    ("hook", "status", "said"),
    [
        (f"gallery(): return [{ENTRY}]", 0, "ok     tiny (gallery"),
        ("onnx(node): return None", 0, "ok     cnnstudio_onnx"),
        ("templates(): return [Twice]", 0, "ok     Twice (template)"),
        (f"gallery(): return {ENTRY}", 2, "a list of Pretrained"),
        ("gallery(): return 1 / 0", 2, "division by zero"),
        ("layers(): return []", 2, "offers nothing"),
    ],
)
def test_a_plugin_needs_no_layers_to_be_checked(hook, status, said, tmp_path, capsys):
    (tmp_path / "lone.py").write_text(
        "from cnnstudio import GroupTemplate, Pretrained, hookimpl\n"
        "from cnnstudio_layers import ReLU\n"
        "class Twice(GroupTemplate):\n"
        "    def build(self, shape): return [ReLU(), ReLU()]\n"
        f"@hookimpl\ndef cnnstudio_{hook}\n"
    )
    assert main(["plugins", "check", "lone.py"]) == status
    assert said in "".join(capsys.readouterr())
