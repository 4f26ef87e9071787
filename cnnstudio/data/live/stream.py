"""The newest stretch of a signal that never ends."""

from dataclasses import replace

import numpy as np

from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.names import listed, missing_among, places_of
from cnnstudio.data.recording import length_of, window_length
from cnnstudio.data.sample import Sample

LOWEST_SOUND_RATE = 8000


def joined(earlier: Sample | None, piece: Sample) -> Sample:
    """A piece with other channels begins anew."""
    if earlier is None or earlier.channel_names != piece.channel_names:
        return piece
    return replace(piece, values=np.concatenate([earlier.values, piece.values], 1))


class Stream:
    """It keeps no more than the input covers."""

    def __init__(self) -> None:
        self._kept: Sample | None = None

    def frame(self, piece: Sample, spec: InputSpec) -> Sample:
        """The window that ends with this piece. Channels go by name, as a table's columns do."""
        whole = joined(self._kept, piece)
        self._kept = whole = replace(whole, values=whole.values[:, -window_length(whole, spec) :])
        names, wanted = whole.channel_names, spec.columns or spec.channel_names
        if places := places_of(wanted, names):
            whole = replace(whole, values=whole.values[places], channel_names=wanted)
        elif 0 < len(missing := missing_among(wanted, names)) < len(wanted):
            raise StudioError(f"{piece.name} sends {listed(names)}, but no {listed(missing)}.")
        if names and spec.shape == (len(whole.values),) and length_of(whole):
            return Sample(piece.name, whole.values[:, -1].copy())  # a line is a whole sample
        return whole
