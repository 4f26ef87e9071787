"""Layers such as a third party writes: most declare little, and some swallow NaN."""

import numpy as np

from cnnstudio import Layer, Weight, Window
from support.networks import pick, random_layer, random_network, random_weights


class Gain(Layer, id="stranger.gain", piecewise_linear=True):
    def weights(self, shape):
        return {"gain": Weight((shape[0], *[1] * len(shape[1:])), init=1)}

    def forward(self, x, gain):
        return x * gain

    def backward(self, dy, x, y, gain):
        return dy * gain


class Mirror(Layer, id="stranger.mirror", piecewise_linear=True):
    def forward(self, x):
        return x[..., ::-1]

    def backward(self, dy, x, y):
        return dy[..., ::-1]


class Difference(Layer, id="stranger.difference", piecewise_linear=True):
    def forward(self, x):
        return x - np.roll(x, 1, -1)

    def backward(self, dy, x, y):
        return dy - np.roll(dy, -1, -1)


class NeighbourGate(Layer, id="stranger.gate"):
    def window(self, shape):
        return Window.over(shape) if len(shape) > 1 else None

    def forward(self, x):
        return x / (1 + np.roll(x, 1, 1) ** 2)


class RunningSum(Layer, id="stranger.running_sum"):
    def forward(self, x):
        return np.cumsum(x, -1)


class Switch(Layer, id="stranger.switch"):
    def forward(self, x):
        return np.where(np.roll(x, 1, -1) > 0, np.where(x > 0, x, 0), 0)


def with_strangers(rng):
    """A random network that goes on through third-party layers and built-in ones."""
    network = random_network(rng, sizes=(5, 8), depth=(1, 3), head=False)
    for _ in range(2):
        stranger = pick(rng, (Gain, Mirror, Difference, NeighbourGate, RunningSum))()
        built_in = random_layer(rng, pick(rng, ("Conv", "MaxPool")), network.output_shape)
        network = network.insert(len(network.blocks), stranger, built_in)
        for block_id in network.ids[-2:]:
            specs = network.steps[block_id].specs
            network = network.with_weights(block_id, **random_weights(rng, specs))
    return network


def random_cell(rng, shape):
    return tuple(int(rng.integers(n)) for n in shape)
