"""The Mistakes tab: the samples that the network gets wrong, and a map of a block's outputs."""

from collections.abc import Callable
from functools import partial

from PySide6.QtCore import QObject, QTimer, Signal
from PySide6.QtGui import QHideEvent

from cnnstudio.core.block import INPUT
from cnnstudio.core.errors import explain
from cnnstudio.data.sets import shaped_for
from cnnstudio.gui.data.set_strip import SetStrip
from cnnstudio.gui.incoming import Incoming
from cnnstudio.gui.learning.controls import Controls
from cnnstudio.gui.learning.embedding_plot import EmbeddingPlot
from cnnstudio.gui.widgets import Line, Page, column, row
from cnnstudio.gui.worker import Worker
from cnnstudio.learn.embedding import Embedding, embedding_of
from cnnstudio.learn.mistakes import Mistakes, mistakes_of
from cnnstudio.project.state import Origin, Source

_PAUSE = 1500  # milliseconds between two looks at a network that is being trained
_MOST_MEASURED = 200  # captions


class MistakesPanel(Page):
    def __init__(self, controls: Controls, incoming: Incoming) -> None:
        super().__init__()
        self.controls, self.incoming, self.session = controls, incoming, controls.session
        self.found: Mistakes | None = None
        self.heading, self.map_heading = Line(), Line()
        self.gallery, self.plot = SetStrip("The mistakes", incoming), EmbeddingPlot()
        self._mapped: Embedding | None = None  # the last, whose axes the next one follows
        both = row(
            column(self.heading, self.gallery),
            column(self.map_heading, self.plot),
            margin=4,
        )
        both.setSpacing(12)
        both.setStretch(0, 6)
        both.setStretch(1, 5)
        self.setLayout(both)
        self._judging, self._mapping = _Query(self, self._say), _Query(self, self._say_of_map)
        self._judging.answered.connect(self._show_mistakes)
        self._mapping.answered.connect(self._show_embedding)
        self.plot.chosen.connect(self._show_sample)
        session = self.session
        self.follow(session.state_changed, session.selection_changed, session.data_changed)
        self.follow(controls.changed, self._judging.rested, self._mapping.rested)

    def refresh(self) -> None:
        self.controls.sets.open_own()
        state, block_id = self.session.state, self.session.selected
        data, test = self.controls.sets.data, self.controls.sets.test
        if data is None:
            self._judging.refuse("Open a data set to see what the network gets wrong.")
            self._mapping.refuse("")
            return
        is_training, asked = self.controls.trainer.is_running, (state.network, state.ablation)
        judge = partial(mistakes_of, state.shown, data, test)
        self._judging.ask(judge, (data, test), asked, is_training)
        embed = partial(embedding_of, state.shown, data, block_id)
        self._mapping.ask(embed, (data, block_id), asked, is_training)
        is_of_data = state.source.origin.kind == "data" and state.source.is_open
        self.plot.mark(state.position if is_of_data else None)

    def hideEvent(self, event: QHideEvent) -> None:
        self._judging.cancel()
        self._mapping.cancel()

    def _say(self, text: str) -> None:
        self.found = None
        self.gallery.clear()
        self.heading.say(text)

    def _say_of_map(self, text: str) -> None:
        self.map_heading.say("")
        self.plot.show_embedding(None, text)

    def _show_mistakes(self, found: Mistakes) -> None:
        self.found, worst, caveat = found, found.worst, found.trial.caveat
        summary = f"{found.summary}. {caveat}" if caveat else found.summary
        has_key = found.key and len(worst) and not caveat
        self.heading.say(f"{summary} · {found.key}" if has_key else summary)
        places = dict(zip(found.indices[worst].tolist(), worst.tolist(), strict=True))
        self.gallery.make_room_for([found.caption(place) for place in worst[:_MOST_MEASURED]])
        self.gallery.show_some(
            found.trial.data, list(places), lambda index: "\n".join(found.caption(places[index]))
        )

    def _show_embedding(self, found: Embedding) -> None:
        self._mapped = found = found.facing(self._mapped)
        hint = ". Click a block to see its own." * (self.session.selected == INPUT)
        self.map_heading.say(found.summary + hint)
        self.plot.show_embedding(found)

    def _show_sample(self, index: int) -> None:
        if found := self.plot.found:
            samples = shaped_for(self.session.network, found.data).samples
            self.incoming.show(Source(samples, Origin(kind="data")), index)


class _Query(QObject):
    """Work off the window's thread, which is done anew only when what it depends on changes."""

    answered = Signal(object)
    rested = Signal()  # it is ready for newer weights

    def __init__(self, parent: QObject, say: Callable[[str], None]) -> None:
        """`say` shows words in place of an answer."""
        super().__init__(parent)
        self._say, self._hides_progress = say, False
        self._subject: object = None
        self._network: object = None
        self._worker = Worker(self)
        self._pause = QTimer(self, singleShot=True, interval=_PAUSE)
        self._worker.finished.connect(self.answered)
        self._worker.failed.connect(self._fail)
        self._worker.progressed.connect(self._show_progress)
        self._worker.rested.connect(self._pause.start)
        self._pause.timeout.connect(self.rested)

    def ask(
        self, job: Callable[[], object], subject: object, network: object, is_training: bool
    ) -> None:
        """Training brings new weights many times a second, so those wait their turn."""
        is_update = is_training and subject == self._subject
        if is_update and (self._worker.is_busy or self._pause.isActive()):
            return
        if (subject, network) != (self._subject, self._network):
            self._subject, self._network, self._hides_progress = subject, network, is_update
            self._worker.cancel()
            self._worker.submit(job)

    def refuse(self, why: str) -> None:
        self._subject = self._network = None
        self._worker.cancel()
        self._say(why)

    def cancel(self) -> None:
        if self._worker.is_busy:
            self._subject, self._hides_progress = None, True
            self._worker.cancel()

    def _show_progress(self, what: str, share: float) -> None:
        if self._worker.is_busy and not self._hides_progress:
            self._say(f"{what}… {share:.0%}")

    def _fail(self, error: BaseException) -> None:
        self._say(explain(error))
