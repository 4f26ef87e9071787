from typing import Annotated

import numpy as np
import pytest

from cnnstudio import Layer, Range, StudioError
from cnnstudio.core.layer import summary_of
from cnnstudio_layers import Conv, Dropout, ReLU


def test_lists_and_numpy_numbers_become_plain_values():
    conv = Conv(filters=np.int64(4), kernel=[3, 5], padding=np.array([[0, 1], [2, 3]]))
    assert conv == Conv(filters=4, kernel=(3, 5), padding=((0, 1), (2, 3)))
    assert type(conv.filters) is int and type(Dropout(rate=0).rate) is float


@pytest.mark.parametrize(
    ("kind", "options", "words"),
    [
        (Conv, {"filters": 0}, "filters must be between 1 and 65536, not 0"),
        (Conv, {"filters": 2.5}, "a whole number"),
        (Conv, {"filters": True}, "a whole number"),
        (Conv, {"kernel": (3, 0)}, "between 1"),
        (Conv, {"padding": "full"}, "'valid' or 'same'"),
        (Conv, {"padding": ((1, -1),)}, "between 0"),
        (Conv, {"bias": 1}, "true or false"),
        (Dropout, {"rate": float("nan")}, "must be a number"),
        (Dropout, {"rate": 10**400}, "must be a number"),
    ],
)
def test_a_bad_value_is_named(kind, options, words):
    with pytest.raises(StudioError, match=words):
        kind(**options)


def test_an_annotation_gives_the_range_and_the_help():
    class Gain(Layer, id="test.gain"):
        start: Annotated[float, Range(0, 10), "The first factor."] = 1.0

    option = Gain.options["start"]
    assert (option.range, option.help) == (Range(0, 10), "The first factor.")
    assert (summary_of(Gain), summary_of(ReLU)) == ("", "Replace negative values by zero.")


def test_an_option_named_like_a_method_is_refused():
    with pytest.raises(TypeError, match="option named 'window'"):

        class Smooth(Layer, id="test.smooth"):
            window: int = 3


def test_an_option_that_cannot_be_saved_is_refused():
    with pytest.raises(TypeError, match="'table' has the type"):

        class Lookup(Layer, id="test.lookup"):
            table: dict
