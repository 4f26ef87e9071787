"""Which samples a network is judged on, and how its mistakes are ranked."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from cnnstudio import Network, StudioError, train
from cnnstudio.core.progress import Cancelled, watched
from cnnstudio.data.sets import dataset_of, read_dataset
from cnnstudio.learn.mistakes import mistakes_of, trial_for
from cnnstudio_layers import Conv, Dense, Flatten, Sigmoid, Softmax
from support.learning import bumps, small


def noise(count=200, classes=3, seed=0):
    x = np.random.default_rng(seed).normal(size=(count, 1, 8)).astype(np.float32)
    return x, np.arange(count) % classes


def reader(outputs, *end):
    return Network((1, 8), [Flatten(), Dense(units=outputs), *end])


@pytest.mark.parametrize(("outputs", "end", "classes"), [(3, Softmax(), 3), (1, Sigmoid(), 2)])
def test_the_wrong_answers_come_most_confident_first(outputs, end, classes):
    network, (x, y) = reader(outputs, end), noise(classes=classes)
    p = network(x) if outputs > 1 else np.hstack([1 - network(x), network(x)])
    wrong = sorted((i for i in range(200) if p[i].argmax() != y[i]), key=lambda i: -p[i].max())
    found = mistakes_of(network, dataset_of(x, y))
    assert found.indices[found.worst].tolist() == wrong
    assert found.summary == f"{len(wrong)} mistakes in 200 samples"
    first = wrong[0]
    assert found.caption(first) == (f"{y[first]} → {p[first].argmax()}", f"{p[first].max():.0%}")
    assert found.metrics.loss == pytest.approx(-np.log(p[range(200), y]).mean(), rel=1e-5)


def test_numbers_come_largest_error_first():
    network, (x, _) = reader(1), noise()
    y = x[:, 0, 0] * 1.5
    found, errors = mistakes_of(network, dataset_of(x, y)), np.abs(network(x)[:, 0] - y)
    assert_array_equal(found.worst, np.argsort(-errors))
    assert found.caption(found.worst[0])[1] == f"off by {errors.max():.3g}"


def test_maps_come_largest_error_first(tmp_path):
    network, (x, _) = Network((1, 8), [Conv(filters=1, padding="same")]), noise(40)
    np.savez(tmp_path / "signals.npz", x=x)
    found = mistakes_of(network, read_dataset(tmp_path / "signals.npz", target="input"))
    errors = ((network(x) - x) ** 2).mean((1, 2))
    assert_array_equal(found.worst, np.argsort(-errors))
    assert_allclose(found.sizes, errors, rtol=1e-5)


def test_what_was_trained_on_never_passes_for_a_test():
    (x, y), (other, labels) = bumps(), bumps(20, seed=1)
    data = dataset_of(x, y)
    result = train(small(), data, epochs=1, validation=0.2)
    held = trial_for(result.network, data)
    assert (held.name, held.caveat, len(held.indices)) == ("held-back samples", "", 12)
    assert not data.among(result.network.trained_on)[held.indices].any()

    trained = np.setdiff1d(range(60), held.indices)
    test = dataset_of(np.r_[other, x[trained[:5]]], np.r_[labels, y[trained[:5]]])
    tested = trial_for(result.network, data, test)
    assert (tested.data, tested.name, tested.indices.tolist()) == (
        test,
        "test samples",
        [*range(20)],
    )
    copies = dataset_of(x[trained], y[trained])
    assert trial_for(result.network, data, copies).name == "held-back samples"
    seen = trial_for(result.network, copies)
    assert seen.name == "training samples" and "no test" in seen.caveat


def test_an_unknown_past_is_said():
    network, data = reader(3), dataset_of(*noise())
    assert trial_for(network, data).caveat == "The network is untrained."
    imported = network.with_weights("Dense", bias=[1, 2, 3])
    assert "does not say" in trial_for(imported, data).caveat


def test_a_costly_network_runs_on_a_part_and_says_so():
    network, (x, y) = reader(3), noise()
    found = mistakes_of(network, dataset_of(x, y), work=1)
    assert found.samples == "100 of the 200 samples" and found.indices.max() > 100
    assert_array_equal(found.answers, network(x[found.indices]).argmax(1))


def test_classes_are_matched_by_name():
    network, (x, y) = reader(3), noise()
    found = mistakes_of(replace(network, classes=("2", "1", "0")), dataset_of(x, y))
    assert_array_equal(found.truth, 2 - y)


def test_a_network_that_cannot_be_judged_says_why():
    data = dataset_of(*noise())
    with pytest.raises(StudioError, match="has 3 classes"):
        mistakes_of(reader(2), data)
    with pytest.raises(StudioError, match="not all finite"):
        mistakes_of(reader(3).with_weights("Dense", matrix=np.full((3, 8), 3e38)), data)


def test_it_can_be_cancelled():
    def cancel(*_):
        raise Cancelled

    with watched(cancel), pytest.raises(Cancelled):
        mistakes_of(reader(3), dataset_of(*noise()))
