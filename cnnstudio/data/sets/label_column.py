"""Which column of a table is the label, and which others only repeat it."""

import numpy as np

from cnnstudio.data.names import LABEL_HEADINGS, listed, name_key
from cnnstudio.data.reading import Question
from cnnstudio.data.sets.labels import are_classes
from cnnstudio.data.sets.parts import ARCHIVE_NAME, HELD_OUT, TRAIN
from cnnstudio.data.survey import ENOUGH_ROWS, Column, Survey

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
_TRAIT_WORDS = {"sex", "gender", "country", "city", "region"}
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
    twins = [c for c in values if survey.is_examined(c) and _match(survey[c].texts, truth)]
    # Where many columns do, they are the signal itself, without noise.
    twins = twins if len(twins) <= 2 and 2 * len(twins) < len(values) else []
    return twins + [c for c in values if survey.is_examined(c) and _flags_a_class(survey[c], truth)]


def _flags_a_class(column: Column, truth: list[str]) -> bool:
    """As is_cat does."""
    if column.distinct != 2:
        return False
    named = (name for name in set(truth) if name.lower() in column.words)
    return any(_match(column.texts, [str(each == name) for each in truth]) for name in named)


def _likely(survey: Survey, values: list[int], words: list[int]) -> list[list[int]]:
    """Each way to choose the label that has something for it. One alone is plainly right."""
    if not values:
        return []
    keys, last = {name_key(survey.table.names[c]): c for c in (*values, *words)}, values[-1]
    if named := subject_columns(survey, [*values, *words]):
        return [[c] for c in named] + [[last]] * _is_amount(survey[last])
    if "y" in keys and "z" not in keys and not ("x" in keys and words):
        may_be_a_position = "x" in keys and len(values) > 2 and keys["y"] != last
        return [[c] for c in (keys["y"], *words, *[last] * may_be_a_position)]
    if len(words) > 1 and _one_hot_run(survey, [*words, last]) == words:  # as True and False
        return [words]
    if words:
        return [[c] for c in words] + [[last]] * _rivals_words(survey, values, words)
    return _among_numbers(survey, values)


def _is_amount(column: Column) -> bool:
    return bool({*column.words} & _AMOUNT_WORDS)


def _rivals_words(survey: Survey, values: list[int], words: list[int]) -> bool:
    """Whether the last column is as likely the label as a column of words, such as sex, is."""
    last = values[-1]
    if last < words[-1] or say_the_same(survey, words[0], last):
        return False
    has_own_name = bool(survey.table.header) and last not in survey.family
    is_trait = bool({*survey[words[0]].words} & _TRAIT_WORDS) or values[0] < words[0]
    is_numbered = survey[last].is_whole and are_classes(survey[last].finite)
    is_named_rival = has_own_name and (is_trait or is_numbered or _is_amount(survey[last]))
    return is_named_rival or _stands_out(survey, last, values)


def _among_numbers(survey: Survey, values: list[int]) -> list[list[int]]:
    first, last = values[0], values[-1]
    for end, others in ((last, values[-2::-1]), (first, values[1:])):
        run = _one_hot_run(survey, others)
        if run and _match(_winners(survey, run), survey[end].texts):
            return [[end]]
    runs = [run for each in (values[::-1], values) if (run := _one_hot_run(survey, each))]
    rest = [c for c in values if not any(c in run for run in runs)]
    ways = [*runs, *([c] for c in _numbered_ends(survey, rest, {first, last}))]
    named = [c for c in values if c not in survey.family]
    if not survey.table.header or len(ways) > 1:
        return ways
    if not ways:
        return [named] if len(named) == 1 < len(values) else []
    # Among columns with names of their own, any one may be what is asked for.
    others = [c for c in named if c not in ways[0]]
    if not others or (ways[0][-1] == last and not any(survey[c].is_whole for c in others)):
        return ways
    return [*ways, *([c] for c in (last, first) if c not in ways[0])]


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
