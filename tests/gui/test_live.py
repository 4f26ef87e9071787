"""Real sources, through the window, to maps that are checked against the same input from a file."""

import subprocess
import sys

import numpy as np
import pytest
import soundfile
from PIL import Image
from PySide6.QtCore import Qt, QTimer
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QApplication

from cnnstudio import Network, Project, read_dataset, read_input
from cnnstudio.core.head import frozen_before_head
from cnnstudio_layers import Conv, Dense, Flatten, GlobalAveragePool, ReLU
from support.devices import Board, write_film

pytestmark = [
    pytest.mark.skipif(sys.platform != "linux", reason="needs PulseAudio and a pseudo-terminal"),
    pytest.mark.usefixtures("server"),
    # Qt and FFmpeg say what hardware they lack.
    pytest.mark.qt_log_level_fail("CRITICAL"),
]

RATE = 16_000
LONG = 30_000


@pytest.fixture
def room(server, qtbot):
    server.plug = server.plug_in()
    qtbot.waitUntil(lambda: devices("audioInputs") == ["Mic"], timeout=LONG)
    yield server
    server.unplug()


@pytest.fixture
def board():
    yield (board := Board())
    board.unplug()


def devices(kind):
    from PySide6.QtMultimedia import QMediaDevices

    return [each.description() for each in getattr(QMediaDevices, kind)()]


def small(shape, **preparation):
    blocks = [Conv(filters=4, kernel=3), ReLU(), GlobalAveragePool(), Flatten(), Dense(units=2)]
    return Network(shape, blocks).with_input(**preparation)


def noise(seed, height=50, width=70):
    return np.random.default_rng(seed).integers(0, 256, (height, width, 3), np.uint8)


def tone(path, hertz):
    soundfile.write(path, 0.5 * np.sin(2 * np.pi * hertz * np.arange(40 * RATE) / RATE), RATE)
    return path


def until(ui, condition):
    ui.qtbot.waitUntil(lambda: bool(condition()), timeout=LONG)


def tap(ui, widget, hold_until=lambda: True):
    """The window never settles while it is live, so this does not wait for that."""
    QApplication.processEvents()
    handle, point = ui.window.windowHandle(), ui.on(widget)
    QTest.mousePress(handle, Qt.MouseButton.LeftButton, pos=point)
    until(ui, hold_until)
    QTest.mouseRelease(handle, Qt.MouseButton.LeftButton, pos=point)


def command(ui, name):
    ui.window.commands.by_name[name].trigger()


def play(ui, film):
    ui.answer(film)
    command(ui, "Video file")
    until(ui, lambda: ui.session.computed.state.sample.name == film.name)
    ui.activate()


def connect(ui, port, baud="115200"):
    def fill():
        dialog = QApplication.activeModalWidget()
        for box, text in ((dialog.port, port), (dialog.baud, baud)):
            box.lineEdit().selectAll()
            QTest.keyClicks(box.lineEdit(), text)
        QTest.keyClick(dialog, Qt.Key.Key_Return)

    QTimer.singleShot(0, fill)
    command(ui, "Serial port")


def maps_of(network, path):
    return network.trace(read_input(path, network))["Conv"][0]


def shows(ui, maps):
    ui.canvas.catch_up()
    return np.allclose(ui.shown("Conv"), maps, atol=1e-5)


def teach(ui, folder, *names):
    bar = ui.window.live_menu.bar
    ui.activate()
    tap(ui, bar.teach)
    ui.answer(folder)
    tap(ui, bar.teaching.place)
    ui.activate()
    for card, name in zip(bar.teaching.cards, names, strict=True):
        QTest.keyClicks(card.name, name)
    return bar.teaching


def record(ui, teaching, index, files, act=lambda: True):
    def count():
        return len(list(teaching.folder.glob("*/take*")))

    before = count()
    tap(ui, teaching.cards[index].record, lambda: act() and count() >= before + files)


