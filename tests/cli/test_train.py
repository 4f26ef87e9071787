import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from cnnstudio import Project, load, save, train
from cnnstudio.cli import main
from support.learning import bumps, small


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(small(), "small.cnn")
    x, y = bumps()
    np.savez("bumps.npz", x=x, y=y)


@pytest.fixture
def command(capsys):
    def command(text, status=0):
        assert main(["train", *text.split()]) == status
        return capsys.readouterr()

    return command


def test_it_saves_what_python_would_train_and_prints_one_json_object(command):
    options = "--epochs 3 --optimizer SGD --lr 1e-2 --batch-size 8 --seed 2 --shift auto --flip"
    out, err = command(f"small.cnn bumps.npz --test bumps.npz -o out.cnn --json {options}")
    settings = {"optimizer": "sgd", "learning_rate": 0.01, "batch_size": 8, "seed": 2}
    expected = train(small(), bumps(), test=bumps(), epochs=3, flip=True, **settings)
    assert load("out.cnn") == expected.network
    printed = json.loads(out)
    assert [entry["loss"] for entry in printed["history"]] == [r.loss for r in expected.history]
    assert printed["test_accuracy"] == expected.test_accuracy
    assert "100%" in err


def test_a_misfit_names_reset_which_fits_the_network_and_says_so(command):
    for shade, name in enumerate(["dark", "light"]):
        Path("photos", name).mkdir(parents=True)
        for i in range(4):
            Image.new("L", (12, 12), 200 * shade + i).save(f"photos/{name}/{i}.png")
    Path("photos/dark/torn.png").write_bytes(b"torn")
    assert "--reset" in command("tiny-digits photos -o out.cnn", 2).err
    assert not Path("out.cnn").exists()
    err = command("tiny-digits photos -o out.cnn --reset --epochs 1").err
    assert all(words in err for words in ("torn.png", "1×12×12", "2 outputs", "new weights"))
    assert load("out.cnn").classes == ("dark", "light")


def test_label_names_the_column(command):
    rows = [f"{i % 3},{i % 2 + 5},{i / 7},{i / 3},{i % 4}" for i in range(20)]
    Path("table.csv").write_text("\n".join(["a,b,c,d,e", *rows]))
    command("small.cnn table.csv -o out.cnn --reset --epochs 1 --label b")
    assert load("out.cnn").classes == ("5", "6")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("-o missing/out.cnn", "No such file"),
        ("-o bumps.npz", "end in .cnn"),
        ("-o out.cnn --epochs 0", "epochs must be"),
        ("-o out.cnn --optimizer lion", "'adam' or 'sgd'"),
    ],
)
def test_a_mistake_is_one_line_before_any_work(command, options, cause):
    (line,) = command(f"small.cnn bumps.npz {options}", 2).err.splitlines()
    assert cause in line
    assert sorted(path.name for path in Path().iterdir()) == ["bumps.npz", "small.cnn"]


def test_divergence_gives_advice_and_leaves_the_file_that_was_there(command):
    assert "lower learning rate" in command("small.cnn bumps.npz -o small.cnn --lr 1e6", 2).err
    assert load("small.cnn") == small()


@pytest.mark.skipif(os.name != "posix", reason="needs signals that reach one process alone")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_an_interrupted_run_saves_its_completed_epochs(name):
    number = signal.Signals[name]
    options = "train small.cnn bumps.npz -o out.cnn --epochs 1000000 --schedule constant --json"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(
        [sys.executable, "-m", "cnnstudio", *options.split()], **pipes
    ) as process:
        shown = b""
        while b"loss" not in shown and process.poll() is None:
            shown += process.stderr.read1()
        process.send_signal(number)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 128 + number
    assert b"Traceback" not in err
    epochs = len(json.loads(out)["history"])
    assert load("out.cnn") == train(small(), bumps(), epochs=epochs, schedule="constant").network


@pytest.mark.skipif(sys.platform != "linux", reason="needs a pseudo-terminal and setsid")
def test_closing_the_terminal_saves_the_completed_epochs():
    import termios

    options = "train small.cnn bumps.npz -o out.cnn --epochs 1000000"
    ours, theirs = os.openpty()
    termios.tcsetwinsize(theirs, (24, 120))
    command = ["setsid", "--ctty", "--wait", sys.executable, "-m", "cnnstudio", *options.split()]
    with subprocess.Popen(command, stdin=theirs, stdout=theirs, stderr=theirs) as process:
        os.close(theirs)
        shown = b""
        while b"loss" not in shown:
            shown += os.read(ours, 1000)
        os.close(ours)
        assert process.wait(60) == 128 + signal.SIGHUP
    assert Project.open("out.cnn").runs[0].history and load("out.cnn") != small()
