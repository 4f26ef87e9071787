"""What the report says, section by section. One with nothing to say is left out."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from importlib.metadata import version
from importlib.resources import files
from itertools import compress
from xml.etree.ElementTree import Element

from cnnstudio.core import summary
from cnnstudio.core.arrays import compact, shape_text
from cnnstudio.core.block import INPUT_NAME
from cnnstudio.core.captions import caption_of
from cnnstudio.core.network import Network
from cnnstudio.core.precision import precision_note
from cnnstudio.gui.report.findings import Exhibit, Findings
from cnnstudio.gui.report.markup import Part, document, image, row, table, tag
from cnnstudio.gui.report.pictures import rows_of, thumbnail_png
from cnnstudio.gui.report.plots import chart, confusion_table
from cnnstudio.learn.mistakes import Mistakes
from cnnstudio.project import comparison
from cnnstudio.project.curves import MOST_CHARTED, loss_curves, score_curves
from cnnstudio.project.runs import RunLog

_LONG_TABLE = 40  # blocks
_MATRIX = "A row for each true class, and a column for each answer."


def page_of(found: Findings, figure: bytes | str, colours: Mapping[int, str]) -> bytes:
    """`figure` is a PNG, or why there is none. `colours` go by a run's number."""
    network, runs = found.network, found.document.runs
    sections = {
        "Network": _figure(found, figure),
        "Blocks": _blocks(network),
        "Runs": _runs(runs, colours),
        "Curves": _curves(runs, colours),
        "Confusion matrix": _confusion(found),
        "Mistakes": _mistakes(found),
        "Advice": (tag("p.advice", advice.text) for advice in found.advice),
        "Notes": _notes(network),
    }
    if len(network.blocks) > _LONG_TABLE:  # it would push the results pages down
        sections["Blocks"] = sections.pop("Blocks")
    said = {title: list(parts) for title, parts in sections.items()}
    body = [tag("section", tag("h2", title), *parts) for title, parts in said.items() if parts]
    title = found.name.removesuffix(".cnn")
    style = (files("cnnstudio.gui.report") / "report.css").read_text("utf-8")
    made = f"{date.today().isoformat()} · CNN Studio {version('cnnstudio')}"
    header = tag("header", tag("h1", title), tag("p.faint", made), *_overview(found))
    return document(title, style, header, *body)


def _overview(found: Findings) -> Iterator[Part]:
    network, mistakes = found.network, found.mistakes
    figures = [
        (shape_text(network.input.shape), "input"),
        (f"{network.parameters:,}", "parameters"),
        (compact(network.macs), "MACs a sample"),
    ]
    if mistakes:
        measure = "accuracy on" if mistakes.task.classes else "on"
        figures.append((mistakes.metrics.headline, f"{measure} {mistakes.samples}"))
    yield tag("div.tiles", *(tag("p", tag("b", value), name) for value, name in figures))
    said = [f"Data set {found.opened.data}."] if found.opened else []
    if found.opened and found.opened.test:
        said.append(f"Test set {found.opened.test}.")
    said += [mistakes.trial.caveat] if mistakes else [found.problem or "The project has no data."]
    yield tag("p", " ".join([*said, precision_note(network)]).strip())


def _figure(found: Findings, figure: bytes | str) -> Iterator[Part]:
    if isinstance(figure, str):
        yield tag("p", figure)
        return
    rows = rows_of(figure)
    for png, share in rows:
        yield tag("div.chain", image(png, "The chain of blocks", style=f"width: {share:.1%}"))
    continued = " The chain goes on from row to row." * (len(rows) > 1)
    yield tag("p.faint", f"Each block's output for the input “{found.sample_name}”.{continued}")
    for block_id, fault in found.trace.faults.items():
        yield tag("p.advice", f"{found.network.name_of(block_id)}: {fault.message}")


def _blocks(network: Network) -> Iterator[Part]:
    counted, (first, *others) = summary.block_rows(network), summary.COLUMNS
    rows, group = [row((INPUT_NAME, "", shape_text(network.input.shape), "", "", "", ""), 2)], ""
    for block, counts in zip(network.blocks, counted, strict=True):
        if (own := "".join(block.group[:1])) and own != group:
            rows.append(tag("tr.group", tag("th", own, colspan=len(others) + 2)))
        group, (name, *cells) = own, counts.cells()
        options = ", ".join(filter(None, (caption_of(network, block.id), "frozen" * block.frozen)))
        rows.append(row((name, options, *cells), 2, name="tr.inner" if own else "tr"))
    name, *cells = summary.total_row(counted).cells()
    yield table(
        (first, "Options", *others), [*rows, row((name, "", *cells), 2, name="tr.total")], 2
    )


def _named(name: str, run: RunLog, colours: Mapping[int, str]) -> Element:
    return tag("span.run", tag("i", style=f"background: {colours[run.number]}"), name)


