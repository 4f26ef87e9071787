"""Which files are written, and that users' text stays text in them."""

import ast
import json
import os
from dataclasses import replace

import numpy as np
import onnx
import pytest

from cnnstudio import InputSpec, Network, StudioError, export, load
from cnnstudio.cli import main
from cnnstudio.core.sizes import parse_size
from cnnstudio.formats.c.files import prefix_of
from cnnstudio.formats.onnx_out import own_network, to_onnx
from cnnstudio.registry.catalogue import catalogue
from cnnstudio_layers import Add, Dense, ReLU, Scale
from support.exported import (
    STRICT,
    assert_same,
    command,
    pytorch_script,
    run_c,
    run_onnx,
    run_pytorch,
)

any_file_name = pytest.mark.skipif(os.name == "nt", reason="Windows allows no quote in a name")
NAMES = [
    *(
        'a"b',
        "a'b",
        '"""',
        "*/ #error /*",
        "/*/",
        "x??/",
        "end\\",
        "two\nlines\r#error",
        "%s{0}$mark",
    ),
    *("class", "None", "int", "float", "train", "forward", "training", "register_buffer", "x", "F"),
    *("torch", "self", "logits", "input", "output", "given", "a b", "A-B", "a_b", "1st", "卷积"),
    *("свёртка", "\u202eevil", "lone\ud800", "y0", "exp", "a b.matrix", "__init__", "long" * 300),
]


@pytest.fixture(scope="module")
def hostile():
    spec = InputSpec(shape=(3,), channel_names=("*/ #error", "\n'''", "??/"))
    layers = [(Dense(units=3), Scale(), ReLU())[i % 3] for i in range(len(NAMES))]
    network = Network(spec, [*layers, Add(), Dense(units=len(NAMES))], classes=NAMES)
    for block, name in zip(network.blocks, NAMES, strict=False):
        network = network.rename(block.id, name)
    return network.wire("Add", *network.ids[:-2]), np.float32([[1, -2, 3], [0.5, 1, 2]])


def test_hostile_names_stay_text_in_onnx(hostile, tmp_path):
    network, x = hostile
    assert_same(run_onnx(network, x, tmp_path), network, x)
    model = onnx.load(tmp_path / "net.onnx")
    assert own_network(model, catalogue().layers) == network
    assert json.loads({p.key: p.value for p in model.metadata_props}["classes"]) == NAMES


def test_hostile_names_stay_text_in_c(hostile, tmp_path):
    assert_same(run_c([hostile], tmp_path)[0], *hostile)
    (tmp_path / "names.c").write_text(
        '#include <stdio.h>\n#include "net0.h"\nint main(void) {\n'
        'for (int i = 0; i < NET0_OUTPUT_SIZE; i++) printf("%s%c", net0_classes[i], 0);\n}\n'
    )
    command("gcc", *STRICT, "names.c", "net0.c", "-lm", "-o", "names", cwd=tmp_path)
    printed = command(tmp_path / "names").split(b"\0")[:-1]
    assert printed == [name.encode(errors="replace") for name in NAMES]


@any_file_name
def test_hostile_names_stay_text_in_python(hostile, tmp_path):
    tree = ast.parse(export(hostile[0], tmp_path / "it's \"a\\\n.py")[0].read_bytes())
    values = {node.targets[0].id: node.value for node in tree.body if isinstance(node, ast.Assign)}
    assert ast.literal_eval(values["CLASSES"]) == NAMES
    assert ast.literal_eval(values["WEIGHTS"].args[0]) == "it's \"a\\\n.weights.npz"


@pytest.mark.peers
def test_hostile_names_and_those_of_nn_module_run_in_pytorch(hostile, tmp_path):
    import torch

    assert_same(run_pytorch(*hostile, tmp_path), *hostile)
    assert pytorch_script(hostile[0], tmp_path, '"""\\é.py')["load"]()
    names = [name for name in dir(torch.nn.Module()) if name[0] != "_"]
    network = Network((3,), [Dense(units=3)] * len(names))
    network = replace(
        network, blocks=[replace(b, name=n) for b, n in zip(network.blocks, names, strict=True)]
    )
    assert_same(run_pytorch(network, hostile[1], tmp_path), network, hostile[1])


@any_file_name
def test_networks_with_any_file_names_link_together(tmp_path):
    stems = [
        "my net",
        "int",
        "2d",
        'q"uote',
        "b\\s",
        "a??",
        "new\nline",
        "сеть",
        "网络",
        "sin",
        "_",
    ]
    stems.append("block1")
    network = Network((3,), [Dense()]).rename(1, "run")
    sources = [export(network, tmp_path / f"{stem}.c")[0] for stem in stems]
    tests = [f"{prefix_of(stem)}_self_test" for stem in stems]
    (tmp_path / "main.c").write_text(
        "".join(f"int {test}(float *);\n" for test in tests)
        + f"int main(void) {{ float b[13]; return {' + '.join(f'{t}(b)' for t in tests)}; }}\n"
    )
    command("gcc", *STRICT, "main.c", *sources, "-lm", "-o", "all", cwd=tmp_path)
    command(tmp_path / "all")


