import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from numpy.testing import assert_allclose
from PIL import Image

from cnnstudio import Network, save
from cnnstudio.cli import main
from cnnstudio_layers import Conv, Dense, Flatten, GlobalAveragePool, MaxPool
from support.networks import random_batch, random_network
from support.oracles import loop_trace


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    save(Network((3, 2, 2), [GlobalAveragePool()], classes=["red", "green", "blue"]), "hue.cnn")
    save(Network((1, 4), [Dense()]).rename(1, "Bad\x1b[2J\nname"), "broken.cnn")
    for colour in ("red", "blue"):
        Image.new("RGB", (5, 5), colour).save(f"{colour}.png")


@pytest.fixture
def printed(capsys):
    def printed(command):
        assert main(command.split()) == 0
        out, err = capsys.readouterr()
        assert not err
        return json.loads(out) if "--json" in command else list(map(str.split, out.splitlines()))

    return printed


def test_summary_prints_a_row_a_block_and_the_total(printed):
    rows = printed("summary spikes")
    assert rows[1] == ["Input", "1×16"] and rows[2][1:4] == ["4×14", "16", "168"]
    assert rows[-4][:2] == ["Total", "57"]


def test_summary_as_json(printed):
    found = printed("summary tiny-digits --json")
    assert (found["parameters"], found["macs"]) == (13_602, 62_192)
    expected = {"shape": [8, 26, 26], "parameters": 72, "macs": 48_672, "receptive_field": [3, 3]}
    assert expected.items() <= found["blocks"][0].items()


def test_run_names_each_input_and_its_class(printed):
    assert printed("run hue.cnn red.png blue.png")[1:] == [
        ["red.png", "red", "1"],
        ["blue.png", "blue", "1"],
    ]


def test_run_as_json_with_the_option_among_the_inputs(printed):
    found = printed("run hue.cnn red.png --json blue.png")
    assert found["outputs"] == [[1, 0, 0], [0, 0, 1]]
    assert (found["classes"], found["predictions"]) == (["red", "green", "blue"], ["red", "blue"])


def test_maps_and_a_single_number_are_printed_as_values_not_classes(printed):
    np.save("x.npy", [1, 3, 2, 4])
    save(Network((1, 4), [MaxPool()]), "maps.cnn")
    save(Network((1, 4), [GlobalAveragePool()]), "one.cnn")
    assert printed("run maps.cnn x.npy")[1] == ["x.npy", "1×2:", "3", "4"]
    assert printed("run one.cnn x.npy")[1] == ["x.npy", "1:", "2.5"]
    assert printed("run one.cnn x.npy --json")["predictions"] == []


def test_saved_maps_match_plain_loops(printed):
    rng = np.random.default_rng(3)
    network = random_network(rng, head=True)
    batch = random_batch(rng, network)
    save(network, "random.cnn")
    np.save("x.npy", batch)
    printed("run random.cnn x.npy --maps maps.npz")
    with np.load("maps.npz") as maps:
        assert list(maps) == [block.name for block in network.blocks]
        for name, expected in loop_trace(network, batch).items():
            assert_allclose(maps[name], expected, atol=1e-4)


@pytest.mark.parametrize(
    ("command", "words"),
    [
        ("summary nothing", "The examples are: blackboard"),
        ("summary red.png", "not a CNN Studio document"),
        ("summary broken.cnn --json", "Dense needs a flat list"),
        ("sumary spikes", "no command 'sumary'. The commands are: summary, run"),
        ("run hue.cnn nothing.png", "nothing.png: No such file"),
        ("run hue.cnn hue.cnn", "is a zip archive"),
        ("run spikes red.png", "red.png is an image, but the network takes a signal"),
        ("run hue.cnn red.png --maps nowhere/maps.npz", "nowhere/maps.npz: No such file"),
        ("run hue.cnn red.png --maps blue.png", "must end in .npz"),
    ],
)
def test_a_mistake_prints_one_line_exits_2_and_changes_no_file(command, words, capsys):
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    assert main(command.split()) == 2
    out, err = capsys.readouterr()
    assert not out and words in err and err.removesuffix("\n").isprintable()
    assert {path: path.read_bytes() for path in Path().glob("*.*")} == before


def test_an_overflow_is_a_message_not_invalid_json(capsys):
    network = Network((1, 1), [Flatten(), Dense(units=1)]).with_weights(2, matrix=[[1e30]])
    save(network, "huge.cnn")
    np.save("x.npy", [1e30])
    assert main(["run", "huge.cnn", "x.npy", "--json"]) == 2
    assert "not finite" in capsys.readouterr().err


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere there is always a display")
def test_without_a_display_it_names_the_commands_that_work(monkeypatch, capsys):
    for name in ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM"):
        monkeypatch.delenv(name, raising=False)
    assert main([]) == 2
    message = capsys.readouterr().err
    assert "no display" in message and "summary, run" in message


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [("--help", 0, "summary"), ("--version", 0, "cnnstudio 0."), ("run spikes", 2, "INPUT")],
)
def test_usage(command, status, words, capsys):
    with pytest.raises(SystemExit) as stopped:
        main(command.split())
    assert stopped.value.code == status and words in "".join(capsys.readouterr())


def test_summary_works_on_an_ascii_terminal_and_loads_neither_qt_nor_pillow():
    save(Network((1, 8), [Conv()]).rename(1, "層"), "named.cnn")
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "cnnstudio", "summary", "named.cnn"],
        env=os.environ | {"PYTHONIOENCODING": "ascii"},
        capture_output=True,
        text=True,
        check=True,
    )
    assert "8x6" in done.stdout
    assert "numpy" in done.stderr and "PySide6" not in done.stderr and "PIL" not in done.stderr


def test_run_fills_in_wildcards_that_no_shell_has(printed, capsys):
    Path("red.png").rename("r[e]d.png")
    assert printed("run hue.cnn *.png --json")["predictions"] == ["blue", "red"]
    assert printed("run hue.cnn r[e]?.png --json")["predictions"] == ["red"]
    assert main(["run", "hue.cnn", "*.jpg"]) == 2
    assert "No file matches *.jpg" in capsys.readouterr().err


@pytest.mark.parametrize("command", ["summary spikes", "run spikes spikes --json"])
def test_a_closed_pipe_ends_a_command_quietly(command):
    reader, writer = os.pipe()
    os.close(reader)
    words = [sys.executable, "-m", "cnnstudio", *command.split()]
    with os.fdopen(writer, "wb") as closed:
        done = subprocess.run(words, stdout=closed, stderr=subprocess.PIPE)
    assert done.returncode == 0 and b"cnnstudio:" not in done.stderr and b"Err" not in done.stderr


@pytest.mark.parametrize(("script", "threads"), [("cnnstudio", "1"), ("mine.py", "None")])
def test_only_the_command_limits_accelerate_and_does_so_before_numpy_loads(script, threads):
    Path("bin").mkdir()
    Path("bin", script).write_text("import cnnstudio")
    Path("bin", "numpy.py").write_text(
        "import os; print(os.environ.get('VECLIB_MAXIMUM_THREADS'), flush=True); os._exit(0)"
    )
    said = subprocess.check_output([sys.executable, f"bin/{script}", "summary"], text=True)
    assert said.strip() == threads