def train(ui, teaching, epochs):
    project = ui.session.project
    project.settings = own = project.settings.with_options(epochs=epochs, learning_rate=0.03)
    tap(ui, teaching.train)
    ui.qtbot.waitUntil(lambda: bool(project.runs and project.runs[-1].message), timeout=3 * LONG)
    assert not project.runs[-1].failed, project.runs[-1].message
    assert project.settings == own and ui.window.parts.panel is None
    assert project.runs[-1].held_back and "validation" in teaching.advice.text()
    return project.runs[-1]


def answer(ui):
    trace = ui.session.trace
    is_current = trace.network is ui.network and ui.session.is_live
    return is_current and ui.network.classes[int(trace.output[0].argmax())]


@pytest.mark.parametrize(
    ("name", "model", "kind"),
    [("Camera", "lenet", "videoInputs"), ("Microphone", "spikes", "audioInputs")],
)
def test_a_missing_device_is_named(studio, name, model, kind):
    ui = studio(model)
    if devices(kind):
        pytest.skip("Qt lists such a device")
    command(ui, name)
    assert ui.message().startswith(f"No {name.lower()} was found.")


def test_a_video_gives_the_maps_of_its_pictures_and_leaves_no_trace(studio, tmp_path):
    ui = studio(small((3, 24, 24), fit="crop", mean=0.4, deviation=0.3))
    project, pictures = ui.session.project, [noise(1), noise(2)]
    before, at_first = project.state, ui.shown("Conv").copy()
    play(ui, write_film(tmp_path / "two.mov", pictures * 2, rate=4))
    assert ui.window.live_menu.bar.mark.isVisible()
    for picture in (*pictures, pictures[0]):
        Image.fromarray(picture).save(tmp_path / "same.png")
        maps = maps_of(ui.network, tmp_path / "same.png")
        until(ui, lambda maps=maps: shows(ui, maps))
    assert project.state is before and project.history.undo_label is None
    assert not project.has_unsaved
    project.save(tmp_path / "saved.cnn")
    assert Project.open(tmp_path / "saved.cnn").state.shows_same(before)

    tap(ui, ui.window.live_menu.bar.stop)
    ui.settle()
    assert shows(ui, at_first) and not ui.window.live_menu.bar.isVisible()


def test_a_frozen_frame_is_an_ordinary_input_and_one_undo_step(studio, tmp_path):
    ui = studio(small((3, 24, 24)))
    before = ui.session.state
    play(ui, write_film(tmp_path / "many.mov", [noise(seed) for seed in range(30)]))
    ui.canvas.catch_up()
    seen = ui.shown("Conv").copy()
    command(ui, "Freeze")
    ui.settle()
    assert ui.window.live.feed is None and shows(ui, seen)
    assert ui.session.state.sample.name == "many.mov"
    ui.keys("Ctrl+Z")
    assert ui.session.state is before


def test_a_flood_of_lines_is_not_queued(studio, board):
    ui = studio(small((1, 8)))
    computed = []
    ui.session.traced.connect(lambda: computed.append(ui.session.trace.batch[0, 0, -1]))
    connect(ui, board.name)
    board.print("".join(f"{n}\n" for n in range(600)))
    until(ui, lambda: computed and computed[-1] == 599)
    assert len(computed) < 10


def test_an_edit_keeps_it_live_and_another_input_ends_it(studio, tmp_path):
    ui = studio(small((3, 24, 24)))
    play(ui, write_film(tmp_path / "film.mov", [noise(1)] * 30))
    ui.session.edit("remove", lambda network: network.remove("ReLU"))
    until(ui, lambda: ui.session.trace.network is ui.network)
    assert ui.session.is_live and ui.session.state.sample.name != "film.mov"
    ui.keys("Ctrl+L")
    assert ui.window.live.feed is None and not ui.session.trace.batch.any()