@pytest.mark.parametrize("names", ["a.CNN", "a.Onnx", "a.b.PY a.b.weights.npz", "a.C a.h", "a.ZIP"])
def test_the_suffix_chooses_the_form_and_the_bytes_repeat(names, tmp_path):
    expected = [tmp_path / name for name in names.split()]
    assert export(load("spikes"), expected[0]) == expected
    first = [path.read_bytes() for path in expected]
    export(load("spikes"), expected[0])
    assert [path.read_bytes() for path in expected] == first
    assert set(tmp_path.iterdir()) == set(expected)


@pytest.mark.parametrize(("name", "side"), [("a.c", "a.h"), ("a.py", "a.weights.npz")])
@pytest.mark.parametrize("obstacle", ["foreign", "folder", "read-only"])
def test_all_files_are_written_or_none(name, side, obstacle, tmp_path):
    path, side = export(load("spikes"), tmp_path / name)
    if obstacle == "foreign":
        side.write_text("mine")
    elif obstacle == "folder":
        side.unlink(), side.mkdir()
    else:
        side.chmod(0o444)
    before = {each: each.is_file() and each.read_bytes() for each in tmp_path.iterdir()}
    with pytest.raises(StudioError, match=side.name):
        export(load("stacking"), path)
    assert {each: each.is_file() and each.read_bytes() for each in tmp_path.iterdir()} == before


@pytest.mark.parametrize(
    ("name", "words"),
    [("a.txt", ".onnx"), ("a", ".onnx"), ("torch.py", "hide"), ("no/a.c", "No such")],
)
def test_convert_explains_a_name_that_will_not_do(name, words, tmp_path, capsys):
    assert main(["convert", "spikes", str(tmp_path / name)]) == 2
    assert words in capsys.readouterr().err and not list(tmp_path.iterdir())


def test_convert_writes_onnx_that_opens_as_the_same_network(tmp_path, capsys):
    assert main(["convert", "tiny-resnet", str(tmp_path / "a.onnx"), "--json"]) == 0
    (path,) = json.loads(capsys.readouterr().out)["files"]
    assert own_network(onnx.load(path), catalogue().layers) == load("tiny-resnet")


def test_convert_writes_an_older_opset_on_request(tmp_path, capsys):
    assert main(["convert", "spikes", str(tmp_path / "a.onnx"), "--opset", "13"]) == 0
    model = onnx.load(tmp_path / "a.onnx")
    assert (model.opset_import[0].version, model.ir_version) == (13, 7)
    for name, opset, words in (("b.onnx", "12", "from 13 to 20"), ("b.cnn", "13", "Only an ONNX")):
        assert main(["convert", "spikes", str(tmp_path / name), "--opset", opset]) == 2
        assert words in capsys.readouterr().err and not (tmp_path / name).exists()


def node_of(model, kind):
    return next(node for node in model.graph.node if node.op_type == kind)


def change_mean(model):
    tensor = next(t for t in model.graph.initializer if t.name == node_of(model, "Sub").input[1])
    tensor.raw_data = np.float32(9).tobytes()


@pytest.mark.parametrize(
    "edit",
    [
        change_mean,
        lambda model: setattr(node_of(model, "Relu"), "op_type", "Tanh"),
        lambda model: node_of(model, "Conv").attribute.pop(),
        lambda model: model.graph.node.pop(),
        lambda model: model.graph.initializer.pop(),
        lambda model: model.graph.initializer[-1].dims.append(1),
        lambda model: setattr(model.graph.output[0], "name", "Dense"),
        lambda model: setattr(model.graph.input[0].type.tensor_type.shape.dim[2], "dim_value", 17),
        lambda model: setattr(model.opset_import[0], "version", 11),
        lambda model: setattr(model.metadata_props[-1], "value", "[]"),
        lambda model: model.metadata_props.pop(),
    ],
)
def test_a_graph_that_was_changed_is_not_taken_for_ours(edit):
    model = to_onnx(load("spikes").with_input(mean=0.5))
    assert own_network(model, catalogue().layers) and own_network(model, {}) is None
    edit(model)
    assert own_network(model, catalogue().layers) is None


@pytest.mark.parametrize(
    ("text", "size"),
    [
        ("64kB", 64_000),
        (" 64 KB", 64_000),
        ("64k", 64_000),
        ("64KiB", 65_536),
        ("1.1 MB", 1_100_000),
        ("65,536", 65_536),
        ("12 bytes", 12),
    ],
)
def test_a_size_is_read_as_it_is_written(text, size):
    assert parse_size(text) == size


@pytest.mark.parametrize("text", ["", "-1", "lots", "1,5MB", "64 kbit", "nan", "9" * 5000])
def test_what_is_no_size_is_refused(text):
    with pytest.raises(StudioError, match="64kB"):
        parse_size(text)


def test_summary_says_whether_the_c_code_fits(capsys):
    def printed(*arguments):
        assert main(["summary", "spikes", *arguments]) == 0
        return capsys.readouterr().out

    found = json.loads(printed("--json"))
    assert (found["weight_bytes"], found["ram_bytes"], found["fits"]) == (
        57 * 4,
        (28 + 4 + 4 * 12) * 4,  # around the second Conv, and its four patches
        None,
    )
    assert json.loads(printed("--json", "--flash", "228", "--ram", "1kB"))["fits"] is True
    assert json.loads(printed("--json", "--flash", "227", "--ram", "1kB"))["fits"] is False
    assert "is 20 B over" in printed("--ram", "0.3kB")
