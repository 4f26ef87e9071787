"""Classic kernels, a kernel's frequency response, and fresh weights."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import reduce
from typing import Literal, get_args

import numpy as np
from numpy.typing import ArrayLike

from cnnstudio.core.arrays import Array, Shape, shape_text
from cnnstudio.core.block import Block
from cnnstudio.core.errors import StudioError
from cnnstudio.core.network import Network
from cnnstudio.core.weights import Weight, Weights

Scheme = Literal["default", "he", "glorot", "normal", "zeros"]
SCHEMES: tuple[Scheme, ...] = get_args(Scheme)

_MIN_FREQUENCIES = 256
_MAX_FREQUENCIES = 65_536


def _centre(size: Shape) -> Shape:
    """Of two middle cells the first, which "same" padding lines up with the output."""
    return tuple((n - 1) // 2 for n in size)


def _identity(size: Shape) -> Array:
    kernel = np.zeros(size)
    kernel[_centre(size)] = 1
    return kernel


def _spike(size: Shape) -> Array:
    """The centre against all the other cells."""
    return np.asarray(_identity(size) * math.prod(size) - 1)


def _laplacian(size: Shape) -> Array:
    """The centre against the rest of its row and column."""
    kernel, centre = np.zeros(size), _centre(size)
    for axis, n in enumerate(size):
        line = tuple(slice(None) if other == axis else i for other, i in enumerate(centre))
        kernel[line] += _spike((n,))
    return kernel


def _binomial(n: int) -> Array:
    """A row of Pascal's triangle, scaled to add up to 1."""
    logs = np.array([-math.lgamma(k + 1) - math.lgamma(n - k) for k in range(n)])
    row = np.exp(logs - logs.max())
    return np.asarray(row / row.sum())


def _sobel(size: Shape, axis: int) -> Array:
    """A difference along `axis`, smoothed along the other."""
    factors = [_binomial(n) * 2 ** min(n - 1, 2) for n in size]
    n = size[axis]
    factors[axis] = np.convolve(_binomial(n - 1) * min(n - 1, 2), [-1, 1]) if n > 1 else np.zeros(1)
    return np.asarray(reduce(np.multiply.outer, factors))


_MAKERS: dict[str, Callable[[Shape], Array]] = {
    "edge": lambda size: _laplacian(size) if len(size) > 1 else _sobel(size, 0),
    "Sobel across": lambda size: _sobel(size, -1),
    "Sobel down": lambda size: _sobel(size, 0),
    "blur": lambda size: np.full(size, 1 / math.prod(size)),
    "sharpen": lambda size: _identity(size) + _laplacian(size),
    "spike": _spike,
    "identity": _identity,
    "zero": np.zeros,
}
PRESETS = tuple(_MAKERS)


def preset(name: str, size: Shape) -> Array:
    """One of `PRESETS`. In 1D, edge and both Sobels are the same difference."""
    if name not in _MAKERS:
        raise StudioError(f"There is no preset {name!r}. The presets are: {', '.join(PRESETS)}.")
    if len(size) not in (1, 2) or min(size) < 1:
        raise StudioError(f"A preset needs a 1D or 2D kernel, not {shape_text(size) or 'none'}.")
    return _MAKERS[name](tuple(size)).astype(np.float32)


def frequency_response(
    kernel_1d: ArrayLike, dilation: int = 1, rate: float | None = None
) -> tuple[Array, Array]:
    """Frequencies up to half the rate (in Hz, or else cycles a sample), and the gain at each."""
    taps = np.asarray(kernel_1d, np.float64)
    if taps.ndim != 1 or not taps.size:
        raise StudioError("A frequency response needs a 1D kernel.")
    steps = min(max(_MIN_FREQUENCIES, 4 * len(taps) * dilation), _MAX_FREQUENCIES)
    # Taps a whole period apart have the same phase, so a very long kernel may wrap round.
    spread = np.bincount(np.arange(len(taps)) * dilation % (2 * steps), taps, 2 * steps)
    with np.errstate(all="ignore"):
        return np.linspace(0, (rate or 1) / 2, steps + 1), np.abs(np.fft.rfft(spread))


def kernel_response(network: Network, block_id: int, kernel: Array) -> tuple[Array, Array, str]:
    """In hertz only where the block's cells are as far apart as the input's."""
    step = network.steps[block_id]
    earlier = (network.steps[i] for i in network.ids[1 : network.ids.index(block_id)])
    keeps_rate = all(s.window and max(s.window.stride + s.window.repeat) == 1 for s in earlier)
    rate = network.input.sample_rate if keeps_rate else None
    frequencies, gains = frequency_response(
        kernel, step.window.dilation[0] if step.window else 1, rate
    )
    return frequencies, gains, "Hz" if rate else "cycles a cell"


def reinitialised(network: Network, block_id: int | None, scheme: Scheme, seed: int) -> Network:
    """New weights for one block, or for all. Those that start as a constant go back to it."""
    if scheme not in SCHEMES:
        raise StudioError(f"There is no scheme {scheme!r}. The schemes are: {', '.join(SCHEMES)}.")
    seed = Network(network.input, seed=seed).seed
    chosen = network.ids if block_id is None else (network.block(block_id).id,)

    def restarted(spec: Weight) -> Weight:
        if scheme == "default" or not isinstance(spec.init, str):
            return spec
        return replace(spec, init=0.0 if scheme == "zeros" else scheme)

    def renewed(block: Block) -> Block:
        specs = {name: restarted(spec) for name, spec in network.steps[block.id].specs.items()}
        if block.id not in chosen or not specs:
            return block
        return replace(block, weights=Weights().fitted(specs, (seed, block.id)))

    return replace(network, blocks=tuple(map(renewed, network.blocks)))
