import numpy as np
import pytest

from cnnstudio.insight.statistics import dead_channels, statistics


def test_zeros_dead_channels_and_bad_values_are_counted():
    found = statistics(np.array([[0, 0, 0, 0], [np.nan, 0, 0, 0], [-1, 0, 8, np.inf]], np.float32))
    assert (found.dead, found.non_finite, found.counts.sum()) == ((0,), 2, 10)
    assert (found.low, found.high, found.mean) == (-1, 8, 0.7)
    assert found.zero_share == pytest.approx(8 / 12)


@pytest.mark.parametrize("values", [[0, 0], [3e38, 3e38], [-3e38, 3e38], [1, 1.0000001]])
def test_any_finite_range_has_a_histogram(values):
    found = statistics(np.array(values, np.float32))
    assert found.counts.sum() == 2
    assert (np.diff(found.edges) > 0).all()


def test_with_no_finite_value_the_histogram_is_empty():
    found = statistics(np.full((2, 2), np.nan, np.float32))
    assert not found.counts.any()
    assert np.isnan(found.mean)


def test_each_unit_of_a_vector_is_a_channel():
    assert dead_channels(np.array([0.0, 2.0])).tolist() == [True, False]
