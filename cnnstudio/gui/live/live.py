"""The live input: opening a device, passing its frames on, freezing one, and releasing it."""

from dataclasses import dataclass
from pkgutil import resolve_name

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QWidget

from cnnstudio.core.arrays import shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.data.live.stream import Stream
from cnnstudio.data.sample import Sample
from cnnstudio.gui.dialogs import message_box, reporting
from cnnstudio.gui.live.feeds.feed import Feed
from cnnstudio.gui.session import Session


@dataclass(frozen=True)
class Kind:
    name: str
    opener: str  # in `feeds`, which is slow to import
    gives_pictures: bool
    asks: bool = False


KINDS = (
    Kind("Camera", "video:camera", gives_pictures=True),
    Kind("Microphone", "sound:microphone", gives_pictures=False),
    Kind("Video file", "video:video_file", gives_pictures=True, asks=True),
    Kind("Serial port", "port:serial_port", gives_pictures=False, asks=True),
)


class Live(QObject):
    changed = Signal()  # it has begun or ended
    arrived = Signal(object)  # each picture, and each piece of a signal

    def __init__(self, session: Session, window: QWidget) -> None:
        super().__init__(window)
        self.session, self.window = session, window
        self.feed: Feed | None = None
        self.kind, self._stream = KINDS[0], Stream()
        session.leaving.connect(self.stop)
        session.input_chosen.connect(self.stop)
        session.design_changed.connect(self._follow_network)

    def open(self, kind: Kind) -> None:
        with reporting(self.window):
            if why := self._misfit(kind):
                raise StudioError(why)
            try:
                opener = resolve_name(f"{__package__}.feeds.{kind.opener}")
            except ImportError as error:
                raise StudioError(
                    f"Live input needs a library that is missing: {error}. "
                    "See “Installing” in the manual."
                ) from None
            if feed := opener(self.window, self.session.network.input):
                self.start(kind, feed)

    def start(self, kind: Kind, feed: Feed) -> None:
        self.stop()
        self.kind, self.feed, self._stream = kind, feed, Stream()
        feed.setParent(self)
        feed.arrived.connect(self._take)
        feed.failed.connect(self._fail)
        feed.stalled.connect(self.session.warned)
        self.changed.emit()
        try:
            feed.start()
        except BaseException:
            self.stop()
            raise

    def stop(self) -> None:
        """The input is again what it was before."""
        feed, self.feed = self.feed, None
        if feed:
            feed.blockSignals(True)
            feed.close()
            feed.deleteLater()
            self.session.show_live(None)
            self.changed.emit()

    def freeze(self) -> None:
        """The frame on show becomes an ordinary input, which also releases the device."""
        session = self.session
        if not session.is_live:
            self.stop()
            return
        with reporting(self.window):
            shown = session.state_on_show
            session.push("freeze", session.state.with_sample(shown.sample, shown.source, 0))

    def _take(self, piece: Sample) -> None:
        spec = self.session.network.input
        try:
            frame = piece if self.kind.gives_pictures else self._stream.frame(piece, spec)
        except StudioError as error:
            self._fail(str(error))
            return
        self.arrived.emit(piece)
        if self.feed:
            self.session.show_live(frame)

    def _fail(self, why: str) -> None:
        self.stop()
        message_box(self.window, why).open()

    def _follow_network(self) -> None:
        if self.feed and (why := self._misfit(self.kind)):
            self._fail(why)

    def _misfit(self, kind: Kind) -> str:
        shape = self.session.network.input.shape
        if kind.gives_pictures == (len(shape) == 3):
            return ""
        gives, takes = ("pictures", "a signal")[:: 1 if kind.gives_pictures else -1]
        return (
            f"A {kind.name.lower()} gives {gives}, but this network takes {takes} of "
            f"{shape_text(shape)}. Open an example for {gives}, or change the Input block's shape."
        )
