"""Choosing an output, the part before an operator without a block, and readers of other files."""

import json
import sys
from dataclasses import replace
from types import ModuleType

import numpy as np
import pytest

from cnnstudio import ModelReader, StudioError, Unclear, hookimpl, load
from cnnstudio.cli import main
from cnnstudio.formats import models
from cnnstudio.formats.onnx_in import opening
from cnnstudio.registry import loading
from cnnstudio.registry.catalogue import catalogue
from support.onnx_files import kinds, model_of, saved


@pytest.fixture
def two_outputs(tmp_path):
    model = model_of("N,4", "a = Relu(x) y = Tanh(a) z = Sin(a)")
    model.graph.output.add().name = "z"
    return saved(model, tmp_path)


def test_of_several_outputs_one_is_kept(two_outputs):
    with pytest.raises(Unclear, match=r"2 outputs.*Give up_to='y' or up_to='z'"):
        load(two_outputs)
    assert kinds(load(two_outputs, up_to="y")) == "ReLU Tanh"
    with pytest.raises(StudioError, match="no output or inner tensor named 'w'"):
        load(two_outputs, up_to="w")


def test_the_part_before_an_operator_without_a_block_is_offered(two_outputs):
    with pytest.raises(Unclear, match=r"\(Sin\).*opens, as 1 block\. Give up_to='a'"):
        load(two_outputs, up_to="z")
    np.testing.assert_array_equal(load(two_outputs, up_to="a")([[-1, 2, -3, 4]]), [[0, 2, 0, 4]])


def test_nothing_is_offered_if_the_first_node_stops_it(tmp_path):
    with pytest.raises(StudioError, match=r"No block computes this operator\.$"):
        load(saved(model_of("N,4", "y = Sin(x)"), tmp_path))


def test_the_command_line_names_the_option(two_outputs, capsys):
    assert main(["summary", str(two_outputs)]) == 2
    assert "Give --up-to y or --up-to z." in capsys.readouterr().err
    assert main(["summary", str(two_outputs), "--up-to", "y", "--json"]) == 0
    assert "Tanh" in json.dumps(json.loads(capsys.readouterr().out))


@pytest.mark.parametrize(
    ("name", "words"),
    [("a.pt", "PyTorch checkpoint.*onnx.export"), ("a/saved_model.pb", "SavedModel.*model.keras")],
)
def test_a_kind_that_cannot_be_opened_is_named(name, words, tmp_path):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    (tmp_path / name).write_bytes(b"PK")
    with pytest.raises(StudioError, match=words):
        load(tmp_path / name.split("/")[0])


class Formula(ModelReader):
    suffixes = (".formula",)

    def read(self, path):
        return model_of("N,4", path.read_text())


def offered(monkeypatch, reader):
    module = ModuleType("acme")
    module.cnnstudio_readers = hookimpl(lambda: [reader])
    monkeypatch.setitem(sys.modules, "acme", module)
    return loading.load(["acme"]).readers


def test_a_plugin_s_reader_feeds_the_importer_and_is_named_if_it_fails(monkeypatch, tmp_path):
    found = replace(catalogue(), readers=offered(monkeypatch, Formula))
    for module in (models, opening):
        monkeypatch.setattr(module, "catalogue", lambda: found)
    (path := tmp_path / "mine.FORMULA").write_text("a = Sigmoid(x) y = Mul(a, x)")
    assert kinds(load(path)) == "SiLU"
    path.write_text("?")
    with pytest.raises(StudioError, match="The reader Formula failed: ParseError"):
        load(path)


@pytest.mark.parametrize("suffixes", [(), ".net", ("net",), (".cnn",)])
def test_a_reader_needs_suffixes_of_its_own(suffixes, monkeypatch):
    with pytest.raises(StudioError, match=r"needs suffixes|reads \.cnn files itself"):
        offered(monkeypatch, type("Mine", (Formula,), {"suffixes": suffixes}))
