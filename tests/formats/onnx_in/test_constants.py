"""Constants that are sparse, shared, or of the wrong length."""

import numpy as np
import pytest
from onnx import helper, numpy_helper

from cnnstudio import StudioError, load
from support.onnx_files import model_of, opened, saved

MATRIX = np.float32([[0, 2], [0, 0], [-3, 0], [0, 4]])


@pytest.mark.parametrize(
    ("shape", "body", "values", "words"),
    [
        ("N,3,4,4", "Pad(x, c)", [1, 1, 1, 1], "pads have 4 values, but 4 axes need 8"),
        ("N,3,4,4", "Pad(x, c)", [0, 1, 1], "pads have 3 values, but 4 axes need 8"),
        ("N,3,4", "Pad(x, c)", [0] * 8, "pads have 8 values, but 3 axes need 6"),
        ("N,1,3,4,4", "Pad(x, c)", [0] * 6, "pads have 6 values, but 5 axes need 10"),
        ("N,3,4,4", "Resize(x, , c)", [2.0, 2.0], "scales have 2 values, but 4 axes need 4"),
        ("N,3,4,4", "Tile(x, c)", [1, 2], "repeats have 2 values, but it has 4 axes"),
        ("N,3,4,4", "Slice(x, c, one)", [0, 0], "must have as many values each"),
    ],
)
def test_a_list_of_the_wrong_length_is_refused_in_plain_words(shape, body, values, words, tmp_path):
    with pytest.raises(StudioError, match=f"'odd'.*{words}"):
        load(saved(model_of(shape, f"[odd] y = {body}", c=values, one=[1]), tmp_path))


def with_sparse_matrix(indices, dims=MATRIX.shape, as_node=False):
    values = numpy_helper.from_array(MATRIX[MATRIX != 0], "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), dims)
    model = model_of("N,4", "y = MatMul(x, w)")
    if as_node:
        model.graph.node.insert(0, helper.make_node("Constant", [], ["w"], sparse_value=sparse))
    else:
        model.graph.sparse_initializer.append(sparse)
    return model


@pytest.mark.parametrize("as_node", [False, True])
@pytest.mark.parametrize("indices", [np.flatnonzero(MATRIX), np.argwhere(MATRIX)])
def test_a_sparse_weight_opens_as_a_dense_one(indices, as_node, tmp_path):
    network = opened(saved(with_sparse_matrix(indices, as_node=as_node), tmp_path))
    np.testing.assert_array_equal(network.blocks[0].weights["matrix"], MATRIX.T)


@pytest.mark.parametrize("as_node", [False, True])
@pytest.mark.parametrize(
    ("indices", "dims", "words"),
    [
        ([1, 4, 8], (4, 2), "indices of 'w' do not fit"),
        ([1, 4, -1], (4, 2), "indices of 'w' do not fit"),
        ([1, 4], (4, 2), "indices of 'w' do not fit"),
        ([[0, 1], [2, 0], [3, 2]], (4, 2), "indices of 'w' do not fit"),
        ([1, 4, 7], (4, 10**12), "past the limit"),
    ],
)
def test_a_faulty_sparse_weight_is_refused(indices, dims, words, as_node, tmp_path):
    with pytest.raises(StudioError, match=words):
        load(saved(with_sparse_matrix(indices, dims, as_node), tmp_path))


def test_a_kernel_that_two_nodes_share_is_said_to_be_copied(tmp_path, caplog):
    body = "[first] a = Conv(x, k, b)  c = Relu(a)  [second] y = Conv(c, k, b)"
    network = opened(saved(model_of("N,2,8,8", body, k=(2, 2, 3, 3), b=(2,)), tmp_path))
    first, relu, second = (block.note for block in network.blocks)
    assert network.parameters == 76 and not relu
    assert "with second. They are now copies" in first
    assert "with first. They are now copies" in second
    assert len(caplog.records) == 1 and first in caplog.text


@pytest.mark.parametrize(
    ("body", "noted"),
    [
        ("a = MatMul(x, w)  t = Transpose(w)  c = MatMul(a, t)  y = Add(c, b)", [True, True]),
        (
            "a = MatMul(x, w)  t = Identity(w)  c = MatMul(a, v)  y = Gemm(c, t)",
            [True, False, True],
        ),
        ("a = Gemm(x, w, zeros)  y = Gemm(a, v, zeros)", [False, False]),
        ("a = Mul(x, b)  c = Add(x, b)  y = Mul(a, c)", [False] * 3),
        ("p, q = Split(both)  a = MatMul(x, p)  y = MatMul(a, q)", [False, False]),
    ],
)
def test_only_tied_weights_are_noted(body, noted, tmp_path):
    constants = {"w": (4, 4), "v": (4, 4), "b": (4,), "both": (8, 4), "zeros": [0.0] * 4}
    network = opened(saved(model_of("N,4", body, **constants), tmp_path))
    assert [bool(block.note) for block in network.blocks] == noted
