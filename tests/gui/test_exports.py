"""Pictures, tables and activations, from the window and from the command line."""

import csv
import os
import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
from PIL import Image

from cnnstudio import Network, load, save
from cnnstudio_layers import ReLU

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


def test_a_figure_says_what_its_blocks_do_and_shows_the_pinned_cell(studio, tmp_path):
    user = studio("lenet")
    export(user, "Chain and maps as SVG", tmp_path / "plain.svg")
    assert {"6 × 5×5, pad 2", "16 × 5×5", "2,416 params"} <= {*svg_parts(tmp_path / "plain.svg")[0]}
    export(user, "Chain and maps as PNG", tmp_path / "plain.png")
    user.click(user.cell("Conv 2", 4, 2, 6))
    export(user, "Chain and maps as PNG", tmp_path / "pinned.png")
    plain, pinned = (np.asarray(Image.open(tmp_path / f"{n}.png")) for n in ("plain", "pinned"))
    assert plain.shape == pinned.shape and (plain != pinned).any(2).sum() > 5000


def test_the_close_up_is_saved_with_its_sum(studio, tmp_path):
    user = studio("blackboard")
    user.double_click(user.cell("Conv", 0, 1, 0))
    export(user, "Close-up as SVG", tmp_path / "sum.svg")
    texts, images = svg_parts(tmp_path / "sum.svg")
    assert "Row 1, column 0" in texts and f"{user.shown('Conv')[0, 1, 0]:g}" in texts and images


def test_a_long_chain_is_drawn_in_slices_that_join(tmp_path, qapp):
    from cnnstudio.gui.canvas.showing import Showing
    from cnnstudio.gui.render import save_picture

    trace = Network((1, 16, 16), [ReLU()] * 40).trace(np.ones((1, 16, 16)))
    save_picture(trace, tmp_path / "long.png", Showing())
    pixels = np.asarray(Image.open(tmp_path / "long.png"))
    is_full = (pixels[:, :, 2] == 0) & (pixels[:, :, 0] > 100)  # the scale's darkest orange
    row = is_full[is_full.sum(1).argmax()]
    starts = np.flatnonzero(row[1:] & ~row[:-1])
    assert pixels.shape[1] > 3 * 2800 and len(starts) == 40 and np.ptp(np.diff(starts)) <= 2


def test_an_export_goes_where_the_last_one_went(studio, tmp_path):
    (folder := tmp_path / "firmware").mkdir()
    user = studio("spikes")
    export(user, "Table as CSV", folder / "first.csv")
    export(user, "Table as CSV", "second.csv")
    assert (folder / "second.csv").exists()