def test_a_microphone_is_heard_only_when_asked(studio, room, tmp_path):
    ui = studio(small((1, 1600), sample_rate=RATE))
    assert not room.is_heard
    ui.click(ui.spot("Live"))
    menu = QApplication.activePopupWidget()
    entry = next(action for action in menu.actions() if action.text() == "Microphone")
    QTest.mouseClick(menu, Qt.MouseButton.LeftButton, pos=menu.actionGeometry(entry).center())
    until(ui, lambda: room.is_heard)

    def is_the_tone():
        window = ui.session.trace.batch[0, 0]
        spectrum = np.abs(np.fft.rfft(window)) / 800
        return abs(spectrum[44] - 0.5) < 0.005 and np.delete(spectrum, 44).max() < 0.005

    with room.playing(tone(tmp_path / "a.wav", 440)):
        until(ui, is_the_tone)
        command(ui, "Freeze")
    ui.settle()
    assert is_the_tone()
    soundfile.write(tmp_path / "heard.wav", ui.session.state.sample.values.T, RATE)
    assert shows(ui, maps_of(ui.network, tmp_path / "heard.wav"))
    until(ui, lambda: not room.is_heard)


@pytest.mark.parametrize("is_pulled", [True, False])
def test_a_microphone_that_is_unplugged_or_stalls_is_named(studio, room, is_pulled):
    ui = studio("spikes")
    command(ui, "Microphone")
    until(ui, lambda: ui.session.is_live)
    if is_pulled:  # the server would go on with the other one, which nobody has asked for
        room.plug_in("Spare")
        room.unplug(room.plug)
    else:
        room.ask("suspend-source", "Mic", "1")
    until(ui, lambda: not ui.session.is_live)
    assert ui.message() == "Mic was unplugged, or has stopped."
    until(ui, lambda: not room.is_heard)


def test_a_serial_port_gives_the_maps_of_the_same_table(studio, board, tmp_path):
    ui = studio(small((2, 12), channel_names=("y", "x")))
    rows = np.random.default_rng(0).normal(size=(20, 3)).round(3)
    np.savetxt(tmp_path / "same.csv", rows[-12:], "%g", ",", header="x,y,z", comments="")
    connect(ui, board.name)
    board.print("7\r\nReady!\r\n" + "".join(f"x:{x}\ty:{y} z:{z}\r\n" for x, y, z in rows) + "x:1")
    maps = maps_of(ui.network, tmp_path / "same.csv")
    until(ui, lambda: shows(ui, maps))
    board.unplug()
    assert ui.message() == f"{board.name} was unplugged."
    assert not ui.session.is_live


def test_another_network_or_closing_releases_the_device(studio, board):
    ui = studio("spikes")
    for leave in (lambda: ui.session.start(Project.example("spikes")), ui.window.close):
        connect(ui, board.name)
        assert board.is_heard
        leave()
        assert not board.is_heard


def test_what_cannot_be_used_gets_a_plain_message(studio, tmp_path):
    ui = studio("spikes")
    command(ui, "Camera")
    assert ui.message().startswith("A camera gives pictures, but this network takes a signal of")
    connect(ui, str(tmp_path / "absent"))
    assert ui.message().startswith("There is no port")
    ui = studio("lenet")
    command(ui, "Microphone")
    assert ui.message().startswith("A microphone gives a signal, but this network takes pictures")
    (tmp_path / "text.mp4").write_text("no film")
    ui.answer(tmp_path / "text.mp4")
    command(ui, "Video file")
    assert ui.message() == "text.mp4 is damaged, or is not a video."
    assert not ui.window.live_menu.bar.isVisible()


