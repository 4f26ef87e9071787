"""Each column's role: a value, the label, a group, the time, or ignored."""

from dataclasses import dataclass, field

from cnnstudio.core.errors import StudioError
from cnnstudio.data.names import listed
from cnnstudio.data.reading import BY_FILE, NONE, Question, Reading
from cnnstudio.data.sets.label_column import copies_of, headed_as_label, label_columns
from cnnstudio.data.sets.parts import ARCHIVE_NAME
from cnnstudio.data.sets.source import PREVIEW_ROWS, Hints, Preview, Role
from cnnstudio.data.survey import Survey

STEADY = "it stays the same for long stretches"


@dataclass
class Roles:
    survey: Survey
    label: list[int] = field(default_factory=list)
    values: list[int] = field(default_factory=list)
    group: int | None = None
    time: int | None = None
    reasons: dict[int, str] = field(default_factory=dict)  # why a column is no value
    questions: list[Question] = field(default_factory=list)

    def names(self, columns: list[int]) -> tuple[str, ...]:
        return tuple(self.survey.table.names[c] for c in columns)

    @property
    def ignored(self) -> list[int]:
        used = {*self.label, *self.values, self.group, self.time}
        return [c for c in range(self.survey.width) if c not in used]

    @property
    def offered_groups(self) -> dict[str, str]:
        survey = self.survey
        columns = [
            c for c in self.ignored if survey.verdicts[c].look == "group" or c in self.steady
        ]
        names = survey.table.names
        return {
            names[c]: f"{survey[c].distinct:,} of {names[c]}"
            for c in columns
            if survey[c].distinct > 1
        }

    @property
    def steady(self) -> list[int]:
        return [c for c, reason in self.reasons.items() if reason == STEADY]

    @property
    def preview(self) -> Preview:
        table, width = self.survey.table, self.survey.width
        found: dict[int | None, Role] = {self.time: "time", self.group: "group"}
        found.update(dict.fromkeys(self.values, "value"))
        found.update(dict.fromkeys(self.label, "label"))
        roles = [found.get(c, "ignored") for c in range(width)]
        reasons = [self.reasons.get(c, "") * (roles[c] == "ignored") for c in range(width)]
        return Preview(table.names, table.probe[:PREVIEW_ROWS], roles, reasons)


def proposed_roles(survey: Survey, given: Reading, hints: Hints, has_label: bool) -> Roles:
    """Without `has_label`, the labels lie elsewhere."""
    table, roles, usual = survey.table, Roles(survey), hints.usual
    ignored, kept = (table.find(names or ()) for names in (given.ignore, given.keep))
    roles.group = _one_column(survey, given.group, usual.group)
    roles.time = _one_column(survey, given.time, None)
    named = table.find(given.columns or ())
    if has_label:
        taken = {*ignored, *kept, *named, roles.group, roles.time}
        free = [c for c in range(survey.width) if c not in taken]
        hinted = table.named(usual.label or ())
        label = table.find(given.label or ()) or (
            hinted if hinted and {*hinted} <= {*free} else None
        )
        found = label or label_columns(survey, free)
        if isinstance(found, Question):
            roles.questions.append(found)
        else:
            roles.label = found
    _check_apart(roles, ignored, [*kept, *named])
    others = {*ignored, *roles.label, roles.group, roles.time}
    free = [c for c in range(survey.width) if c not in others]
    roles.reasons = {c: survey.verdicts[c].reason for c in free}
    hinted = None if kept else table.named(usual.columns or ())
    if given.columns is not None or hinted:
        roles.values = [c for c in named or hinted or () if c not in others]
    else:
        _propose_values(roles, free, kept)
    if given.time is None:
        times = (c for c in free if c not in roles.values and survey.verdicts[c].look == "time")
        roles.time = min(times, key=lambda c: survey.verdicts[c].is_by_values, default=None)
    return roles


def _one_column(survey: Survey, given: str | None, usual: str | None) -> int | None:
    table = survey.table
    if given is None:
        return next(iter(table.named([usual or ""]) or ()), None)
    if given.lower() in (NONE, BY_FILE) and not table.named([given]):
        return None
    if len(found := table.find([given])) != 1:
        raise StudioError(f"{given!r} must be one column of {table.name}.")
    return found[0]


def _check_apart(roles: Roles, ignored: list[int], values: list[int]) -> None:
    single = [c for c in (roles.group, roles.time) if c is not None]
    others = [*ignored, *single]
    for these, those in ((roles.label, [*others, *values]), (values, others)):
        if both := sorted({*these} & {*those}):
            raise StudioError(f"{listed(roles.names(both))} cannot have two roles.")


def _propose_values(roles: Roles, free: list[int], kept: list[int]) -> None:
    survey, table = roles.survey, roles.survey.table
    is_archive = bool(ARCHIVE_NAME.search(table.name)) and not table.header
    looks = {c: "value" if c in kept or is_archive else survey.verdicts[c].look for c in free}
    values = [c for c in free if looks[c] in ("value", "doubt")]
    if roles.label and not is_archive:
        open_ = [c for c in values if c not in kept]
        named = [c for c in open_ if c in headed_as_label(survey, [c])]
        roles.reasons |= dict.fromkeys(named, "it is named like a label")
        copies = copies_of(survey, roles.label, [c for c in open_ if c not in named])
        roles.reasons |= dict.fromkeys(copies, "it repeats the label")
        values = [c for c in values if c not in {*named, *copies}]
    for column in [c for c in values if looks[c] == "doubt"]:
        name, verdict = table.names[column], survey.verdicts[column]
        if verdict.is_by_values and not column and roles.label == [1]:  # an id, then the label
            values.remove(column)
            roles.reasons[column] = "it is an id"
        elif not roles.questions:
            text = f"In {table.name}, {name} {verdict.reason}. Is it a value to learn from?"
            roles.questions.append(Question(text, ({"ignore": name}, {"keep": name})))
    roles.values = values
