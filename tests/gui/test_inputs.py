"""Tables, recordings, folders, sliders and generated inputs."""

import numpy as np
import soundfile
from PIL import Image, ImageDraw
from PySide6.QtCore import QPoint, Qt, QTimer
from PySide6.QtWidgets import QApplication, QListWidget

from cnnstudio import Network
from cnnstudio.gui.panels.recording import envelope
from cnnstudio_layers import GlobalMaxPool, MaxPool, ReLU


def test_cells_pasted_from_a_spreadsheet_become_channels(studio):
    user = studio(Network((2, 3), [ReLU()]))
    QApplication.clipboard().setText("left\tright\r\n1,5\t4\r\n2\t5\r\n3\t6\r\n")
    user.keys("Ctrl+V")
    assert user.shown("Input").tolist() == [[1.5, 2, 3], [4, 5, 6]]


def test_a_table_with_spare_columns_asks_which_to_use(studio, tmp_path):
    user, table = studio(Network((1, 4), [ReLU()])), tmp_path / "sensors.csv"
    table.write_text("a,b,c\n1,5,9\n2,3,7\n0,7,1\n4,8,2\n")

    def tick(name):
        dialog = QApplication.activeModalWidget()
        if dialog is None:
            return QTimer.singleShot(10, lambda: tick(name))
        names = dialog.findChild(QListWidget)
        for item in map(names.item, range(names.count())):
            item.setCheckState(
                Qt.CheckState.Checked if item.text() == name else Qt.CheckState.Unchecked
            )
        return dialog.accept()

    tick("b")
    user.drop(table)
    assert user.shown("Input").tolist() == [[5, 3, 7, 8]]
    user.activate()
    user.turn_to(user.window.inputs)
    user.settle()
    tick("c")
    user.click(user.window.inputs.columns)
    assert user.shown("Input").tolist() == [[9, 7, 1, 2]]


def test_the_window_is_dragged_and_played_along_a_recording(studio, qtbot, tmp_path):
    sound = np.zeros((16_000, 2), np.float32)
    sound[4000, 0], sound[12_000, 1] = 0.5, 0.25
    soundfile.write(tmp_path / "clicks.wav", sound, 8000)
    user = studio(Network((2, 400), [GlobalMaxPool()]).with_input(sample_rate=8000))
    user.drop(tmp_path / "clicks.wav")
    view = user.window.inputs.recording
    assert view.isVisible()
    starts, scores = view.scores
    np.testing.assert_allclose(starts[scores.argmax(0)] + 200, [4000, 12_000], atol=200)
    user.drag(user.on(view), user.on(view, QPoint(view.width() * 3 // 4, 20)))
    assert user.shown("GlobalMaxPool").tolist() == [0, 0.25]
    user.click(user.window.inputs.play)
    qtbot.waitUntil(lambda: user.session.state.sample.start == 15_600)
    qtbot.waitUntil(lambda: not user.window.inputs.play.isChecked())


def test_a_folder_gets_thumbnails_and_one_bad_file_stops_nothing(studio, qtbot, tmp_path):
    (folder := tmp_path / "photos").mkdir()
    for number in (1, 3, 10):
        Image.new("L", (8, 8), number).save(folder / f"{number}.png")
    (folder / "2.png").write_bytes(b"broken")
    user = studio(Network((1, 8, 8), [ReLU()]))
    user.drop(folder)
    strip = user.window.inputs.strip
    qtbot.waitUntil(lambda: len(strip.thumbnails.made) == 4)
    user.keys("PgDown")
    assert (
        round(user.shown("Input").max() * 255) == 3 and "2.png" in user.window.status.problem.text()
    )
    user.click(user.on(strip.viewport(), strip.visualRect(strip.thumbnails.index(3)).center()))
    assert round(user.shown("Input").max() * 255) == 10


def test_a_photo_of_a_digit_shows_what_was_done_to_it(studio, tmp_path):
    photo = Image.new("RGB", (1200, 900), (205, 198, 180))
    ImageDraw.Draw(photo).line([(200, 200), (380, 190), (270, 480)], (30, 40, 110), 7)
    photo.save(tmp_path / "seven.jpg")
    user = studio()
    user.drop(tmp_path / "seven.jpg")
    image = user.shown("Input")[0]
    assert image[:3].max() == 0 and image[10:18, 10:18].max() > 0.8
    assert "centred" in " ".join(user.words())
    user.click(user.card("Input"))
    user.click(
        user.on(user.window.inspector.input_page.preparation.fields["centre"].tick, QPoint(6, 8))
    )
    assert "centred" not in " ".join(user.words()) and user.window.session.project.is_modified


def test_a_network_takes_a_pictures_own_size(studio, tmp_path):
    Image.new("L", (30, 20)).save(tmp_path / "a.png")
    user = studio(Network((1, 8, 8), [MaxPool()]).with_input(fit="own"))
    user.drop(tmp_path / "a.png")
    assert user.shown("MaxPool").shape == (1, 10, 15)


def test_shifting_an_impulse_shows_what_global_pooling_ignores(studio):
    user = studio(Network((1, 16, 16), [GlobalMaxPool()]))
    panel = user.window.inputs
    user.turn_to(panel)
    user.keys("Alt+I", "Down", "Down", "Down", "Right", "Return")
    [place] = np.argwhere(user.shown("Input"))
    user.enter(panel.sliders.fields["shift"].box, "3")
    assert np.argwhere(user.shown("Input")).tolist() == [(place + np.array([0, 0, 3])).tolist()]
    assert user.shown("GlobalMaxPool") == 1
    user.drag(user.cell("Input", 0, 2, 2), user.cell("Input", 0, 4, 2))
    assert user.shown("Input")[0, 3, 2] > 0.5, "the ink lands under the pen"
    user.keys("Ctrl+Z")
    user.click(panel.reset)
    assert np.argwhere(user.shown("Input")).tolist() == [place.tolist()]


def test_the_outline_of_a_recording_shows_movement_and_not_the_sensors_offset():
    readings = np.array([[1800.0] * 5, [2400, 2400, 2430, 2400, 2400]])
    assert envelope(readings - 1, readings + 1).tolist() == [-1, 1, -1, 1, -1, 31, -1, 1, -1, 1]
