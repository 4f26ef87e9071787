"""Whatever goes wrong during a save or an export, the old file stays whole.

CNNSTUDIO_THOROUGH=1 pytest -s tests/robustness runs many more cases, and prints the counts.
"""

import errno
import os
import random
import tempfile
import time
from pathlib import Path

import pytest

from cnnstudio import Network, export, load, save
from cnnstudio.cli import main, summary
from cnnstudio_layers import Dense
from support import faults
from support.children import in_child, started

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX limits, users and signals")
THOROUGH = bool(os.environ.get("CNNSTUDIO_THOROUGH"))
SOME = ("save", "convert c", "convert onnx", "train", "maps", "summary csv", "render svg")
SOME += ("save a project", "convert zip", "quantize")


@pytest.fixture
def folder():
    """Unlike tmp_path, another user can reach it."""
    with tempfile.TemporaryDirectory() as name:
        Path(name).chmod(0o755)
        (Path(name) / "work").mkdir()
        yield Path(name) / "work"


@posix
@pytest.mark.parametrize("writer", faults.WRITERS if THOROUGH else SOME)
def test_failing_calls_a_full_disk_and_a_read_only_folder_leave_the_old_file(folder, writer):
    calls = in_child(faults.failing_calls, writer, folder, 1000 if THOROUGH else 10)
    full = in_child(faults.full_disk, writer, folder, 20 if THOROUGH else 2)
    locked = in_child(faults.read_only_folder, writer, folder)
    print(f"\n{writer}: {calls} calls, {full} full, {locked} locked")
    assert calls >= 5


@posix
@pytest.mark.parametrize("form", faults.FORMS if THOROUGH else ["cnn"])
def test_a_killed_writer_leaves_whole_files_and_drafts_do_not_build_up(folder, form):
    networks = [Network((300,), [Dense(units=300)], seed=seed) for seed in range(2)]
    path, rng, caught = folder / f"out.{form}", random.Random(0), 0
    whole = [{p: p.read_bytes() for p in export(network, path)} for network in networks]
    kills = 50 if THOROUGH else 5
    for _ in range(kills):
        before = path.stat().st_mtime_ns
        process, _ = started(faults.export_for_ever, networks, path)
        while path.stat().st_mtime_ns == before:
            assert process.is_alive()
            time.sleep(0.002)
        time.sleep(rng.uniform(0, 0.05))
        process.kill()
        process.join()
        assert all(p.read_bytes() in (whole[0][p], whole[1][p]) for p in whole[0])
        drafts = len(list(folder.iterdir())) - len(whole[0])
        assert drafts < 2 * len(whole[0])  # with a copy of the old side file
        caught += bool(drafts)
    print(f"\n{form}: {kills} kills, {caught} in the middle of a draft")
    assert set(export(networks[0], path)) == set(folder.iterdir())


@posix
def test_only_the_drafts_of_a_process_that_has_ended_are_removed(tmp_path):
    process, _ = started(os.getpid)
    process.join()
    dead, live = (tmp_path / f".a[1].cnn.{pid}-0123abcd.part" for pid in (process.pid, os.getpid()))
    for path in (dead, live, own := tmp_path / ".a[1].cnn.mine.part"):
        path.touch()
    save(load("spikes"), tmp_path / "a[1].cnn")
    assert set(tmp_path.iterdir()) == {live, own, tmp_path / "a[1].cnn"}


def test_trained_weights_that_cannot_be_saved_are_kept_elsewhere(
    tmp_path, studio_home, monkeypatch
):
    def replace(draft, target, real=Path.replace):
        if target.parent == tmp_path:
            raise OSError(errno.ENOSPC, "No space left on device")
        return real(draft, target)

    monkeypatch.chdir(tmp_path)
    assert not faults.attempt("train")
    monkeypatch.setattr(Path, "replace", replace)
    message = faults.attempt("train")
    (rescued,) = (studio_home / "rescued").iterdir()
    assert str(rescued) in message and load(rescued) == load("out.cnn")


def test_an_unexpected_error_is_one_line_that_says_how_to_see_more(monkeypatch, capsys):
    monkeypatch.setattr(summary, "block_rows", lambda _: {}["two\nlines"])
    monkeypatch.delenv("CNNSTUDIO_DEBUG", raising=False)
    assert main(["summary", "spikes"]) == 1
    (line,) = capsys.readouterr().err.splitlines()
    assert "KeyError" in line and "CNNSTUDIO_DEBUG=1" in line
    monkeypatch.setenv("CNNSTUDIO_DEBUG", "1")
    with pytest.raises(KeyError):
        main(["summary", "spikes"])
