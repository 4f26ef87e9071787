"""Which column of a table is the label, and which others only repeat it."""

import numpy as np

from cnnstudio.data.names import listed, name_key
from cnnstudio.data.reading import Question
from cnnstudio.data.sets.labels import are_classes
from cnnstudio.data.sets.parts import ARCHIVE_NAME, HELD_OUT, TRAIN
from cnnstudio.data.survey import ENOUGH_ROWS, LABEL_HEADINGS, Survey

CLASS_WORDS = {"label", "labels", "class", "classes", "category", "digit", "species"}
_LABEL_WORDS = {"label", "labels", "class", "classes", "target", "targets"}
_SUBJECT_HEADINGS = {"activity", "emotion", "species", "digit", "outcome", "diagnosis", "dx"}
_SUBJECT_HEADINGS |= {"gesture", "action", "letter", "character", "fault", "breed", "variety"}
_AMOUNT_WORDS = {
    "price",
    "score",
    "cost",
    "quality",
    "rating",
    "income",
    "salary",
    "sales",
    "value",
}
_MOST_CLASSES_IN_COLUMNS = 1000


def label_columns(survey: Survey, columns: list[int]) -> list[int] | Question:
    """`columns` are those that the user has given no other role."""
    table = survey.table
    if ARCHIVE_NAME.search(table.name) and not table.header:
        return [0]
    values = [c for c in columns if survey.verdicts[c].look in ("value", "doubt")]
    words = [c for c in columns if survey.verdicts[c].look == "text" and _names_classes(survey, c)]
    found = headed_as_label(survey, columns)
    if (
        found
        and not table.header[-1]
        and all(row[-1] for row in table.probe)
        and found[0] in values
    ):
        text = f"The header of {table.name} is shorter than its rows, so which column is the label?"
        return Question.about("label", text, [str(survey.width), str(found[0] + 1)])
    ways = [[c] for c in found] or _likely(survey, values, words)
    if len(ways) == 1:
        return ways[0]
    names = [",".join(table.names[c] for c in way) for way in ways]
    either = f": {listed(names).replace(', ', ' or ')}" if 0 < len(names) <= 3 else ""
    names += [table.names[c] for c in (*words, *values[-1:], *values[:1], *values[1:-1][:6])]
    text = f"It is not clear which column of {table.name} holds the labels{either}."
    return Question.about("label", text, list(dict.fromkeys(names)))


def headed_as_label(survey: Survey, columns: list[int]) -> list[int]:
    """Of columns that say the same, only the one with words."""
    headed = [c for c in columns if survey.table.header and c not in survey.family]
    exact = [c for c in headed if name_key(survey.table.header[c]) in LABEL_HEADINGS]
    found = [c for c in headed if c in exact or {*survey[c].words} & _LABEL_WORDS]
    if len(found) > 1 and all(say_the_same(survey, found[0], c) for c in found[1:]):
        return [max(found, key=lambda c: survey.verdicts[c].look == "text")]
    return exact or found


def subject_columns(survey: Survey, columns: list[int]) -> list[int]:
    """Those that are headed by what is usually asked for, such as activity."""
    names = survey.table.names
    return [c for c in columns if name_key(names[c]) in _SUBJECT_HEADINGS and survey[c].repeats]


def say_the_same(survey: Survey, one: int, other: int) -> bool:
    return _match(survey[one].texts, survey[other].texts)


def copies_of(survey: Survey, label: list[int], values: list[int]) -> list[int]:
    """Columns that give the label away: the same classes as numbers, or as one-hot columns."""
    if len(survey.rows) < ENOUGH_ROWS:
        return []
    truth = survey[label[0]].texts if len(label) == 1 else _winners(survey, label)
    if 2 * len(set(truth)) > len(truth):  # amounts, which any column without repeats would match
        return [
            c
            for c in values
            if len(values) > 1 and survey.is_examined(c) and survey[c].texts == truth
        ]
    runs = (_one_hot_run(survey, each) for each in (values, values[::-1]))
    if run := next((run for run in runs if run and _match(_winners(survey, run), truth)), []):
        return run
    twins = [
        c
        for c in values
        if survey.is_examined(c) and survey[c].is_whole and _match(survey[c].texts, truth)
    ]
    # Where many columns do, they are the signal itself, without noise.
    return twins if len(twins) <= 2 and 2 * len(twins) < len(values) else []


