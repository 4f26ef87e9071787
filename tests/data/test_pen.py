import numpy as np
import pytest
from numpy.testing import assert_allclose

from cnnstudio import InputSpec
from cnnstudio.data.pen import blank, dragged, stroked
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sample import Sample

IMAGE = InputSpec(shape=(1, 28, 28), invert="auto", centre=True, black=-1)


def test_a_stroke_inks_its_line_and_the_eraser_takes_it_back():
    empty = blank(IMAGE)
    drawn = stroked(empty, IMAGE, (5.5, 3), (5.5, 20), erase=False)
    values = prepare(drawn, IMAGE)[0]
    assert (values[5, 3:20] == 1).all()
    assert (np.delete(values, [4, 5, 6], 0) == -1).all()
    assert not empty.values.any()
    assert stroked(drawn, IMAGE, (5.5, 3), (5.5, 20), erase=True).values.max() < 0.2


def test_a_stroke_outside_the_image_changes_nothing():
    assert not stroked(blank(IMAGE), IMAGE, (-9, -9), (-9, 50), erase=False).values.any()


def test_drawing_on_a_picture_starts_from_what_the_network_saw():
    paper = np.ones((1, 60, 60), np.float32)
    paper[0, 5:30, 10:13] = 0
    picture = Sample("one", paper, "picture")
    drawn = stroked(picture, IMAGE, (1.5, 1.5), (1.5, 1.5), erase=False)
    assert_allclose(prepare(drawn, IMAGE)[:, 4:], prepare(picture, IMAGE)[:, 4:], atol=1e-6)
    assert drawn.values[0, 1, 1] == 1


def test_a_drag_sets_a_line_in_the_units_that_are_shown():
    spec = InputSpec(shape=(2, 5), mean=(0, 10), deviation=(1, 2))
    values = dragged(blank(spec), spec, 1, (3, 3), (1, 1)).values
    assert values.tolist() == [[0] * 5, [0, 12, 14, 16, 0]]
    flat = InputSpec(shape=(3,))
    assert dragged(blank(flat), flat, 0, (9, 4), (9, 4)).values.tolist() == [0, 0, 4]


@pytest.mark.parametrize("normalise", ["standard", "standard by channel", "peak"])
def test_dragging_a_normalised_value_to_where_it_is_shown_leaves_it(normalise):
    spec = InputSpec(shape=(2, 3), normalise=normalise, mean=1)
    sample = Sample("x", np.array([[1, 2, 3], [100, 300, 200]], np.float32))
    point = (1, spec.standardise(sample.values[None])[0, 1, 1])
    assert_allclose(dragged(sample, spec, 1, point, point).values, sample.values, rtol=1e-5)
