"""The map that the network should give for the sample on show."""

from contextlib import suppress

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.data.perturb import Perturbation, perturbed
from cnnstudio.project.data import OpenData
from cnnstudio.project.state import Computed


def target_of(computed: Computed, opened: OpenData | None) -> Array | None:
    """In the output's shape. None if the data has no maps to predict, or none for this sample."""
    state, network = computed.state, computed.state.network
    if opened is None or opened.data.target is None or network.output_shape is None:
        return None
    from cnnstudio.data.sets import misfit, named, shaped_for  # loaded with the data
    from cnnstudio.data.sets.targets import paired_map

    change, spec = state.perturbation, network.input
    if opened.data.target.values is None:
        if misfit(network, opened.data):
            return None
        clean = perturbed(computed.values, change.with_options(noise=0), spec)
        return clean.reshape(network.output_shape)
    data = opened.part(state.source.origin.kind)
    is_ours = data is not None and state.position < len(data)
    if data is None or not is_ours or data.sample_name(state.position) != state.sample.name:
        return None
    moved = Perturbation(shift=change.shift, shift_down=change.shift_down, rotation=change.rotation)
    if moved != Perturbation() and network.output_shape[1:] != spec.shape[1:]:
        return None
    with suppress(StudioError):
        if not misfit(network := named(network, opened.data), data):
            target = paired_map(network, shaped_for(network, data), state.position)
            target = perturbed(target, moved, spec)
            return network.task.sharpened(target[None]).reshape(target.shape)
    return None