def _likely(survey: Survey, values: list[int], words: list[int]) -> list[list[int]]:
    """Each way to choose the label that has something for it. One alone is plainly right."""
    table = survey.table
    keys = {name_key(table.header[c]): c for c in (*values, *words)} if table.header else {}
    if not values:
        return []
    last = values[-1]
    is_amount = bool({*survey[last].words} & _AMOUNT_WORDS)
    if named := subject_columns(survey, [*values, *words]):
        return [[c] for c in named] + [[last]] * is_amount
    if "y" in keys and "z" not in keys and not ("x" in keys and words):
        is_beside_x = "x" in keys and len(values) > 2  # then more likely a position
        return [
            [keys["y"]],
            *([c] for c in words),
            *([[last]] if is_beside_x and keys["y"] != last else []),
        ]
    if words:
        is_rival = last > words[-1] and (is_amount or _stands_out(survey, last, values))
        is_twin = is_rival and say_the_same(survey, words[0], last)
        return [[c] for c in words] + [[last]] * (is_rival and not is_twin)
    for end, others in ((last, values[-2::-1]), (values[0], values[1:])):
        if (run := _one_hot_run(survey, others)) and _match(
            _winners(survey, run), survey[end].texts
        ):
            return [[end]]
    runs = [run for each in (values[::-1], values) if (run := _one_hot_run(survey, each))]
    rest = [c for c in values if not any(c in run for run in runs)]
    ends = _numbered_ends(survey, rest, {values[0], last})
    ways = [*runs, *([c] for c in ends)]
    if table.header and len(ways) == 1:
        # Among columns with names of their own, any one may be what is asked for.
        others = [c for c in values if c not in ways[0]]
        is_last = ways[0][-1] == last and not any(
            survey[c].is_whole for c in others if c not in survey.family
        )
        if not (is_last or {*others} <= survey.family):
            return [*ways, *([c] for c in (last, values[0]) if c not in ways[0])]
    if table.header and not ways:
        return (
            [[c] for c in values if c not in survey.family]
            if len({*values} - survey.family) == 1 < len(values)
            else []
        )
    return ways


def _names_classes(survey: Survey, column: int) -> bool:
    """Words that never repeat name the samples, and some name a part such as training."""
    names = set(survey[column].texts)
    is_part = any(map(TRAIN.search, names)) and any(
        HELD_OUT.search(n) or "test" in n.lower() for n in names
    )
    is_named_so = bool({*survey[column].words} & {"usage", "split", "subset", "set", "partition"})
    is_at_an_end = column in (0, survey.width - 1)  # where a test set of one class has it too
    return (
        survey[column].repeats and not (is_part or is_named_so) and (len(names) > 1 or is_at_an_end)
    )


def _stands_out(survey: Survey, column: int, values: list[int]) -> bool:
    """Whole numbers that repeat, after columns of fractions."""
    others = [c for c in values if c != column][-3:]
    is_among_fractions = bool(others) and not any(survey[c].is_whole for c in others)
    return (
        survey[column].is_whole
        and is_among_fractions
        and 2 * survey[column].distinct <= len(survey.rows)
    )


def _numbered_ends(survey: Survey, values: list[int], ends: set[int]) -> list[int]:
    """The first and the last column, as far as they look like class numbers."""
    found = {}
    for end, neighbours in (
        ((values[0], values[1:3]), (values[-1], values[-3:-1])) if values else ()
    ):
        column = survey[end]
        is_like_them = len(neighbours) == 2 and all(
            {*survey[c].texts} == {*column.texts} for c in neighbours
        )
        if (
            end in ends
            and end not in survey.family
            and column.is_whole
            and not is_like_them
            and are_classes(column.finite)
        ):
            found[end] = np.unique(column.finite, return_counts=True)[1]
    # An image's corner is whole too, but is nearly always blank or takes many more values.
    varied = {
        c: counts for c, counts in found.items() if counts.max() < 0.9 * counts.sum()
    } or found
    fewest = min(map(len, varied.values()), default=0)
    return [column for column, counts in varied.items() if len(counts) < 4 * fewest]


def _one_hot_run(survey: Survey, columns: list[int]) -> list[int]:
    """The first of these columns, if just one of them holds a 1 in each row."""
    total = np.zeros(len(survey.rows))
    for count, column in enumerate(columns[:-1][:_MOST_CLASSES_IN_COLUMNS], 1):
        numbers = survey[column].numbers
        total = total + numbers
        if not np.isin(numbers, (0, 1)).all() or total.max() > 1 or not numbers.any():
            break
        if total.all():
            return sorted(columns[:count]) if count > 1 else []
    return []


def _winners(survey: Survey, run: list[int]) -> list[str]:
    return list(map(str, zip(*(survey[c].texts for c in run), strict=True)))


def _match(one: list[str], other: list[str]) -> bool:
    return 1 < len(set(one)) == len(set(other)) == len(set(zip(one, other, strict=True)))
