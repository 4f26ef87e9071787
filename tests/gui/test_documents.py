"""New, open, save, and the question before work is discarded."""

from PySide6.QtWidgets import QMessageBox

from cnnstudio import load

Button = QMessageBox.StandardButton


def edited(studio):
    user = studio("spikes")
    user.keys("End", "Del")
    return user


def test_the_first_start_shows_a_working_example(studio):
    user = studio()
    assert user.window.windowTitle().endswith("CNN Studio")
    assert user.shown(user.names[-1]).shape == (10,)


def test_a_saved_network_comes_back_from_the_recent_files(studio, tmp_path):
    user = edited(studio)
    mine = user.network
    assert "*" in user.window.windowTitle()
    user.answer(tmp_path / "a & b")
    user.keys("Ctrl+S")
    user.activate()
    assert load(tmp_path / "a & b.cnn") == mine
    assert user.window.windowTitle() == "a & b.cnn – CNN Studio"
    user.keys("Ctrl+N", "Alt+F", "Down", "Down", "Right", "Return")
    assert user.network == mine


def test_unsaved_work_is_kept_saved_or_discarded_as_the_user_says(studio, tmp_path):
    user = edited(studio)
    mine = user.network
    user.answer(Button.Cancel)
    assert not user.window.close() and user.network is mine
    user.activate()
    user.answer(Button.Save, tmp_path / "kept.cnn")
    user.keys("Ctrl+N")
    assert user.names == [] and load(tmp_path / "kept.cnn") == mine
    user.activate()
    user.drag(user.layer("ReLU"), user.gap(0))
    user.answer(Button.Discard)
    user.drop(tmp_path / "kept.cnn")
    assert user.network == mine


def test_undoing_back_to_the_saved_network_leaves_nothing_to_ask(studio):
    user = edited(studio)
    user.keys("Ctrl+Z")
    assert user.window.close()


def test_a_damaged_file_or_a_failed_save_leaves_the_work_open(studio, tmp_path):
    user = edited(studio)
    mine = user.network
    (tmp_path / "cut.cnn").write_bytes(b"PK")
    user.answer(tmp_path / "cut.cnn")
    user.keys("Ctrl+O")
    assert "cut.cnn" in user.message()
    assert not user.window.documents.save_to(tmp_path / "no folder" / "a.cnn")
    assert "No such file" in user.message()
    assert user.network is mine and user.window.session.project.is_modified


def test_the_first_example_is_not_saved_over_a_file_of_its_name(studio, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (other := tmp_path / "lenet").write_text("mine")
    user = studio()
    user.answer(tmp_path / "saved")
    user.keys("Ctrl+S")
    user.activate()
    assert other.read_bytes() == b"mine"
    assert load(tmp_path / "saved.cnn") == user.network
