"""Whether each row of a table is a sample, or a moment in a recording."""

import math

import numpy as np

from cnnstudio.data.reading import Question, Reading
from cnnstudio.data.sets.parts import ARCHIVE_NAME
from cnnstudio.data.sets.roles import STEADY, Roles
from cnnstudio.data.sets.source import Hints
from cnnstudio.data.sets.windows import asked_layout, is_smooth
from cnnstudio.data.survey import Column

_LONG_RUN, _SHORT_RUN = 16, 4  # rows with one label
_FEW_CHANNELS, _MOST_CHANNELS = 6, 32
_SENSOR_WORDS = {"x", "y", "z", "ax", "ay", "az", "gx", "gy", "gz", "acc", "accel", "acceleration"}
_SENSOR_WORDS |= {"gyro", "gyr", "accx", "accy", "accz", "ecg", "eeg", "emg", "ppg", "mv"}


def proposed_layout(
    roles: Roles, given: Reading, hints: Hints, label: Column | None
) -> str | Question:
    """`label` is None where the whole file has one."""
    table, values, usual = roles.survey.table, roles.values, hints.usual
    if given.layout or given.window or given.hop:
        return given.layout or "steps"
    if given.shape:
        return "rows"
    if usual.layout in ("rows", "steps") and table.named(usual.columns or ()) == values:
        return usual.layout
    is_one_sample = bool(hints.shape) and math.prod(hints.shape) == len(values)
    if len(values) > 2 * _MOST_CHANNELS or is_one_sample or ARCHIVE_NAME.search(table.name):
        return "rows"
    return _by_its_looks(roles, label, is_wanted=hints.shape[:-1] == (len(values),))


def drop_steady_columns(roles: Roles, kept: list[int]) -> None:
    """In a recording, a whole number that stays for long names its subject, and is no channel."""
    for column in roles.values.copy():
        own = roles.survey[column]
        is_subject = own.is_whole and own.run_length >= 4 * _LONG_RUN
        is_dead_channel = own.distinct == 1 and column > 0
        if is_subject and not is_dead_channel and column not in kept and len(roles.values) > 1:
            roles.values.remove(column)
            roles.reasons[column] = STEADY


def is_steady(column: Column) -> bool:
    """Whether it stays the same through whole takes, as the id of a series does."""
    lasts = column.distinct > 1 and column.rare_run_length >= 2 * _LONG_RUN
    return column.may_name and lasts and not column.is_clock


def _by_its_looks(roles: Roles, label: Column | None, is_wanted: bool) -> str | Question:
    """Rows are steps if a label lasts, and a time, the values or the network show a recording."""
    survey, values = roles.survey, roles.values
    classes = label if label and 2 * label.distinct <= len(survey.rows) else None
    run = classes.run_length if classes else len(survey.rows)
    numbers = np.column_stack([survey[c].numbers for c in values])
    smooth = is_smooth(numbers, np.array(classes.texts) if classes else None)
    is_timed = roles.time is not None
    is_counted = any(survey.verdicts[c].look == "id" and survey[c].rises for c in roles.ignored)
    is_sensed = 2 * sum(bool({*survey[c].words} & _SENSOR_WORDS) for c in values) > len(values)
    has_channels = is_sensed or len(values) <= _FEW_CHANNELS
    is_plain = is_timed + smooth + has_channels >= 2 or (smooth and is_counted)
    is_long = (classes.rare_run_length if classes else run) >= _LONG_RUN
    lasts = is_long and label is classes and len(values) <= _MOST_CHANNELS
    if lasts and (is_plain or is_wanted):
        return "steps"
    signs = is_timed + smooth + bool(classes) + 2 * (is_sensed and lasts and len(values) > 2)
    may_be = signs >= 2 and run >= _SHORT_RUN and len(survey.rows) >= 2 * _LONG_RUN
    is_bare = label is None and lasts and not survey.family and len(values) <= _FEW_CHANNELS
    return asked_layout(survey.table.name) if may_be or is_bare else "rows"
