"""A copy of the built-in plugin under other ids and names is the equal of the original."""

import ast
import shutil
import sys
from pathlib import Path

import numpy as np
from numpy.testing import assert_equal

import cnnstudio
import cnnstudio_layers
from cnnstudio import Network, export, load, read_dataset, starting_network, train
from cnnstudio.insight.arithmetic import arithmetic
from cnnstudio.learn import learner
from cnnstudio.learn.attribution import grad_cam, occlusion, saliency
from cnnstudio.learn.starting import baseline_for
from cnnstudio.registry import loading
from cnnstudio.registry.catalogue import catalogue
from support.onnx_files import model_of, saved, session_of

IDS = [layer.id for layer in cnnstudio_layers.cnnstudio_layers()]


def test_no_module_of_the_app_names_a_layer_id():
    for path in Path(cnnstudio.__file__).parent.rglob("*.py"):
        for node in ast.walk(ast.parse(path.read_text("utf-8"))):
            if isinstance(node, ast.Constant) and isinstance(node.value, str):
                assert node.value not in IDS, path


def copy_plugin(folder):
    """Its ids say nothing of what its layers do."""
    copy = shutil.copytree(Path(cnnstudio_layers.__file__).parent, folder / "acme_layers")
    for path in copy.rglob("*.py"):
        text = path.read_text("utf-8").replace("from cnnstudio_layers", "from acme_layers")
        for number, layer_id in enumerate(IDS):
            text = text.replace(f'"{layer_id}"', f'"acme.k{number}"')
        path.write_text(text, "utf-8")


def story(layers, folder):
    """All that the app does with some networks of these layers."""
    folder.mkdir()
    spikes, told = read_dataset("spikes"), {}
    x, y = spikes.values, spikes.labels

    def tell(name, result):
        weights = [dict(block.weights) for block in result.network.blocks]
        curve = [(record.loss, record.validation_accuracy) for record in result.history]
        told[name] = weights, curve, result.validation, result.notes
        return result.network

    network = tell("starter", train(starting_network(spikes), spikes, reset=True, epochs=2))
    tell(
        "fine-tuned", train(network, (x, np.where(y == 1, "mid", "edge")), fine_tune=True, epochs=2)
    )
    tell("mlp", train(baseline_for(network, 8), spikes, epochs=1))
    tell("numbers", train(network, (x, 900 + 55.5 * y), reset=True, epochs=2))
    front = [
        layers.Conv(filters=64),
        layers.ReLU(),
        layers.MaxPool(),
        layers.Dropout(),
        layers.Flatten(),
    ]
    for name, labels, end in (
        ("sigmoid", y == 1, [layers.Dense(units=1), layers.Sigmoid()]),
        ("log softmax", y, [layers.Dense(units=3), layers.LogSoftmax()]),
    ):
        tell(name, train(Network((1, 16), front + end), (x, labels.astype(int)), epochs=2))

    trace = network.trace(x[0])
    told["why"] = [method(trace, 1) for method in (saliency, grad_cam, occlusion)]
    told["answer"] = network.task.leaders(trace, 3)
    for block in network.blocks:
        cell = (0,) * (trace[block.name].ndim - 1)
        told[block.name] = arithmetic(trace, block.id, cell).lines

    broken = network.remove("Flatten")
    fix = broken.steps[broken.id_of("Dense")].fault.fix
    told["fix"] = fix.label, broken.apply_fix("Dense", fix)(x[:2])

    for suffix in (".py", ".c"):
        told[suffix] = [path.read_bytes() for path in export(network, folder / f"net{suffix}")]
    (exported,) = export(network, folder / "net.onnx")
    told[".onnx"] = session_of(exported).run(None, {"input": x[:4]})
    body = "a = Sub(x, mean) b = Div(a, deviation) c = Conv(b, w) y = Relu(c)"
    model = model_of("1,1,6,6", body, mean=[127.0], deviation=[64.0], w=(2, 1, 3, 3))
    imported = load(saved(model, folder))
    told["imported"] = imported.input, [block.name for block in imported.blocks]
    return told


def test_the_built_ins_do_the_same_under_foreign_ids(tmp_path, monkeypatch):
    monkeypatch.setattr(learner, "_COST_OF_A_SHARD", 0)  # so that batches are cut into shards
    monkeypatch.setattr(learner, "_COST_OF_A_MEETING", 0)
    ours = story(cnnstudio_layers, tmp_path / "ours")
    copy_plugin(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    hooks, layers, templates, _ = loading.load(["acme_layers"])
    assert not {layer.id for layer in layers} & set(IDS)
    found = catalogue()
    monkeypatch.setitem(vars(found), "layers", {layer.id: layer for layer in layers})
    monkeypatch.setitem(vars(found), "templates", {each.name: each for each in templates})
    monkeypatch.setitem(vars(found), "hooks", {"acme": hooks})
    theirs = story(sys.modules["acme_layers"], tmp_path / "theirs")
    assert_equal(theirs, ours)
