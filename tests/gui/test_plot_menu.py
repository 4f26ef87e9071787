import csv
import io
from xml.etree import ElementTree

import numpy as np
import pytest
from PIL import Image
from PySide6.QtCore import QPoint
from PySide6.QtGui import QContextMenuEvent
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio import load
from cnnstudio.formats.table import csv_of
from cnnstudio.gui import theme
from cnnstudio.gui.charts import Chart
from cnnstudio.gui.plot_menu import PlotMenu, plot_picture
from support.driver import LEFT, RIGHT


def pick(app, plot, text, path=None):
    app.click(plot.findChild(PlotMenu))
    menu = QApplication.activePopupWidget()
    action = next(action for action in menu.actions() if action.text() == text)
    if path:
        app.answer(path)
    QTest.mouseClick(menu, LEFT, pos=menu.actionGeometry(action).center())
    app.activate()


def rows_of(content):
    return list(csv.reader(io.StringIO(content.decode("utf-8-sig"))))


def test_the_sign_saves_a_plot_in_each_format(studio, tmp_path):
    app = studio(load("spikes").rename("Conv", "=1+1"))
    app.turn_to(app.window.parameters)
    chart = app.window.parameters.chart
    size = chart.size()
    for kind in ("PNG", "SVG", "CSV"):
        pick(app, chart, f"Save as {kind}…", tmp_path / f"costs.{kind.lower()}")

    assert rows_of((tmp_path / "costs.csv").read_bytes())[1] == ["'=1+1", "16"]
    svg = ElementTree.parse(tmp_path / "costs.svg").getroot()
    assert {"=1+1", "Conv 2", "26"} <= {text.strip() for text in svg.itertext()}
    assert Image.open(tmp_path / "costs.png").width >= 1280
    assert chart.size() == size
    pick(app, chart, "Copy")
    assert QApplication.clipboard().image().width() == Image.open(tmp_path / "costs.png").width


def test_a_wrong_suffix_gets_one_message(studio, tmp_path):
    app = studio("spikes")
    app.turn_to(app.window.parameters)
    app.answer(tmp_path / "costs.pdf")
    app.window.parameters.chart.findChild(PlotMenu)._ask("PNG")
    assert app.message() == "costs.pdf must end in .png, .svg or .csv."


def test_a_right_click_opens_the_menu_and_starts_no_drag(studio):
    app = studio("spikes")
    app.turn_to(app.window.why)
    view = next(iter(app.window.why.views.values()))
    app.press(app.on(view), RIGHT)
    if not QApplication.activePopupWidget():  # on Windows it follows the release
        event = QContextMenuEvent(QContextMenuEvent.Reason.Mouse, QPoint(9, 9), QPoint(9, 9))
        QApplication.sendEvent(view, event)
    assert QApplication.activePopupWidget().actions()[0].text() == "Copy"
    assert view.pressed is None
    app.release(app.on(view), RIGHT)
    if menu := QApplication.activePopupWidget():
        menu.close()


@pytest.mark.parametrize("appearance", [theme.LIGHT, theme.DARK], ids=["light", "dark"])
def test_every_plot_is_saved_on_white_even_before_it_was_seen(studio, appearance, tmp_path):
    app = studio("spikes")
    theme.choose(appearance)
    try:
        menus = app.window.findChildren(PlotMenu)
        assert {*app.window.findChildren(Chart)} <= {menu.parent() for menu in menus}
        for menu in menus:
            pixels = np.asarray(Image.open(io.BytesIO(plot_picture(menu.parent(), ".png"))))
            assert (pixels == 255).all(-1).mean() > 0.5, menu.parent().accessibleName()
            assert pixels.min() < 80
            ElementTree.fromstring(plot_picture(menu.parent(), ".svg"))
            menu.save(tmp_path / "numbers.csv")
    finally:
        theme.choose(theme.LIGHT)


def test_text_stays_text_and_numbers_stay_numbers():
    content = csv_of([("@sum", "a;=b", "-x"), (-1.5, np.float32(0.1), None)])
    assert rows_of(content) == [["'@sum", "a;'=b", "'-x"], ["-1.5", "0.1", ""]]