def test_a_pretrained_network_is_taught_from_video(studio, tmp_path):
    ui = studio(frozen_before_head(small((3, 24, 24))))
    kernels, folder, films = ui.network.blocks[0].weights, tmp_path / "takes", []
    folder.mkdir()
    for index, colour in enumerate([(200, 0, 0), (0, 0, 200)] * 2):
        pictures = [noise(30 * index + n) // 5 + np.uint8(colour) for n in range(30)]
        films.append(write_film(tmp_path / f"{index}.mov", pictures))
    play(ui, films[0])
    teaching = teach(ui, folder, "red & co", "a/b")
    tap(ui, teaching.cards[1].record)
    assert "cannot hold '/'" in teaching.advice.text() and not list(folder.iterdir())
    teaching.cards[1].name.setText("blue")
    for index, film in enumerate(films):
        play(ui, film)
        record(ui, teaching, index % 2, 3)
        if index == 2:
            assert teaching.advice.text().startswith("Record another take of blue,")
    run = train(ui, teaching, 60)
    assert run.settings.fine_tune and ui.network.blocks[0].weights == kernels
    until(ui, lambda: answer(ui) == "blue")
    play(ui, films[0])
    until(ui, lambda: answer(ui) == "red & co")
    assert list(read_dataset(folder).group_names) == ["take1", "take2", "take3", "take4"]


def test_a_starting_network_is_taught_from_the_microphone(studio, room, tmp_path):
    ui = studio(small((1, 1600), sample_rate=RATE).remove("Dense"))
    (folder := tmp_path / "takes").mkdir()
    command(ui, "Microphone")
    teaching = teach(ui, folder, "low", "high")
    for index, hertz in enumerate((300, 3000, 320, 3100)):
        with room.playing(tone(tmp_path / "tone.wav", hertz)):
            until(ui, lambda h=hertz: abs(np.fft.rfft(ui.session.trace.batch[0, 0]))[h // 10] > 380)
            record(ui, teaching, index % 2, 8)
    ui.answer("Use a starting network")
    train(ui, teaching, 30)
    for name, hertz in (("low", 310), ("high", 3050)):
        with room.playing(tone(tmp_path / "tone.wav", hertz)):
            until(ui, lambda name=name: answer(ui) == name)


def test_a_network_is_fitted_to_the_takes_of_a_serial_port(studio, board, tmp_path):
    ui, rng = studio("spikes"), np.random.default_rng(0)
    (folder := tmp_path / "takes").mkdir()
    connect(ui, board.name)
    teaching = teach(ui, folder, "rest", "shake")

    def move(strength):
        rows = rng.normal(0, strength, (16, 2))
        board.print("".join(f"x:{x:.3f},y:{y:.3f}\n" for x, y in rows))
        return True

    tap(ui, teaching.cards[0].record)
    assert teaching.advice.text().startswith("Hold the button for longer")
    for index, strength in enumerate((0.1, 2) * 2):
        until(ui, lambda s=strength: move(s) and abs(ui.session.trace.batch.std() / s - 1) < 0.3)
        ui.qtbot.wait(100)
        record(ui, teaching, index % 2, 30, lambda s=strength: move(s))
    ui.answer("Fit this network")
    train(ui, teaching, 40)
    assert ui.network.input.channel_names == ("x", "y") and ui.names[0] == "Conv"
    for name, strength in (("rest", 0.1), ("shake", 2)):
        until(ui, lambda n=name, s=strength: move(s) and answer(ui) == n)


def test_a_port_that_sends_no_numbers_is_doubted(studio, board):
    ui = studio("spikes")
    connect(ui, board.name, "57600")
    board.print("ÿþ\nçè\n" * 20)
    until(ui, ui.window.status.problem.isVisible)
    assert ui.window.status.problem.text().endswith("Is 57600 the board's baud rate?")


def test_the_multimedia_libraries_are_not_loaded_with_the_window():
    code = "import sys, cnnstudio.gui.main_window; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True)
    assert "QtWidgets" in loaded and "QtMultimedia" not in loaded and "QtSerialPort" not in loaded


def test_teach_folds_the_panel_away_so_that_the_picture_can_be_seen(studio, tmp_path):
    ui = studio(small((3, 24, 24)))
    ui.turn_to(ui.window.runs)
    play(ui, write_film(tmp_path / "film.mov", [noise(n) for n in range(10)]))
    assert ui.window.parts.panel is ui.window.runs
    tap(ui, ui.window.live_menu.bar.teach)
    assert ui.window.live_menu.is_teaching and ui.window.parts.panel is None
