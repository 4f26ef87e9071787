"""Seeded random int8 networks."""

import numpy as np

from cnnstudio import Network
from cnnstudio.core.int8.calibration import calibrated, provisional_plan
from cnnstudio_layers import AveragePool, Conv, MaxPool
from support import networks
from support.networks import ON_ANY, ON_MAPS, RARE_ON_MAPS, TO_VECTOR, pick


def random_integer_network(rng, sizes=(6, 15), filters=(1, 10)):
    """All of its blocks have an integer form. Convolutions are often followed by what fuses."""
    shape = (int(rng.integers(1, 5)), *rng.integers(*sizes, pick(rng, (1, 2, 2))).tolist())
    first = Conv(filters=int(rng.integers(*filters)), padding=pick(rng, ("same", "valid")))
    network = networks.with_layer(rng, Network(shape), first)
    for _ in range(rng.integers(2, 9)):
        if network.blocks[-1].layer.id == Conv.id and rng.random() < 0.6:
            for kind in ("BatchNorm", pick(rng, ("ReLU", "Clip"))):
                network = _grown(rng, network, [kind]) if rng.random() < 0.6 else network
            space = network.output_shape[1:]
            size = tuple(int(rng.integers(1, min(n, 4) + 1)) for n in space)
            network = networks.with_layer(
                rng, network, pick(rng, (MaxPool, AveragePool))(size=size)
            )
        others = (pick(rng, ON_ANY), pick(rng, RARE_ON_MAPS))
        network = _grown(rng, network, (*ON_MAPS, "Conv", "Conv", "Conv", "skip", *others))
    if rng.random() < 0.6:
        network = _grown(rng, network, TO_VECTOR)
        for _ in range(rng.integers(1, 4)):
            network = _grown(rng, network, ("Dense", "Dense", pick(rng, ON_ANY), "skip"))
    return network


def integer_case(seed, **options):
    """An int8 network, and a batch that also goes beyond the range that it was calibrated on."""
    rng = np.random.default_rng(seed)
    network = random_integer_network(rng, **options)
    x = networks.random_batch(rng, network, 3) + np.float32(rng.normal())
    return calibrated(network, [x[:2]]), x


def _grown(rng, network, kinds):
    while provisional_plan(grown := networks.grown(rng, network, kinds)).floats:
        pass
    return grown
