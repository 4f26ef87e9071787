"""Imports are grouped by their names or, without names, by their structure."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from cnnstudio import Network, StudioError, export, load
from cnnstudio.core.captions import group_caption
from cnnstudio.core.grouping import grouped_by_structure
from cnnstudio.core.groups import folded_at_first
from cnnstudio_layers import Conv, Dense, ReLU
from support.networks import random_network
from support.onnx_files import saved


class Graph:
    """An ONNX graph of two channels throughout, whose nodes are named as an exporter would."""

    def __init__(self, naming):
        self.naming, self.nodes, self.weights = naming, [], []

    def __call__(self, op, scope, *inputs, **attributes):
        output = str(len(self.nodes) + 1)
        name = self.naming(op, scope.split("."))
        self.nodes.append(helper.make_node(op, inputs, [output], name, **attributes))
        return output

    def weight(self, *shape):
        values = np.random.default_rng(len(self.weights)).normal(size=shape).astype(np.float32)
        self.weights.append(numpy_helper.from_array(values, f"_{len(self.weights)}"))
        return self.weights[-1].name

    def conv(self, scope, x, stride=1, channels=2):
        kernel = self.weight(2, channels, 3, 3)
        return self("Conv", scope, x, kernel, pads=[1] * 4, strides=[stride] * 2)

    def pool(self, scope, x):
        return self("MaxPool", scope, x, kernel_shape=[2, 2], strides=[2, 2])

    def classifier(self, x):
        flat = self("Flatten", "flatten", self("GlobalAveragePool", "avgpool", x))
        return self("Gemm", "fc", flat, self.weight(2, 3))

    def opened(self, folder):
        x = helper.make_tensor_value_info("x", onnx.TensorProto.FLOAT, [1, 2, 64, 64])
        y = helper.make_empty_tensor_value_info(self.nodes[-1].output[0])
        graph = helper.make_graph(self.nodes, "g", [x], [y], self.weights)
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)])
        return load(saved(model, folder))


def pytorch(op, scope):
    return "/".join(["", *scope, op])


def convs_only(op, scope):
    return pytorch(op, scope) if op in ("Conv", "Gemm") else ""


def keras(op, scope):
    return f"model/{'_'.join(scope)}/{op}"


def nameless(op, scope):
    return ""


def resnet(g, units=2):
    x = g.pool("maxpool", g("Relu", "relu", g.conv("conv1", "x", 2)))
    for layer in range(1, 5):
        for unit in range(units):
            at, stride = f"layer{layer}.{unit}", 2 if layer > 1 and unit == 0 else 1
            y = g.conv(f"{at}.conv2", g("Relu", f"{at}.relu", g.conv(f"{at}.conv1", x, stride)))
            skip = g.conv(f"{at}.downsample.0", x, 2) if stride > 1 else x
            x = g("Relu", f"{at}.relu", g("Add", f"{at}.add", y, skip))
    g.classifier(x)
    return g


def unet(g):
    def twice(at, x, channels=2):
        x = g("Relu", f"{at}.1", g.conv(f"{at}.0", x, channels=channels))
        return g("Relu", f"{at}.3", g.conv(f"{at}.2", x))

    skips, x = [], "x"
    for level in (1, 2):
        skips.append(twice(f"enc{level}", x))
        x = g.pool("pool", skips[-1])
    x = twice("middle", x)
    for level in (2, 1):
        up = g("ConvTranspose", f"up{level}", x, g.weight(2, 2, 2, 2), strides=[2, 2])
        x = twice(f"dec{level}", g("Concat", "cat", skips.pop(), up, axis=1), 4)
    return g


def vgg(g):
    x = "x"
    for n in range(0, 20, 5):
        for at in (n, n + 2):
            x = g("Relu", f"features.{at + 1}", g.conv(f"features.{at}", x))
        x = g.pool(f"features.{n + 4}", x)
    g.classifier(x)
    return g


def sizes(network, depth=1):
    return {group.name: len(group.ids) for group in network.groups if len(group.path) == depth}


@pytest.mark.parametrize("naming", [pytorch, convs_only, keras, nameless])
def test_a_resnet_has_a_stem_four_stages_of_two_and_a_head(naming, tmp_path):
    network = resnet(Graph(naming)).opened(tmp_path)
    stages = [f"stage {n}" if naming is nameless else f"layer{n}" for n in range(1, 5)]
    assert list(sizes(network)) == ["stem", *stages, "head"]
    assert list(sizes(network).values()) == [3, 10, 11, 11, 11, 2]
    assert list(sizes(network, 2).values()) == [5, 5, 6, 5, 6, 5, 6, 5]
    assert group_caption(network, network.groups[4]) == "2 residual blocks"
    assert len(folded_at_first(network)) == len(network.groups) == 14


@pytest.mark.parametrize(
    ("naming", "names"),
    [
        (pytorch, ["enc1", "enc2", "middle", "dec2", "dec1"]),
        (nameless, ["down 1", "down 2", "bottom", "up 1", "up 2"]),
    ],
)
def test_each_skip_of_a_unet_leaves_from_the_end_of_a_group(naming, names, tmp_path):
    network = unet(Graph(naming)).opened(tmp_path)
    assert list(sizes(network).items()) == list(zip(names, [4, 5, 5, 6, 6], strict=True))


def test_names_that_divide_nothing_give_way_to_the_structure(tmp_path):
    expected = {f"stage {n}": 5 for n in range(1, 5)} | {"head": 2}
    assert sizes(vgg(Graph(pytorch)).opened(tmp_path)) == expected


def test_many_named_groups_are_gathered_into_stages(tmp_path):
    def flat(op, scope):
        is_inner = len(scope) > 1
        return pytorch(op, ["features", scope[0][-1] + scope[1], *scope[2:]] if is_inner else scope)

    network = resnet(Graph(flat), units=3).opened(tmp_path)
    assert list(sizes(network)) == ["stem", *(f"stage {n}" for n in range(1, 5)), "head"]
    assert list(sizes(network, 2))[:4] == [f"features.{n}" for n in (10, 11, 12, 20)]


def test_our_own_export_keeps_its_groups(tmp_path):
    network = resnet(Graph(pytorch)).opened(tmp_path).rename_group(("layer2",), "mine")
    export(network, tmp_path / "again.onnx")
    assert load(tmp_path / "again.onnx").groups == network.groups


def test_published_models_are_grouped_unless_they_are_small(shared):
    assert load(shared / "onnx/pt_burn_mnist.onnx").groups == []
    resnet8 = load(shared / "onnx/tf2onnx_resnet8_fp16.onnx")
    assert sizes(resnet8) == {"stem": 3, "stage 1": 7, "stage 2": 8, "stage 3": 8, "head": 3}


def test_a_hand_built_chain_is_grouped_on_request():
    assert sizes(grouped_by_structure(load("lenet"))) == {"stage 1": 3, "stage 2": 3, "head": 7}
    for layers, message in (
        ([], "too small"),
        ([Conv(), ReLU()], "too small"),
        ([Dense()], "flat"),
    ):
        with pytest.raises(StudioError, match=message):
            grouped_by_structure(Network((1, 8), layers))


def test_any_network_is_grouped_or_refused():
    rng, grouped = np.random.default_rng(0), 0
    for network in (random_network(rng) for _ in range(150)):
        try:
            result = grouped_by_structure(network)
        except StudioError as error:
            assert "too small" in str(error)
            continue
        assert result.structure == network.structure
        assert all(1 < len(group.ids) < len(network.blocks) for group in result.groups)
        grouped += 1
    assert grouped > 20
