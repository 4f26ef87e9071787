"""A Reading says how files become samples. Where the files leave a doubt, it is a Question."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Annotated, Any, Literal, Self

from cnnstudio.core.arrays import shape_text
from cnnstudio.core.errors import StudioError
from cnnstudio.core.input_spec import Axes
from cnnstudio.core.option_text import parse_value
from cnnstudio.core.options import Options, Range

Delimiter = Literal["comma", "semicolon", "tab", "space", "bar"]
Names = tuple[str, ...]

NONE = "none"  # as a group, a time or a target
SELF = "input"  # as a target
OF_MAPS = ("maps", "masks")  # as a task
BY_FILE = "file"  # as a label or a group

_MOST_CHOICES = 8
OF_TEXT = ("encoding", "delimiter", "header")


class Reading(Options):
    """An option that is None is left to be proposed. Columns go by name, number or range."""

    part: Annotated[
        str | None, "What to read of a folder or an archive: train, test, or one of its files."
    ] = None
    encoding: Annotated[str | None, "Of the text, such as utf-8, cp1251 or gbk."] = None
    delimiter: Annotated[Delimiter | None, "What stands between the cells of a row."] = None
    header: Annotated[
        int | None, Range(0, 1000), "How many rows stand above the data: titles, headings, units."
    ] = None
    layout: Annotated[
        Literal["rows", "steps", "files"] | None,
        "A row is a sample (rows) or a moment in a recording (steps), or a file is a sample.",
    ] = None
    label: Annotated[
        Names | None,
        "What to predict: one or more columns, or an array. For files: folder, name, a part "
        "such as name:2 or folder:2, or file where each file is a class.",
    ] = None
    target: Annotated[
        str | None,
        "A map to predict in place of a label: input, as for an autoencoder; the folder, the "
        "names' ending or the array that holds one for each sample, such as masks; or none.",
    ] = None
    input_noise: Annotated[
        float | None,
        Range(0, 10),
        "With the target input: the noise for a denoiser to remove, as a share of the range.",
    ] = None
    task: Annotated[
        Literal["classes", "numbers", "maps", "masks"] | None,
        "Whether the labels are classes or numbers, or the targets maps of values or masks.",
    ] = None
    columns: Annotated[Names | None, "The columns or the array that are the values, in order."] = (
        None
    )
    ignore: Annotated[Names | None, "Columns to leave out."] = None
    keep: Annotated[Names | None, "Columns that are values, although they look like ids."] = None
    time: Annotated[str | None, "The column that gives the sample rate, or none."] = None
    group: Annotated[
        str | None,
        "What is held back whole, such as a speaker: a column, file, name:2, folder:2 or none.",
    ] = None
    shape: Annotated[
        tuple[int, ...] | None, Range(1), "Of one sample, with the channels first, such as 3x32x32."
    ] = None
    axes: Annotated[Axes | None, "Whether the channels come first or last in the file."] = None
    white: Annotated[
        float | None, Range(0, 1e12), "The number of a white pixel, or 0 if these are no pixels."
    ] = None
    window: Annotated[int | None, Range(1, 10**8), "The steps of a recording in one sample."] = None
    hop: Annotated[int | None, Range(1, 10**8), "The steps from one window to the next."] = None

    @classmethod
    def from_options(cls, values: dict[str, Any]) -> Self:
        """Also takes what people type: "a,b" for names, a column's number, or "3x32x32"."""
        typed = dict(values)
        for name, value in values.items():
            kinds = cls.options[name].kinds if name in cls.options else ()
            if Names in kinds and value is not None:
                typed[name] = tuple(map(str, value if isinstance(value, list | tuple) else [value]))
            elif str in kinds and type(value) is int:
                typed[name] = str(value)
            elif isinstance(value, str) and kinds and str not in kinds:
                typed[name] = parse_value(value.lower(), cls.options[name])
        return super().from_options(typed)

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in self.option_values().items() if value is not None}

    def for_other_files(self) -> Reading:
        """What carries over to a test set, or to later inputs."""
        return self.with_options(**dict.fromkeys(("part", *OF_TEXT)))

    def answered(self, options: Mapping[str, Any]) -> Reading:
        """With these too. Columns to ignore or keep add up, and a layout drops the others' own."""
        changes = dict(options)
        for name in {"ignore", "keep"} & changes.keys():
            changes[name] = changes[name] and (*(getattr(self, name) or ()), *changes[name])
        if "target" in changes and changes["target"] != self.target:
            changes = dict.fromkeys(("task", "input_noise")) | changes
        if "layout" in changes:
            changes = dict.fromkeys(("shape", "axes", "white", "window", "hop")) | changes
        return self.with_options(**changes)

    def refuse_all_but(self, names: Collection[str], what: str) -> None:
        """An option is obeyed or refused, and never passed over."""
        for name in self.given.keys() - {*names}:
            raise StudioError(f"The option {name} does not apply to {what}.")


@dataclass(frozen=True)
class Question:
    """Each choice holds the options that would settle it."""

    text: str
    choices: tuple[Mapping[str, Any], ...]

    @classmethod
    def about(cls, option: str, text: str, values: Sequence[Any]) -> Question:
        return cls(text, tuple({option: value} for value in values))

    def worded(self, form: Callable[[Mapping[str, Any]], str]) -> str:
        ways = [form(choice) for choice in self.choices[:_MOST_CHOICES]]
        ways += ["the like"] * (len(self.choices) > _MOST_CHOICES)
        return f"{self.text} Give {' or '.join(ways)}." if ways else self.text


class Unclear(StudioError):
    """Data or a model can be read in several ways, and only the user can tell which is right.

    Each of its `questions` has a `text`, and `choices` of options that would settle it.
    """

    def __init__(self, *questions: Question) -> None:
        super().__init__(" ".join(question.worded(as_keywords) for question in questions))
        self.questions = questions
        self.options = {name for each in questions for choice in each.choices for name in choice}


def as_keywords(options: Mapping[str, Any]) -> str:
    return ", ".join(f"{name}={option_text(name, value)!r}" for name, value in options.items())


def as_flags(options: Mapping[str, Any]) -> str:
    pairs = options.items()
    return " ".join(f"{flag(name)} {shlex.quote(option_text(name, v))}" for name, v in pairs)


def flag(name: str) -> str:
    return f"--{name.replace('_', '-')}"


def option_text(name: str, value: Any) -> str:
    if name == "shape":
        return shape_text(value).replace("×", "x")
    if isinstance(value, tuple | list):
        return ",".join(value)
    return f"{value:g}" if isinstance(value, float) else str(value)
