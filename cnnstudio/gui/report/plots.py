"""The report's curves and confusion matrix, which stay sharp in print."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from xml.etree.ElementTree import Element

import numpy as np

from cnnstudio.core.arrays import Array
from cnnstudio.gui.report.markup import row, table, tag
from cnnstudio.learn.evaluation import confusion
from cnnstudio.project.curves import Curve

_WIDTH, _HEIGHT = 440, 280
_LEFT, _RIGHT, _TOP, _BOTTOM = 58, 428, 8, 238  # of the frame
_MOST_CLASSES, _MOST_PAIRS = 24, 15


def ticks(low: float, high: float, least_step: float = 0) -> Array:
    """About five round numbers, of which the first and the last enclose the range."""
    rough = max((high - low) / 6, least_step) or abs(high) / 5 or 0.2
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * times for times in (1, 2, 5, 10) if power * times >= rough)
    first = math.floor(low / step)
    return np.arange(first, max(math.ceil(high / step), first + 1) + 1) * step


def chart(curves: Sequence[Curve], colours: Mapping[int, str], measure: str) -> Element:
    """By epoch. `colours` go by a run's number. A share in per cent need not start from zero."""
    values, is_share = np.concatenate([curve.ys for curve in curves]), measure.endswith("(%)")
    across = ticks(0, max(curve.xs[-1] for curve in curves), 1)
    up = ticks(min(values.min(), 95) if is_share else 0, values.max())

    def x_of(epochs: Array | float) -> Array:
        return np.asarray(np.interp(epochs, across[[0, -1]], (_LEFT, _RIGHT))).round(1)

    def y_of(values: Array | float) -> Array:
        return np.asarray(np.interp(values, up[[0, -1]], (_BOTTOM, _TOP))).round(1)

    parts = [tag("text.middle", f"{x:,.0f}", x=x_of(x), y=_BOTTOM + 17) for x in across]
    for value, y in zip(up, y_of(up), strict=True):
        parts.append(tag("line", x1=_LEFT, x2=_RIGHT, y1=y, y2=y))
        parts.append(tag("text.end", f"{value:.4g}", x=_LEFT - 7, y=y + 4))
    parts.append(tag("text.middle", "Epoch", x=(_LEFT + _RIGHT) / 2, y=_HEIGHT - 5))
    upright = f"translate(12 {(_TOP + _BOTTOM) / 2}) rotate(-90)"
    parts.append(tag("text.middle", measure, transform=upright))
    for curve in curves:
        thin, colour = curve.thinned(), colours[curve.run.number]
        xs, ys = x_of(thin.xs), y_of(thin.ys)
        points = " ".join(f"{x},{y}" for x, y in zip(xs, ys, strict=True))
        parts.append(tag(f"polyline.{curve.part}", points=points, stroke=colour))
        if best := curve.best:
            parts.append(tag("circle", cx=x_of(best[0]), cy=y_of(best[1]), r=4, fill=colour))
        elif len(xs) == 1:  # one point makes no line
            parts.append(tag("circle", cx=xs[0], cy=ys[0], r=2.5, fill=colour))
    box, about = f"0 0 {_WIDTH} {_HEIGHT}", f"{measure} by epoch"
    return tag("svg", *parts, viewBox=box, role="img", aria_label=about)


def confusion_table(truth: Array, answers: Array, names: Sequence[str]) -> Element:
    """Of too many classes to read as a matrix, the commonest confusions are listed."""
    present = np.union1d(truth, answers) if len(names) > _MOST_CLASSES else np.arange(len(names))
    if len(present) > _MOST_CLASSES:
        pairs = Counter(zip(truth[truth != answers], answers[truth != answers], strict=True))
        rows = (
            row((names[true], names[answer], f"{count:,}"), 2)
            for (true, answer), count in pairs.most_common(_MOST_PAIRS)
        )
        return table(("True class", "Mistaken for", "Samples"), rows, 2)
    counts = confusion(present.searchsorted(truth), present.searchsorted(answers), len(present))
    shown = [names[i] for i in present.tolist()]
    kind = "span.upright" if max(map(len, shown)) > 3 else "span"
    headings = tag("tr", tag("td"), *(tag("th", tag(kind, name)) for name in shown))
    headings.append(tag("th.recall", "recall"))
    lines = (_matrix_row(name, own, counts[own].tolist()) for own, name in enumerate(shown))
    return tag("table.matrix", tag("thead", headings), tag("tbody", *lines))


def _matrix_row(name: str, own: int, counts: list[int]) -> Element:
    total, line = sum(counts), tag("tr", tag("th", name))
    for answer, count in enumerate(counts):
        # A root makes a few mistakes visible beside the many right answers.
        colour, strength = "74 155 224" if answer == own else "240 140 40", count / (total or 1)
        shade = f"background: rgb({colour} / {0.8 * math.sqrt(strength):.0%})"
        line.append(tag("td", f"{count:,}" if count else "", style=shade))
    line.append(tag("th.recall", f"{counts[own] / total:.0%}" if total else ""))
    return line