def _runs(runs: Sequence[RunLog], colours: Mapping[int, str]) -> Iterator[Part]:
    if not (rows := comparison.run_rows(runs)):
        return
    cells: list[tuple[Part, ...]] = [(_named(r.name, r.run, colours), *r.cells()[1:]) for r in rows]
    is_used = [any(cell != "" for cell in column) for column in zip(*cells, strict=True)]
    left = sum(is_used[:3])
    lines = (row(list(compress(each, is_used)), left) for each in cells)
    yield table(list(compress(comparison.COLUMNS, is_used)), lines, left)
    details = tag("dl")
    for each in rows:
        run = each.run
        settings = ", ".join(run.settings.unusual().values()) or "the defaults"
        ending = () if each.seeds else (run.message, run.held_back, run.overfitting)
        said = " ".join(filter(None, (f"Settings: {settings}.", *ending)))
        details.extend([tag("dt", each.name), tag("dd", said)])
    yield details


def _curves(runs: Sequence[RunLog], colours: Mapping[int, str]) -> Iterator[Part]:
    """Runs on different data cannot be compared, so each set has its own charts."""
    for data_name in dict.fromkeys(run.data_name for run in runs):
        rows = comparison.run_rows([run for run in runs if run.data_name == data_name])
        shown = [run for each in rows[-MOST_CHARTED:] for run in each.runs]
        measures = {"Loss": loss_curves(shown), "Accuracy (%)": score_curves(shown)}
        if not (charts := [chart(c, colours, name) for name, c in measures.items() if c]):
            continue
        key = [_named(each.name, each.run, colours) for each in rows[-MOST_CHARTED:]]
        which = f"The newest {MOST_CHARTED} runs on" if len(rows) > MOST_CHARTED else "On"
        marks = "Dashed lines are for training, solid ones for validation. A dot is the best epoch."
        caption = tag("figcaption", tag("p", *key), tag("p.faint", f"{which} {data_name}. {marks}"))
        yield tag("figure", tag("div.charts", *charts), caption)


def _confusion(found: Findings) -> Iterator[Part]:
    """The open network's. Without its data, the one that the latest run recorded."""
    if mistakes := found.mistakes:
        if names := mistakes.task.classes:
            yield _matrix(
                confusion_table(mistakes.truth, mistakes.answers, names), _fairness(mistakes)
            )
        return
    for run in reversed(found.document.runs):
        names, saved = run.network.task.classes, run.predictions
        if saved and max(saved.truth.max(initial=0), saved.predicted.max(initial=0)) < len(names):
            part = f"{len(saved.truth):,} {'test' if saved.of_test else 'held-back'} samples"
            about = f"As {run.name} recorded it, on {part} of {run.data_name}."
            yield _matrix(confusion_table(saved.truth, saved.predicted, names), about)
            return


def _matrix(counts: Element, about: str) -> Element:
    how = _MATRIX if counts.get("class") == "matrix" else "The commonest confusions."
    return tag("figure", counts, tag("figcaption.faint", f"{how} {about}"))


def _fairness(mistakes: Mistakes) -> str:
    metrics = mistakes.metrics
    return (
        f"On {mistakes.samples}. The balanced accuracy is {metrics.balanced_accuracy:.1%}; always "
        f"answering the commonest class would score {metrics.baseline_accuracy:.1%}."
    )


def _mistakes(found: Findings) -> Iterator[Part]:
    if not (mistakes := found.mistakes):
        return
    said, exhibits = [f"{mistakes.summary}.", mistakes.trial.caveat], found.exhibits
    if mistakes.task.classes and exhibits:
        is_all = len(exhibits) == len(mistakes.worst)
        said.append("Most confident first." if is_all else f"The {len(exhibits)} most confident.")
    if has_maps := any(len(each.pictures) > 1 for each in exhibits):
        said.append("Each shows the input, the output and the target.")
    elif exhibits and mistakes.key:
        said.append(f"Under each: {mistakes.key}.")
    yield tag("p.lead", " ".join(filter(None, said)))
    yield tag("div.gallery" + ".maps" * has_maps, *map(_exhibit, exhibits))


def _exhibit(exhibit: Exhibit) -> Element:
    pictures = (image(thumbnail_png(each), exhibit.name) for each in exhibit.pictures)
    caption = tag("figcaption", "\n".join(exhibit.caption), tag("small.faint", exhibit.name))
    return tag("figure", tag("div", *pictures), caption)


def _notes(network: Network) -> Iterator[Part]:
    pairs = [(network.name_of(i), network.note_of(i)) for i in network.ids if network.note_of(i)]
    if pairs:
        yield tag(
            "dl", *(part for name, note in pairs for part in (tag("dt", name), tag("dd", note)))
        )
