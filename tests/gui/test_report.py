"""The HTML report, from the command line and from the window."""

import base64
import io
import os
import subprocess
import sys
from html.parser import HTMLParser
from xml.etree.ElementTree import TreeBuilder

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QPushButton

from cnnstudio import Network, load
from cnnstudio.gui.report.findings import findings_of
from cnnstudio.gui.report.plots import confusion_table, ticks
from cnnstudio.gui.report.writing import write_report
from cnnstudio.project.project import Project
from cnnstudio_layers import Conv, Dense, ReLU
from support.learning import bumps, small

MARKUP = '</title><script>x</script>"><a href=y>&amp;'


class Reader(HTMLParser):
    def __init__(self):
        super().__init__()
        self.tree = TreeBuilder()
        self.handle_data, self.handle_endtag = self.tree.data, self.tree.end

    def handle_starttag(self, tag, attributes):
        self.tree.start(tag, dict(attributes))
        if tag in ("meta", "img"):
            self.tree.end(tag)


def read(path):
    (reader := Reader()).feed(path.read_text("utf-8"))
    return reader.tree.close()


def sections(page):
    return {each.findtext("h2"): each for each in page.iter("section")}


def text(element):
    return " ".join(element.itertext())


def picture(element):
    return Image.open(io.BytesIO(base64.b64decode(element.get("src").partition(",")[2])))


@pytest.fixture
def report(qapp, tmp_path, studio):
    def write(project):
        write_report(findings_of(project.document, project.name), tmp_path / "report.html")
        return read(tmp_path / "report.html")

    return write


def trained(tmp_path, names=("left", "right")):
    """A fifth of its labels are wrong, so that it makes mistakes."""
    x, y = bumps(200)
    y[::5] = 1 - y[::5]
    np.savez(tmp_path / "bumps.npz", x=x, y=np.array(names)[y])
    project = Project(small().with_note("Conv", "Four kernels.\nThey find bumps."), "bumps.cnn")
    project.open_data(tmp_path / "bumps.npz")
    project.train(epochs=3, validation=0.25)
    project.train(epochs=5, validation=0.25, reset=True)
    return project


def counts_in(page):
    rows = sections(page)["Confusion matrix"].iterfind(".//tbody/tr")
    return [[int(cell.text or 0) for cell in row.iter("td")] for row in rows]


def test_the_command_needs_no_display_and_reports_the_runs_own_figures(tmp_path):
    (project := trained(tmp_path)).save(tmp_path / "bumps.cnn")
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}

    def run(output):
        command = [sys.executable, "-m", "cnnstudio", "report", "bumps.cnn", "-o", output]
        return subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)

    assert (done := run("out.html")).returncode == 0 and not done.stderr
    found = sections(page := read(tmp_path / "out.html"))
    saved, expected = project.runs[-1].predictions, np.zeros((2, 2), int)
    np.add.at(expected, (saved.truth, saved.predicted), 1)
    assert counts_in(page) == expected.tolist()
    wrong = saved.indices[saved.truth != saved.predicted]
    shown = {each.get("alt") for each in found["Mistakes"].iter("img")}
    assert shown == {f"bumps.npz[{i}]" for i in wrong} and len(wrong)
    assert f"{saved.accuracy:.1%} accuracy on 50 held-back samples" in text(page)
    assert f"Total {project.network.parameters}" in text(found["Blocks"])
    assert picture(found["Network"].find(".//img")).width > 1000
    assert found["Notes"].findtext(".//dd") == "Four kernels.\nThey find bumps."

    curve = found["Curves"].find(".//svg").findall("polyline[@class='validation']")[1]
    heights = [float(point.split(",")[1]) for point in curve.get("points").split()]
    losses = [record.validation_loss for record in project.runs[1].history]
    assert np.corrcoef(heights, losses)[0, 1] < -0.999

    assert (done := run("bumps.cnn")).returncode == 2 and "must end in .html" in done.stderr
    assert (done := run("nowhere/out.html")).returncode == 2 and "Traceback" not in done.stderr


def test_users_text_stays_text_and_nothing_is_fetched(report, tmp_path):
    project = trained(tmp_path, (MARKUP, "b"))
    project.edit("name", lambda n: n.with_note("Dense", MARKUP + "\ud800").rename("ReLU", MARKUP))
    project.runs[0].rename(name=MARKUP)
    project.name = MARKUP
    page = report(project)
    assert page.findtext(".//title") == page.findtext(".//h1") == MARKUP
    for title in ("Blocks", "Runs", "Curves", "Confusion matrix", "Mistakes", "Notes"):
        assert MARKUP in text(sections(page)[title]), title
    assert not {"script", "a", "link", "iframe"} & {each.tag for each in page.iter()}
    assert all(each.get("src").startswith("data:image/png") for each in page.iter("img"))
    assert "url(" not in page.findtext(".//style")


