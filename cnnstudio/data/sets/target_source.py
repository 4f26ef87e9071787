"""What there is to predict in some data: its labels, the maps that go with it, or itself."""

from dataclasses import replace

from cnnstudio.core.errors import StudioError
from cnnstudio.data.reading import NONE, OF_MAPS, SELF, Question, Reading
from cnnstudio.data.sets.array_source import ArraySource
from cnnstudio.data.sets.dataset import DataSet, Target
from cnnstudio.data.sets.file_source import FileSource, is_recording
from cnnstudio.data.sets.map_sources import MapArrays, MapFiles
from cnnstudio.data.sets.source import Hints, Proposal, Source

_OF_LABELS = {"label", "layout", "window", "hop"}


class TargetSource:
    """Settles the target, and leaves the rest to the source that can read it."""

    def __init__(self, labelled: Source, name: str) -> None:
        self._labelled, self._name = labelled, name
        self._maps: MapFiles | MapArrays | None = None
        if isinstance(labelled, FileSource) and not is_recording(labelled.files[0]):
            self._maps = MapFiles(labelled.folder, labelled.files, labelled.name)
        elif isinstance(labelled, ArraySource):
            self._maps = MapArrays(labelled)

    def propose(self, given: Reading, hints: Hints) -> Proposal:
        target = given.target or self._likely_target(given, hints)
        if isinstance(target, Question):
            return Proposal(given, ("target",), [target])
        self._check(target, given)
        chosen = given.with_options(target=target, input_noise=None)
        if maps := self._maps_for(chosen):
            proposal = maps.propose(chosen, _with_tasks(hints, OF_MAPS))
        else:
            task = None if given.task in OF_MAPS else given.task
            plain = chosen.with_options(target=None, task=task)
            proposal = self._labelled.propose(plain, _with_tasks(hints, ("classes", "numbers")))
            proposal.settle(target=target)
            if target == SELF and proposal.reading.task == "classes":
                proposal.settle(task="maps")
            if target == SELF and any("task" in q.choices[0] for q in proposal.questions):
                return self.propose(given.with_options(task="numbers"), hints)  # they go unused
        proposal.options += ("target", *["input_noise"] * (target == SELF))
        proposal.targets = [NONE, SELF, *(self._maps.likely if self._maps else ())]
        if target == SELF:
            noises = (each.input_noise for each in (given, hints.usual, hints.earlier))
            proposal.settle(input_noise=next((n for n in noises if n is not None), None))
        return proposal

    def apply(self, reading: Reading) -> DataSet:
        maps = self._maps_for(reading)
        plain = reading.with_options(task="classes") if reading.task == "maps" else reading
        data = maps.apply(reading) if maps else self._labelled.apply(plain)
        if reading.target != SELF:
            return data
        return data.with_target(Target(noise=reading.input_noise or 0))

    def _likely_target(self, given: Reading, hints: Hints) -> str | Question | None:
        if hints.usual.target:
            return hints.usual.target
        is_labelled = given.task not in OF_MAPS if given.task else hints.usual.label
        if given.label or is_labelled:
            return None
        likely = self._maps.likely if self._maps else {}
        sure = [word for word, is_sure in likely.items() if is_sure or given.task]
        if len(sure) == 1:
            return sure[0]
        if sure or (likely and not hints.has_classes):
            text = f"The files of {self._name} seem to come in pairs. Which are the targets?"
            return Question.about("target", text, [*likely, NONE])
        return SELF if given.input_noise or hints.earlier.target == SELF else None

    def _check(self, target: str | None, given: Reading) -> None:
        if target in (None, NONE):
            if given.task in OF_MAPS:
                raise StudioError(
                    f"No targets are found in {self._name}. Set target to the folder or the array "
                    "that holds them, or to input."
                )
        elif target == SELF:
            if given.task == "masks":
                raise StudioError("The input cannot be its own mask.")
        elif self._maps is None:
            raise StudioError(
                f"Only pictures and arrays come in pairs. The target of {self._name} can be input."
            )
        elif given.task not in (None, *OF_MAPS):
            raise StudioError(f"With a target, the task is maps or masks, and not {given.task}.")

    def _maps_for(self, reading: Reading) -> MapFiles | MapArrays | None:
        """Labels are read as ever where they help to cut or to group the samples."""
        if reading.target in (None, NONE):
            return None
        is_labelled = isinstance(self._maps, MapArrays) and self._maps.has_labels
        is_labelled |= bool(_OF_LABELS & reading.given.keys())
        return None if reading.target == SELF and is_labelled else self._maps


def _with_tasks(hints: Hints, tasks: tuple[str, ...]) -> Hints:
    """Without a task of another kind."""
    usual, earlier = (
        each if each.task in tasks else each.with_options(task=None)
        for each in (hints.usual, hints.earlier)
    )
    return replace(hints, usual=usual, earlier=earlier)
