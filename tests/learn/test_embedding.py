"""The map of a block's outputs, against the eigenvectors of their covariance."""

import tracemalloc
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_limits

from cnnstudio import Network, StudioError, load, read_dataset
from cnnstudio.core.block import INPUT
from cnnstudio.data.sets import dataset_of
from cnnstudio.learn.embedding import embedding_of, principal_components
from cnnstudio_layers import Conv, Dense, ReLU


def exact(features):
    centred = features.reshape(len(features), -1).astype(float)
    centred -= centred.mean(0)
    variances, vectors = np.linalg.eigh(centred @ centred.T)
    return (vectors * np.sqrt(np.abs(variances)))[:, :-3:-1], variances[:-3:-1] / variances.sum()


def agreement(points, expected):
    return min(abs(np.corrcoef(points[:, i], expected[:, i])[0, 1]) for i in range(2))


@pytest.fixture(scope="module")
def digits():
    whole = read_dataset("digits")
    x = np.stack([whole.sample(i).values for i in range(400)])
    return x, dataset_of(x, whole.labels[:400])


@pytest.mark.parametrize("name", ["MaxPool 2", "Dense 2", "Softmax"])
def test_the_points_are_the_first_two_principal_components(digits, name):
    network, (x, data) = load("lenet"), digits
    found, (points, shares) = (
        embedding_of(network, data, network.id_of(name)),
        exact(network.trace(x)[name]),
    )
    assert_allclose(found.shares, shares, rtol=1e-3)
    assert_allclose(np.abs(found.points), np.abs(points), atol=0.01 * np.abs(points).max())
    assert found.axis_name(1) == f"Principal component 2 ({shares[1]:.0%} of the variance)"
    assert [found.key[i] for i in found.colours] == [data.label_text(i) for i in range(400)]
    assert_array_equal(embedding_of(network, data, network.id_of(name)).points, found.points)


def test_a_wide_block_gives_nearly_the_same_map_in_little_memory(digits):
    network, (x, data) = Network((1, 28, 28), [Conv(filters=128), ReLU()]), digits
    tracemalloc.start()
    with threadpool_limits(1):  # each thread holds a part of the batch
        found = embedding_of(network, data, network.id_of("ReLU"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    points, shares = exact(outputs := network(x))
    assert agreement(found.points, points) > 0.99 and peak < outputs.nbytes / 2
    assert_allclose(found.shares, shares, rtol=0.06)


@pytest.mark.parametrize("shape", [(1, 1), (2, 5), (30, 1), (30, 2)])
def test_few_samples_or_features_keep_their_distances(shape):
    features = np.random.default_rng(0).normal(size=shape) * 1e30
    points, shares = principal_components(features)
    gaps = [np.linalg.norm(each - each[0], axis=1) for each in (points, features)]
    assert_allclose(*gaps, atol=1e25)
    assert shares.sum() == pytest.approx(int(shape[0] > 1), abs=1e-5)


def test_the_axes_keep_pointing_the_same_way(digits):
    found = embedding_of(load("lenet"), digits[1], INPUT)
    mirrored = replace(found, points=found.points * (-1, 1))
    assert_array_equal(found.facing(mirrored).points, mirrored.points)


def test_many_classes_share_a_colour_and_numbers_get_bands():
    x, network = np.random.default_rng(0).normal(size=(100, 4)), Network((4,), [Dense(units=20)])
    labels = np.r_[np.arange(20), 9 + np.arange(80) % 11]
    found = embedding_of(network, dataset_of(x, labels), INPUT)
    assert found.key == (*map(str, range(9, 20)), "others")
    assert [found.key[i] for i in found.colours] == [str(n) if n > 8 else "others" for n in labels]
    found = embedding_of(network, dataset_of(x, x[:, 0]), INPUT)
    assert_array_equal(found.colours[np.argsort(x[:, 0])][[0, 30, 50, 70, 99]], range(5))


def test_a_dead_block_has_no_map(digits):
    network = Network((1, 28, 28), [Conv(filters=1), ReLU()]).with_weights("Conv", bias=[-99])
    with pytest.raises(StudioError, match="ReLU gives the same for every sample"):
        embedding_of(network, digits[1], network.id_of("ReLU"))
