"""A first network for a data set."""

import math
from collections.abc import Mapping

from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.data.sets.dataset import DataSet
from cnnstudio.data.sets.fitting import input_shape

_SHORTEST_SIGNAL = 16
_LONG_SIGNAL = 1000


def starter(data: DataSet, layers: Mapping[str, type[Layer]]) -> Network:
    """A small untrained network that suits the data. `layers` holds the layer classes by id."""

    def layer(name: str, **options: object) -> Layer:
        if (kind := layers.get(f"cnnstudio.{name}")) is None:
            raise StudioError(f"This needs the layer cnnstudio.{name}, which is not loaded.")
        return kind.from_options(options)

    def stage(filters: int, kernel: int, stride: int = 1) -> list[Layer]:
        options = {"filters": filters, "kernel": kernel, "stride": stride}
        conv = layer("conv", **options, padding="same", bias=False)
        return [conv, layer("batch_norm"), layer("relu")]

    shape, chain = input_shape(data), list[Layer]()
    size = shape[-1]
    if len(shape) == 3:
        size, filters = min(shape[1:]), 16
        while not chain or size > 7:
            chain += [*stage(filters, 3), layer("max_pool", size=min(2, size))]
            size, filters = size // 2, min(64, 2 * filters)
        chain += [layer("flatten"), layer("dropout", rate=0.25)]
    elif len(shape) == 1 or (shape[0] == 1 and size < _SHORTEST_SIGNAL):
        # So few values are separate measurements, each with a scale of its own.
        shape, chain = (size,), [layer("dense", units=32), layer("relu")]
    elif size < _LONG_SIGNAL:
        for filters, kernel in ((16, 7), (32, 5), (32, 3)):
            chain += stage(filters, kernel)
            if size >= 32:
                chain.append(layer("max_pool", size=2))
                size //= 2
        # Pooling over all of a short signal would forget where things happen.
        chain += [layer("flatten"), layer("dropout", rate=0.25)]
    else:
        # A bank of filters, then how strongly each one rings in each short stretch.
        stretch = min(16, size // 128)
        chain = [*stage(32, 64, stride=8), layer("max_pool", size=stretch), *stage(48, 5)]
        size //= 8 * stretch
        for pool in [2, *[4] * int(math.log(max(1, size / 32), 4))]:
            chain += [layer("max_pool", size=pool), *stage(48, 5)]
        chain.append(layer("global_average_pool"))
    chain.append(layer("dense", units=len(data.classes) or math.prod(data.labels.shape[1:])))
    if data.classes:
        chain.append(layer("softmax"))
    # How loud a recording is says more about the microphone than about its class.
    normalise = "standard" if data.rates and data.classes else "no"
    spec = InputSpec.from_options(
        {"shape": shape, "sample_rate": data.rate, "normalise": normalise}
    )
    if len(shape) == 1:
        spec = spec.with_options(channel_names=data.columns)
    if data.kind == "drawing":
        spec = spec.with_options(centre=True, invert="auto")
    return Network(spec, chain, classes=data.classes)
