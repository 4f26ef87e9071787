"""What a network does over a data set, against plain loops."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Network, StudioError, train
from cnnstudio.data.sets import dataset_of
from cnnstudio.learn import evaluation
from cnnstudio.learn.evaluation import accuracy_by_shift, confusion, most_exciting
from cnnstudio.learn.starting import baseline_for
from cnnstudio_layers import Conv, Dense, Flatten, GlobalMaxPool, LogSoftmax, ReLU, Sigmoid, Softmax
from support.learning import bumps, small
from support.oracles import loop_trace

SHAPES = [(2, 16), (2, 6, 16)]


def noise(shape, classes=2, count=30):
    x = np.random.default_rng(0).normal(size=(count, *shape)).astype(np.float32)
    if len(shape) == 3:
        x[..., [0, -1], :] = x[..., [0, -1]] = 0.5
    return x, np.arange(count) % classes


def reader(shape, outputs=2, *end):
    return Network(shape, [Conv(filters=3), ReLU(), Flatten(), Dense(units=outputs), *end])


def test_confusion_has_a_row_for_each_true_class():
    counts = confusion([0, 0, 1, 2, 2, 2], [0, 1, 1, 0, 0, 2], 4)
    assert_array_equal(counts, [[1, 1, 0, 0], [0, 1, 0, 0], [2, 0, 1, 0], [0, 0, 0, 0]])
    assert_array_equal(confusion([], [], 2), np.zeros((2, 2)))


def test_confusion_refuses_labels_that_do_not_pair_up():
    with pytest.raises(StudioError, match="2 labels, but 1 predictions"):
        confusion([0, 1], [0], 2)
    with pytest.raises(StudioError, match="from 0 to 1"):
        confusion([0], [2], 2)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("name", ["Conv", "Dense"])
def test_the_most_exciting_samples_have_the_highest_peaks(shape, name, monkeypatch):
    monkeypatch.setattr(evaluation, "_INPUT_VALUES_AT_ONCE", 400)
    network, (x, y) = reader(shape), noise(shape)
    peaks = [maps[1].max() for maps in loop_trace(network, x)[name]]
    best = sorted(range(len(x)), key=lambda i: -peaks[i])[:5]
    result = most_exciting(network, dataset_of(x, y), network.id_of(name), 1, 5)
    assert ([index for index, _ in result.found], result.looked_at) == (best, 30)
    assert_allclose([peak for _, peak in result.found], np.take(peaks, best), atol=1e-5)


def test_of_a_large_set_a_part_is_searched_and_the_indices_are_those_of_the_whole(monkeypatch):
    monkeypatch.setattr(evaluation, "_MOST_LOOKED_AT", 10)
    network, (x, y) = reader((2, 16)), noise((2, 16))
    result = most_exciting(network, dataset_of(x, y), network.id_of("Conv"), 0)
    indices, peaks = map(list, zip(*result.found, strict=True))
    assert result.looked_at == len(indices) == 10 and max(indices) >= 10
    assert_allclose(peaks, loop_trace(network, x)["Conv"][indices, 0].max(1), atol=1e-5)


def test_a_channel_is_searched_though_a_later_block_does_not_fit():
    network, data = reader((2, 16)), dataset_of(*noise((2, 16), classes=5))
    broken, conv = network.remove("Flatten"), network.id_of("Conv")
    assert most_exciting(broken, data, conv, 0) == most_exciting(network, data, conv, 0)
    for channel in (-1, 3):
        with pytest.raises(StudioError, match=f"Conv has no channel {channel}"):
            most_exciting(network, data, conv, channel)
    with pytest.raises(StudioError, match="Dense: "):
        most_exciting(broken, data, network.id_of("Dense"), 0)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("outputs", "end"), [(3, []), (3, [Softmax()]), (3, [LogSoftmax()]), (1, []), (1, [Sigmoid()])]
)
def test_accuracy_by_shift_matches_shifting_each_sample_by_hand(shape, outputs, end):
    network, (x, y) = reader(shape, outputs, *end), noise(shape, max(2, outputs))
    shifts, accuracies = accuracy_by_shift(network, dataset_of(x, y), range(5, 30))
    assert_array_equal(shifts, range(-4, 5))
    for shift, accuracy in zip(shifts, accuracies, strict=True):
        moved = np.empty_like(x)
        moved[:] = np.median(x, 2, keepdims=True) if len(shape) == 2 else 0.5
        for column in range(max(0, shift), min(16, 16 + shift)):
            moved[..., column] = x[..., column - shift]
        scores = network.trace(moved)["Dense"]
        answers = scores.argmax(1) if outputs > 1 else scores[:, 0] > 0
        assert accuracy == pytest.approx(np.mean(answers[5:] == y[5:]))


def test_accuracy_by_shift_says_why_it_cannot_be_measured():
    x, y = bumps()
    for network, data, indices, cause in [
        (Network((16,), [Dense(units=2)]), dataset_of(x[:, 0], y), [0], "flat list"),
        (small(outputs=1, end=[]), dataset_of(x, x[:, 0, 0]), [0], "needs classes"),
        (small(), dataset_of(x, y), [], "no samples"),
    ]:
        with pytest.raises(StudioError, match=cause):
            accuracy_by_shift(network, data, indices)


@pytest.mark.parametrize(
    ("end", "ending"),
    [
        ([], []),
        ([Softmax()], [Softmax()]),
        ([LogSoftmax()], [Softmax()]),
        ([Sigmoid()], [Sigmoid()]),
    ],
)
def test_the_mlp_takes_and_gives_what_the_network_does(end, ending):
    network = replace(reader((2, 16), 3, *end).with_input(mean=2.0), classes="abc")
    mlp = baseline_for(network, 8)
    expected = [Flatten(), Dense(units=8), ReLU(), Dense(units=3), *ending]
    assert [block.layer for block in mlp.blocks] == expected
    assert (mlp.input, mlp.classes) == (network.input, network.classes)


def test_a_convolution_withstands_shifts_that_the_mlp_does_not():
    x, y = np.random.default_rng(0).normal(0, 0.1, (60, 1, 32)), np.arange(60) % 2
    x[:, 0, 15:17] += np.where(y[:, None], [1, -1], [-1, 1])
    data = dataset_of(x, y)
    cnn = Network((1, 32), [Conv(filters=8), ReLU(), GlobalMaxPool(), Dense(units=2)])
    of_cnn, of_mlp = (
        accuracy_by_shift(train(each, data, epochs=60).network, data, range(60))[1]
        for each in (cnn, baseline_for(cnn, 16))
    )
    assert of_cnn.min() > 0.95 and of_mlp[len(of_mlp) // 2] > 0.95 and of_mlp.mean() < 0.7


def test_only_samples_that_wake_a_channel_excite_it():
    x = -np.ones((30, 1, 8), np.float32)
    x[[4, 9], 0, 3] = 1, 2
    network = Network((1, 8), [Conv(filters=2, kernel=1), ReLU()])
    network = network.with_weights("Conv", kernel=[[[1]], [[1]]], bias=[0, -5])
    data, relu = dataset_of(x, np.arange(30) % 2), network.id_of("ReLU")
    assert most_exciting(network, data, relu, 0).found == [(9, 2), (4, 1)]
    assert most_exciting(network, data, relu, 1) == evaluation.Excitement([], 30)
