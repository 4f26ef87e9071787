"""One piece of work: the network and its input with their undo, the data, and the runs."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from cnnstudio.core.atomic import replacing
from cnnstudio.core.block import unused_name
from cnnstudio.core.errors import StudioError
from cnnstudio.core.groups import folded_at_first
from cnnstudio.core.layer import Layer
from cnnstudio.core.network import Network
from cnnstudio.data.reading import Reading
from cnnstudio.formats.models import (
    EXAMPLES,
    example_file,
    is_example,
    is_imported,
    load,
    load_example,
)
from cnnstudio.formats.saved_layer import relinked
from cnnstudio.learn.events import Event, Finished
from cnnstudio.learn.settings import Settings
from cnnstudio.project.changes import option_words
from cnnstudio.project.data import DataChoice, OpenData, place_of
from cnnstudio.project.document import Document
from cnnstudio.project.history import History
from cnnstudio.project.runs import RunLog
from cnnstudio.project.state import Source, State
from cnnstudio.project.storage import read_project, stamp_of, write_project
from cnnstudio.registry.catalogue import catalogue

if TYPE_CHECKING:
    from cnnstudio.data.sets import Hints
    from cnnstudio.learn.training import Listener, Result

PathLike = str | os.PathLike[str]


class ChangedOnDisk(StudioError):
    """Saving would replace what another program has written meanwhile."""


class Project:
    """All that a .cnn file holds. Edits of the network and its input can be undone.

    `settings` has the training settings. `runs` lists the runs, the oldest first, each with its
    `name`, `network`, `history`, and `validation` and `test` metrics.
    """

    def __init__(self, start: Network | Document, name: str = "Untitled") -> None:
        document = start if isinstance(start, Document) else Document(State.of(start))
        self.history = History(document.state)
        self.choice: DataChoice | None = document.data
        self.opened: OpenData | None = None
        self.settings, self.preferences = document.settings, document.preferences
        if self.preferences.folded is None:
            self.prefer(folded=folded_at_first(self.network))
        self.runs = list(document.runs)
        self.name = name
        self.path: Path | None = None
        self.stamp: str | None = None  # of the file, as it was opened or last saved
        self.saved: Document | None = self.document

    # Files.

    @classmethod
    def open(
        cls, model: PathLike, *, layers: Iterable[type[Layer]] = (), up_to: str | None = None
    ) -> Project:
        """Opens a .cnn file as it was left, or starts from an example or an imported model."""
        path = Path(os.path.abspath(model))  # noqa: PTH100 (`absolute` would keep "..")
        if is_example(model) and up_to is None:
            return cls.example(os.fspath(model).lower())
        if is_imported(path) or not path.exists() or up_to is not None:
            return cls(load(model, layers=layers, up_to=up_to), path.name)
        known = catalogue().layers | {layer.id: layer for layer in layers}
        with path.open("rb") as file:
            project = cls(read_project(file, path.name, path.parent, known), path.name)
            project.path, project.stamp = path, stamp_of(file)
        return project

    @classmethod
    def example(cls, name: str) -> Project:
        """With the input and the data that it comes with, and no file to be saved over."""
        if name not in EXAMPLES:
            return cls(load_example(name), name)
        with example_file(name) as file:
            return cls(read_project(file, name, Path(), catalogue().layers), name)

    def save(self, path: PathLike | None = None, *, overwrite: bool = False) -> None:
        """Writes a .cnn file. Without `overwrite`, it refuses if its file has changed on disk."""
        target = self.path if path is None else Path(os.path.abspath(path))  # noqa: PTH100
        if target is None:
            raise StudioError(f"{self.name} has no file yet. Give a path.")
        document = self.document
        self.mark_saved(document, target, self.write(document, target, overwrite))

    def write(self, document: Document, path: Path, overwrite: bool = False) -> str | None:
        """Gives the file's stamp. It changes nothing here, so another thread may call it."""
        if is_imported(path):
            raise StudioError("A project is saved as a .cnn file. For ONNX, export it.")
        with replacing(path) as file:
            write_project(document, file, path.parent)
            file.flush()
            stamp = stamp_of(Path(file.name))
            if not overwrite and self._is_own(path) and self.is_changed_on_disk:
                raise ChangedOnDisk(f"{path.name} has changed on disk since it was opened.")
        return stamp

    def mark_saved(self, document: Document, path: Path, stamp: str | None) -> None:
        self.saved, self.path, self.name, self.stamp = document, path, path.name, stamp

    @property
    def is_changed_on_disk(self) -> bool:
        """Whether another program has written its file since it was opened or saved."""
        return self.path is not None and stamp_of(self.path) not in (self.stamp, None)

    @property
    def document(self) -> Document:
        runs = tuple(run.frozen() for run in self.runs if run.is_worth_saving)
        return Document(self.state, self.choice, self.settings, self.preferences, runs)

    @property
    def has_unsaved(self) -> bool:
        """Whether anything differs from the file. Recovery keeps a copy while it does."""
        return self.saved is None or self.is_modified or not self.state.shows_same(self.saved.state)

    @property
    def is_modified(self) -> bool:
        """Whether to ask before it is discarded. Trying inputs on an example changes no file."""
        if (saved := self.saved) is None or not self.document.is_same_but_for_state(saved):
            return True
        looks_same = self.state.shows_same(saved.state) and self.preferences == saved.preferences
        if self.path and not looks_same:
            return True
        return self.network != saved.state.network and self.network != relinked(saved.state.network)

    def take_as_given(self, change: Callable[[], object]) -> None:
        """Makes a change that the user has not asked for, so that it leaves nothing to save."""
        before, saved = self.document, self.saved
        change()
        if saved is not None:
            kept = {
                name: getattr(self.document, name)
                for name in ("data", "preferences")
                if getattr(saved, name) == getattr(before, name)
            }
            if saved.state.shows_same(before.state):
                kept["state"] = replace(saved.state, sample=self.state.sample)
            self.saved = replace(saved, **kept)

    def _is_own(self, path: Path) -> bool:
        return (
            self.path is not None
            and path.exists()
            and self.path.exists()
            and path.samefile(self.path)
        )

    # The network and its input.

    @property
    def state(self) -> State:
        return self.history.current

    @property
    def network(self) -> Network:
        """The network as it is now."""
        return self.state.network

    @property
    def scaling_note(self) -> str:
        """A warning for an imported model of images that has no pixel scaling; or else empty."""
        spec = self.network.input
        if not (is_imported(Path(self.name)) and spec.may_be_picture and spec.is_unscaled):
            return ""
        return f"{self.name} does not state how its pixels were scaled, so they run from 0 to 1."

    def edit(
        self, label: str, change: Callable[[Network], Network], source: Source | None = None
    ) -> None:
        """One undo step. During a gesture, `change` gets the network from before the gesture."""
        base = self.history.base
        state = base.with_network(change(base.network))
        if source is not None:
            state = state.with_sample(source.samples[0], source, 0)
        if state.network != self.network:
            self.push(label, state)

    def load_weights(self, path: PathLike) -> None:
        """One undo step: the weights that the network's exported PyTorch script wrote."""
        from cnnstudio.formats.pytorch.weights import load_weights

        self.edit("load weights", lambda network: load_weights(network, path))

    def push(self, label: str, state: State) -> None:
        self.history.push(label, state, state.bytes_beyond(self.history.base))

    def prefer(self, **preferences: Any) -> None:
        self.preferences = self.preferences.with_options(**preferences)

    def undo(self) -> None:
        """Takes back the latest edit or run."""
        self.travel(-1)

    def redo(self) -> None:
        """Does again what was last undone."""
        self.travel(1)

    def travel(self, steps: int) -> None:
        self.history.step(steps)
        # An earlier step may hold the classes of a plugin as it was then.
        if (network := relinked(self.network)) is not self.network:
            self.history.revise(replace(self.state, network=network))

    # Data and training.

    def open_data(
        self,
        data: PathLike | None = None,
        test: PathLike | None = None,
        *,
        reset: bool = False,
        **reading: Any,
    ) -> OpenData:
        """Reads this data and remembers it. Without any, it reads the data that it remembers.

        The options are a `Reading`'s. With `reset`, how earlier data was read does not count.
        """
        from cnnstudio.project.opening_data import open_data, reopen_data  # slow to load

        tested, given = None if test is None else place_of(test), Reading.from_options(reading)
        if data is not None:
            choice = DataChoice(place_of(data), given, tested)
            return self.use_data(open_data(choice, self.hints(reset)))
        if self.choice is None:
            raise StudioError(f"{self.name} has no data yet. Give a file or a folder.")
        choice = replace(self.choice, test=tested or self.choice.test)
        return self.use_data(reopen_data(choice.changed(given) if given.given else choice))

    def hints(self, is_reset: bool = False) -> Hints:
        """What the network, and the data that it was trained on, say of how to read more."""
        from cnnstudio.data.sets import Hints

        return Hints.of(self.network, self.choice.reading if self.choice else None, is_reset)

    def use_data(self, opened: OpenData) -> OpenData:
        if self.choice and self.choice.place != opened.choice.place:
            self.history.rewrite(State.apart_from_data)
        self.choice, self.opened = opened.choice, opened
        return opened

    def new_run(self, network: Network, settings: Settings, name: str = "") -> RunLog:
        """A log for a run on the open data."""
        assert self.opened is not None
        taken = {run.name for run in self.runs}
        number = max((run.number for run in self.runs), default=0) + 1
        log = RunLog(
            unused_name(name or f"Run {number}", taken),
            network,
            self.opened.data.name,
            settings,
            number=number,
            reading=_reading_words(self.opened),
        )
        self.runs.append(log)
        return log

    def is_on_open_data(self, run: RunLog) -> bool:
        opened = self.opened
        trained_on = run.data_name, run.reading
        return opened is not None and trained_on == (opened.data.name, _reading_words(opened))

    def train(self, on_event: Listener | None = None, **settings: Any) -> Result:
        """Trains here and now, with these changes to the saved settings, and adds the run."""
        from cnnstudio.learn.training import train_with
        from cnnstudio.project.reopening import with_data_sample

        chosen = self.settings.with_options(**{"reset": False, "fine_tune": False} | settings)
        opened = self.opened or self.open_data()
        log = self.new_run(self.network, chosen)

        def tell(event: Event) -> None:
            log.take([event])
            if on_event:
                on_event(event)

        try:
            result = train_with(self.network, opened.data, chosen, opened.test, tell)
        except BaseException:
            self.runs.remove(log)
            raise
        if result.interrupted:
            log.take([Finished({}, result.message)])
        log.network, log.history = result.network, list(result.history)
        self.edit("train", lambda _: result.network)
        self.history.revise(with_data_sample(self.state, opened.data))
        return result

    def take_training(self, run: RunLog, earlier: Network) -> None:
        """A run's first weights are an undo step. Later ones replace the `earlier` ones wherever
        they stand, so that what the user does meanwhile can be undone apart from the run."""
        before, trained = self.state, run.network
        if before.network is earlier and before.run is not run:
            state = replace(before.with_network(trained), run=run)
            self.history.interject("train", state, state.bytes_beyond(before))
            return
        pairs = zip(earlier.blocks, trained.blocks, strict=True)
        newer, made = {id(a.weights): b.weights for a, b in pairs}, {id(earlier): trained}

        def retrained(state: State) -> State:
            if state.run is not run:
                return state
            if (key := id(state.network)) not in made:
                blocks = (
                    replace(b, weights=newer.get(id(b.weights), b.weights))
                    for b in state.network.blocks
                )
                made[key] = replace(state.network, blocks=tuple(blocks))
            return replace(state, network=made[key])

        self.history.rewrite(retrained)


def _reading_words(opened: OpenData) -> tuple[str, ...]:
    return tuple(option_words(*each) for each in opened.choice.given.given.items())