def test_with_its_data_gone_it_keeps_what_the_runs_recorded(report, tmp_path):
    project = trained(tmp_path)
    before = counts_in(report(project))
    (tmp_path / "bumps.npz").unlink()
    page = report(project)
    assert "bumps.npz was not found" in text(page) and str(tmp_path) not in text(page)
    assert counts_in(page) == before and "As Run 2 recorded it" in text(page)
    assert "Mistakes" not in sections(page)


def test_a_bare_or_broken_network_gets_what_can_be_said(report):
    page = report(Project(Network((4,), [Dense(), Dense()])))
    assert list(sections(page)) == ["Network", "Blocks", "Advice"] and "has no data" in text(page)
    page = report(Project(load("spikes").remove("Flatten")))
    assert "Dense: " in text(sections(page)["Network"])
    assert list(sections(report(Project(Network((1, 4, 4)))))) == ["Network", "Blocks"]


def test_a_long_chain_goes_on_in_rows_and_its_table_comes_last(report):
    found = sections(report(Project(Network((1, 16, 16), [ReLU()] * 45))))
    rows = [picture(each) for each in found["Network"].iter("img")]
    assert len(rows) > 1 and all(row.width < 3.2 * row.height for row in rows)
    assert list(found)[-1] == "Blocks"


def test_maps_are_shown_beside_their_targets(report, tmp_path):
    np.savez(tmp_path / "signals.npz", x=bumps()[0])
    project = Project(Network((1, 16), [Conv(filters=1, padding="same")]))
    project.open_data(tmp_path / "signals.npz", target="input")
    found = sections(report(project))
    given, output, target = (e.get("src") for e in found["Mistakes"].find(".//figure").iter("img"))
    assert given == target != output and "Confusion matrix" not in found


def test_of_many_classes_the_commonest_confusions_are_listed():
    truth, answers = np.r_[0:100, 7, 7, 9], np.r_[0:100, 3, 3, 4]
    rows = confusion_table(truth, answers, [f"c{i}" for i in range(100)]).iterfind("tbody/tr")
    assert list(map(text, rows)) == ["c7 c3 2", "c9 c4 1"]


@pytest.mark.parametrize(("low", "high"), [(0, 0), (0, 2.3), (95, 100), (0, 1e-9), (0, 3e30)])
def test_an_axis_encloses_its_values(low, high):
    found = ticks(low, high)
    assert 2 <= len(found) <= 8 and found[0] <= low and found[-1] >= high * (1 - 1e-12)


def export(app, path):
    app.answer(path)
    next(a for a in app.window.exports.actions() if a.data() == "Report as HTML").trigger()
    app.activate()


def test_the_export_menu_writes_the_same_page(studio, report, tmp_path):
    app = studio("lenet")
    export(app, tmp_path / "mine")
    app.settle()
    assert app.window.status.readout.text() == "Wrote mine.html."
    assert text(read(tmp_path / "mine.html")) == text(report(Project.open("lenet")))


def test_a_slow_report_leaves_the_window_in_use_and_can_be_cancelled(studio, tmp_path):
    wide = load("lenet").insert(1, Conv(filters=128, padding=1), Conv(filters=6, padding=1))
    app = studio(wide.insert(2, *[Conv(filters=128, padding=1)] * 3))
    export(app, tmp_path / "slow")

    def cancels():
        return [b for b in app.window.status.findChildren(QPushButton) if b.isVisible()]

    app.qtbot.waitUntil(lambda: bool(cancels()), timeout=20_000)
    app.qtbot.mouseClick(cancels()[0], Qt.MouseButton.LeftButton)
    app.settle()
    assert not list(tmp_path.glob("*slow*"))


def test_the_report_of_an_unsaved_network_is_headed_with_its_file_s_name(studio, tmp_path):
    app, path = studio("blackboard"), tmp_path / "Two networks.html"
    app.command("New")
    export(app, path)
    app.qtbot.waitUntil(path.exists, timeout=20_000)
    assert "<h1>Two networks</h1>" in path.read_text("utf-8")
