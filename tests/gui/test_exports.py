"""Pictures, tables and activations, from the window and from the command line."""

import csv
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from cnnstudio import load, save
from cnnstudio.gui.canvas.marks import HIGHLIGHT

HOSTILE = "=1|<a>&\x01"


def export(user, text, path):
    user.answer(path)
    next(a for a in user.window.exports.actions() if a.data() == text).trigger()
    user.activate()


def svg_parts(path):
    root = ElementTree.parse(path).getroot()
    return [each.text for each in root.iterfind(".//{*}text")], root.findall(".//{*}image")


def test_the_window_exports_pictures_tables_and_activations(studio, tmp_path):
    user = studio(load("tiny-digits").rename("ReLU", HOSTILE))
    export(user, "Chain and maps as SVG", tmp_path / "full")
    export(user, "Chain alone as SVG", tmp_path / "bare")
    (texts, images), (_, no_images) = map(svg_parts, (tmp_path / "full.svg", tmp_path / "bare.svg"))
    assert "8×26×26" in texts and "=1|<a>& " in texts and images and not no_images
    export(user, "Table as CSV", tmp_path / "costs")
    rows = list(csv.reader((tmp_path / "costs.csv").read_text("utf-8-sig").splitlines()))
    assert rows[2][0].startswith("'=1") and rows[-1][:5] == ["Total", "", "13602", "0", "62192"]
    export(user, "Table as Markdown", tmp_path / "costs")
    assert r"| =1\|\<a\>\&  | 8×26×26 |" in (tmp_path / "costs.md").read_text("utf-8")
    export(user, "Activations as NumPy arrays", tmp_path / "maps")
    np.testing.assert_array_equal(
        np.load(tmp_path / "maps.npz")["MaxPool"][0], user.shown("MaxPool")
    )


def test_render_needs_no_display_and_draws_the_given_input(tmp_path):
    save(load("tiny-digits").with_input(invert="no", centre=False), tmp_path / "net.cnn")
    Image.new("L", (28, 28), 77).save(tmp_path / "grey.png")
    bare = {k: v for k, v in os.environ.items() if k not in ("DISPLAY", "QT_QPA_PLATFORM")}

    def render(output):
        command = [sys.executable, "-m", "cnnstudio", "render", "net.cnn", "grey.png", "-o", output]
        return subprocess.run(command, cwd=tmp_path, env=bare, capture_output=True, text=True)

    assert (done := render("slide.png")).returncode == 0 and not done.stderr
    pixels = np.asarray(Image.open(tmp_path / "slide.png").convert("RGB"))
    assert (pixels == 77).all(2).sum() > 100_000 and (pixels[0, 0] == 255).all()
    assert (done := render("slide.pdf")).returncode == 2 and ".png or .svg" in done.stderr


def test_a_slide_shows_the_pinned_cell_and_its_sum_can_be_saved(studio, tmp_path):
    app = studio("stacking")

    def exported(text, name):
        app.answer(tmp_path / name)
        next(a for a in app.window.exports.actions() if a.data() == text).trigger()
        app.activate()
        return np.asarray(Image.open(tmp_path / name).convert("RGB"))

    def has_highlight(pixels):
        return (pixels == HIGHLIGHT.getRgb()[:3]).all(2).any()

    assert not has_highlight(exported("Chain and maps as PNG", "plain.png"))
    app.click(app.cell("Conv", 0, 2))
    assert has_highlight(exported("Chain and maps as PNG", "pinned.png"))
    pixels = exported("The pinned cell's sum as PNG", "sum.png")
    assert pixels.shape[1] == 3 * app.window.inspector.cell_page.sum.width()
    assert pixels.std() > 20
