"""An int8 network as ONNX, against onnxruntime."""

import numpy as np
import onnx
import onnxruntime
import pytest

from cnnstudio import Network, StudioError, export, load
from cnnstudio.core.int8.calibration import calibrated
from cnnstudio_layers import BatchNorm, Conv, Dense, Flatten, ReLU, Sigmoid
from support import networks
from support.exported import random_case

RNG = np.random.default_rng(0)


def quantised(network):
    x = RNG.normal(size=(24, *network.input.shape)).astype(np.float32)
    return calibrated(network, [x]), x


def with_random_weights(network):
    for block in network.blocks:
        specs = network.steps[block.id].specs
        network = network.with_weights(block.id, **networks.random_weights(RNG, specs))
    return network


def by_onnxruntime(path, x, optimised=None):
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 3
    options.add_session_config_entry("session.x64quantprecision", "1")  # or AVX2's sums saturate
    if optimised:
        options.optimized_model_filepath = str(optimised)
    return onnxruntime.InferenceSession(path, options).run(None, {"input": x})[0]


def int8_cases(seeds):
    yield quantised(load("tiny-resnet").remove("Softmax"))
    yield quantised(load("denoiser"))
    layers = [Conv(), BatchNorm(), ReLU(), BatchNorm(), Flatten(), Dense(), Sigmoid(), BatchNorm()]
    odd = with_random_weights(Network((2, 9), layers))
    yield quantised(
        odd.with_weights("BatchNorm", scale=np.resize([-1, 0, 1e-9, 2], odd.steps[1].shape[0]))
    )
    for seed in seeds:
        try:
            yield quantised(random_case(seed)[0])
        except StudioError:  # it has no block with weights
            continue


@pytest.mark.parametrize("opset", [None, 13])
def test_onnxruntime_agrees_and_it_opens_as_the_same_integers(opset, tmp_path, seeds=range(10)):
    shares = []
    for network, x in int8_cases(seeds):
        (path,) = export(network, tmp_path / "net.onnx", opset=opset)
        onnx.checker.check_model(path, full_check=True)
        ours, again = network.trace(x), load(path)
        # A runtime rescales in floats, so now and then it rounds the other way.
        differences = abs(by_onnxruntime(path, x) - ours.output)
        shares.append(differences.mean() / max(np.ptp(ours.output), 1e-3))
        assert again.is_int8 and again.structure == network.structure
        assert again.ids_by_name == network.ids_by_name
        theirs = again.trace(x)
        assert theirs.integers.keys() == ours.integers.keys()
        for block_id, integers in ours.integers.items():
            np.testing.assert_array_equal(theirs.integers[block_id], integers)
    assert np.median(shares) < 0.001 and max(shares) < 0.02


def test_one_stage_is_within_a_step_and_the_runtime_computes_it_in_integers(tmp_path):
    network, x = quantised(with_random_weights(Network((3, 8, 8), [Conv(), BatchNorm(), ReLU()])))
    (path,) = export(network, tmp_path / "net.onnx")
    found = by_onnxruntime(path, x, tmp_path / "fused.onnx")
    steps = abs(found - network(x)) / network.int8_plan.grids[3].scale
    assert steps.max() < 1.01 and steps.mean() < 0.01
    assert "QLinearConv" in {node.op_type for node in onnx.load(tmp_path / "fused.onnx").graph.node}
    graph = onnx.load(path).graph
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for name, kind in (("kernel", onnx.TensorProto.INT8), ("bias", onnx.TensorProto.INT32)):
        node = next(node for node in graph.node if node.input[0] == f"Conv.{name}")
        assert (node.op_type, tensors[node.input[0]].data_type) == ("DequantizeLinear", kind)
        assert list(tensors[node.input[1]].dims) == [network.output_shape[0]]


def test_without_our_notes_it_opens_as_any_quantised_file_does(tmp_path):
    network, x = quantised(load("lenet"))
    model = onnx.load(export(network, tmp_path / "net.onnx")[0])
    assert model.ByteSize() < 1.5 * network.parameters  # floats would take 4 bytes each
    del model.metadata_props[:]
    onnx.save(model, tmp_path / "plain.onnx")
    plain = load(tmp_path / "plain.onnx")
    assert plain.is_int8
    np.testing.assert_allclose(plain(x), network(x), atol=1e-5)
