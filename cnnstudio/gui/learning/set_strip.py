"""Some samples of a data set, as the network gets them. A click makes one the live input."""

from collections.abc import Callable, Sequence

from cnnstudio.core.arrays import Array
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import InputSpec
from cnnstudio.data.prepare import prepare
from cnnstudio.data.sample import Sample
from cnnstudio.data.sets import DataSet, shaped_for
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.panels.strip import SampleStrip
from cnnstudio.project.state import Origin, Source


class SetStrip(SampleStrip):
    def __init__(self, name: str, incoming: Incoming) -> None:
        super().__init__(name)
        self.incoming = incoming
        self.indices: Sequence[int] | Array = ()
        self._source = Source(())
        self.chosen.connect(self._show)

    def show_some(
        self, data: DataSet, indices: Sequence[int] | Array, caption: Callable[[int], str]
    ) -> None:
        """`caption` takes an index in the set."""
        project = self.incoming.session.project
        origin = Origin(kind="test" if project.opened and data is project.opened.test else "data")
        data = shaped_for(project.network, data)
        self.indices, self._source, spec = indices, Source(data.samples, origin), self.incoming.spec
        self.thumbnails.show_samples(
            len(indices),
            lambda place: _as_given(data.sample(int(indices[place])), spec),
            lambda place: caption(int(indices[place])),
        )

    def clear(self) -> None:
        self.indices = ()
        self.thumbnails.show_samples(0, self._source.samples.__getitem__, str)

    def _show(self, place: int) -> None:
        self.incoming.show(self._source, int(self.indices[place]))


def _as_given(sample: Sample, spec: InputSpec) -> Sample:
    try:
        return Sample(sample.name, prepare(sample, spec))
    except StudioError:  # the network does not suit the set yet
        return sample
