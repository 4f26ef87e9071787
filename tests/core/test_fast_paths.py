import numpy as np
import pytest

from cnnstudio import Layer, Network, StudioError, Weight
from cnnstudio.testing import check_layer
from cnnstudio_layers import ReLU


class Contrary(Layer, id="test.contrary"):
    def forward(self, x):
        return x * 2

    def forward_for(self, shape):
        return lambda x: x * 3


def test_one_sample_and_a_batch_go_the_same_way():
    network = Network((1,), [Contrary()])
    assert network([1]).tolist() == [[3]]
    assert network([[1], [1]]).tolist() == [[3], [3]]


def test_a_fast_path_is_held_to_its_shape_at_every_call():
    class Shrinking(Contrary, id="test.shrinking"):
        def forward_for(self, shape):
            return lambda x: x[:, : int(x[0, 0])].astype(np.float64)

    network = Network((2,), [Shrinking()])
    assert [network([2, 0]).dtype for _ in range(2)] == [np.float32] * 2
    with pytest.raises(StudioError, match="output_shape promises"):
        network([1, 0])


def test_a_subclass_with_its_own_forward_drops_the_inherited_fast_path():
    class Capped(ReLU, id="test.capped"):
        def forward(self, x):
            return np.minimum(super().forward(x), 1)

    class Negating:
        def forward(self, x):
            return -x

    class Mixed(Negating, ReLU, id="test.mixed"):
        pass

    assert Network((2,), [Capped()])([-1, 5]).tolist() == [[0, 1]]
    assert Network((2,), [Mixed()])([-1, 5]).tolist() == [[1, -5]]


def test_a_weight_may_start_as_an_array():
    class Ramp(Layer, id="test.ramp"):
        def weights(self, shape):
            return {"ramp": Weight(shape[-1:], init=np.arange(shape[-1]), trainable=False)}

        def forward(self, x, ramp):
            return x * ramp

    check_layer(Ramp)
    assert Network((1, 3), [Ramp()])([[1, 1, 1]]).tolist() == [[[0, 1, 2]]]
    with pytest.raises(ValueError, match="init does not fit its shape, 3"):
        Weight((3,), init=[1, 2])
