"""Some samples of a data set, as the network gets them. A click makes one the live input."""

from collections.abc import Callable, Sequence

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets import DataSet, misfit, shaped_for
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.panels.strip import SampleStrip
from cnnstudio.project.state import Origin, Source


class SetStrip(SampleStrip):
    def __init__(self, name: str, incoming: Incoming, is_live: bool = True) -> None:
        super().__init__(name)
        self.incoming = incoming
        self.indices: Sequence[int] | Array = ()
        self._source = Source(())
        if is_live:
            self.chosen.connect(self._show)

    def show_some(
        self, data: DataSet, indices: Sequence[int] | Array, caption: Callable[[int], str]
    ) -> None:
        """`caption` takes an index in the set."""
        project = self.incoming.session.project
        origin = Origin(kind="test" if project.opened and data is project.opened.test else "data")
        # A network that has yet to be fitted to the set will not get the samples as it would now.
        spec = None if misfit(project.network, data) else project.network.input
        data = shaped_for(project.network, data)
        self.indices, self._source = indices, Source(data.samples, origin)
        is_glance = not (spec and spec.centre)  # finding handwriting takes every pixel
        self.thumbnails.show_samples(
            len(indices),
            lambda place: _as_given(data.sample(int(indices[place]), is_glance), spec),
            lambda place: caption(int(indices[place])),
        )

    def clear(self) -> None:
        self.indices = ()
        self.thumbnails.show_samples(0, self._source.samples.__getitem__, str)

    def _show(self, place: int) -> None:
        self.incoming.show(self._source, int(self.indices[place]))


def _as_given(sample: Sample, spec: InputSpec | None) -> Sample:
    try:
        return Sample(sample.name, prepare(sample, spec)) if spec else sample
    except StudioError:
        return sample
