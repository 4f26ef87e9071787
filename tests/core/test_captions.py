import pytest

import cnnstudio_layers as layers
from cnnstudio import Layer, Network, Weight, Window
from cnnstudio.core.captions import caption_of, group_caption
from cnnstudio_layers import Add, Concat, Conv, Dense, MaxPool, Multiply, ReLU

PICTURE, SIGNAL = (32, 12, 12), (2, 16)


class Stencil(Layer, id="acme.stencil"):
    reach: int = 2

    def window(self, shape):
        return Window.over(shape, 2 * self.reach + 1, stride=3)

    def output_shape(self, shape):
        return (7, *self.window(shape).output(shape[1:]))

    def weights(self, shape):
        return {"gain": Weight((7,)), "taps": Weight((7, shape[0], *self.window(shape).size))}


@pytest.mark.parametrize(
    ("shape", "layer", "caption"),
    [
        (PICTURE, Conv(filters=16, kernel=5, stride=2), "16 × 5×5, stride 2"),
        (PICTURE, Conv(filters=6, kernel=5, padding="same"), "6 × 5×5, pad 2"),
        (PICTURE, Conv(filters=32, groups=32), "32 × 3×3, depthwise"),
        (PICTURE, Conv(groups=4, stride=(1, 2)), "8 × 3×3, 4 groups, stride 1 × 2"),
        ((1, 4, 4), Conv(filters=1), "1 × 3×3"),
        (SIGNAL, Conv(filters=4), "4 kernels of 3"),
        (
            SIGNAL,
            Conv(filters=1, dilation=2, padding=((4, 0),)),
            "1 kernel of 3, dilation 2, pad 4+0",
        ),
        (PICTURE, layers.ConvTranspose(filters=1), "1 × 2×2, 2× larger"),
        (PICTURE, MaxPool(), "2×2"),
        (PICTURE, MaxPool(size=3, stride=2, padding=1), "3×3, stride 2, pad 1"),
        (SIGNAL, MaxPool(stride=1), "2 wide, stride 1"),
        (PICTURE, layers.GlobalAveragePool(), "all 12×12"),
        (PICTURE, layers.Upsample(), "2× larger"),
        (PICTURE, layers.Resize(size=7), "to 7×7, method linear, align edges"),
        (PICTURE, layers.Pad(), "pad 1"),
        ((9,), Dense(units=120), "120 units"),
        ((9,), layers.Dropout(rate=0.25), "rate 0.25"),
        ((9,), layers.BatchNorm(), ""),
        ((9,), layers.Softmax(), ""),
        (PICTURE, ReLU(), ""),
        (PICTURE, layers.Flatten(), ""),
        (PICTURE, Dense(units=3, bias=False), "units 3"),  # it does not fit
        (PICTURE, Stencil(), "7 × 5×5, stride 3"),
    ],
)
def test_a_caption_says_what_a_block_does(shape, layer, caption):
    assert caption_of(Network(shape, [layer]), 1) == caption


def joined(join):
    conv = Conv(filters=2, padding="same")
    network = Network(SIGNAL, [conv, ReLU(), conv, join, ReLU()]).wire(4, 3, 0)
    return network.group([1, 5]).repeat([1, 5], 1).group([1, 10], "both")


@pytest.mark.parametrize(
    ("network", "captions"),
    [
        (joined(Add()), ["2 residual blocks", "residual block", "residual block"]),
        (joined(Multiply()), ["10 blocks", "5 blocks", "5 blocks"]),
        (joined(Concat()), ["10 blocks", "5 blocks", "5 blocks"]),
        (
            Network(PICTURE, [Conv(kernel=7), ReLU(), MaxPool()]).group([1, 3]),
            ["Conv 7×7, ReLU, MaxPool"],
        ),
    ],
)
def test_a_group_is_known_by_what_it_holds(network, captions):
    assert [group_caption(network, group) for group in network.groups] == captions
