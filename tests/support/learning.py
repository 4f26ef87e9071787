"""A small task to learn, and layers that misbehave. A worker process can import them too."""

import os
import time

import numpy as np
import psutil

from cnnstudio import Layer, Network
from cnnstudio_layers import BatchNorm, Conv, Dense, Flatten, ReLU, Softmax


def bumps(count=60, seed=0):
    """Noisy signals with a bump on the left (class 0) or the right (class 1)."""
    y = np.arange(count) % 2
    x = np.random.default_rng(seed).normal(0, 0.3, (count, 1, 16)).astype(np.float32)
    x[np.arange(count), 0, 3 + 9 * y] += 2
    return x, y


def small(*middle, outputs=2, end=None):
    end = [Softmax()] if end is None else end
    front = [Conv(filters=4), BatchNorm(), ReLU()]
    return Network((1, 16), [*front, *middle, Flatten(), Dense(units=outputs), *end])


def is_running(pid):
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class Wall(Layer, id="test.wall"):
    def forward(self, x):
        return x


_steps = {}


class Trouble(Wall, id="test.trouble"):
    """Goes wrong after some training steps. Each `after` can be used once in a process."""

    after: int = 0
    how: str = "raise"

    def training(self, rng, x):
        _steps[self] = _steps.get(self, 0) + 1
        print("chatter")
        if _steps[self] <= self.after:
            return self, {}
        if self.how == "exit":
            time.sleep(0.3)
            os._exit(7)
        if self.how == "raise":
            raise RuntimeError("out of order")
        return _NotANumber(), {}

    def backward(self, dy, x, y):
        return dy


class _NotANumber(Layer):
    def forward(self, x):
        return x * np.nan
